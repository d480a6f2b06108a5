"""The tree as tiles: one for each main folder, sized by its files."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from gemini_wrapper.domain.findings import SEVERITIES
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.project.layout import deepest_of, main_folders

MAX_FOLDERS = 60
ASPECT = 2.5

Box = tuple[float, float, float, float]
"""Left, top, width and height, in per cent."""


@dataclass(frozen=True)
class Tile:
    folder: str
    files: Counter[str]
    """By what became of them: read, skipped or unread."""
    findings: int
    worst: str | None
    box: Box


def tiles(result: StoredResult) -> list[Tile]:
    states = dict.fromkeys(result.read, "read") | {
        each["path"]: name for name in ("skipped", "unread") for each in result.items(name)
    }
    folders = set(main_folders(states, most=MAX_FOLDERS))
    files: dict[str, Counter[str]] = defaultdict(Counter)
    for path, state in states.items():
        files[deepest_of(folders, posixpath.dirname(path))][state] += 1
    severities = defaultdict(list)
    for finding in result.items("findings"):
        if "severity" in finding:
            severities[deepest_of(folders, finding["path"])].append(finding["severity"])
    names = sorted(files)
    # By the square root, or a folder of a thousand files would hide all the others.
    boxes = _divide([files[name].total() ** 0.5 for name in names], (0, 0, 100, 100)) if names else []
    return [
        Tile(name, files[name], len(severities[name]), min(severities[name], key=SEVERITIES.index, default=None), box)
        for name, box in zip(names, boxes, strict=True)
    ]


def _divide(weights: Sequence[float], box: Box) -> list[Box]:
    """Halving across the longer side keeps neighbours in the list together."""
    if len(weights) == 1:
        return [box]
    middle = min(range(1, len(weights)), key=lambda index: abs(2 * sum(weights[:index]) - sum(weights)))
    share = sum(weights[:middle]) / sum(weights)
    left, top, width, height = box
    if width * ASPECT > height * 1.6:
        first, second = (left, top, width * share, height), (left + width * share, top, width * (1 - share), height)
    else:
        first, second = (left, top, width, height * share), (left, top + height * share, width, height * (1 - share))
    return _divide(weights[:middle], first) + _divide(weights[middle:], second)
