"""What paths alone tell about a tree."""

import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache

_TEST = re.compile(
    r"(^|/)(tests?|__tests__|specs?|e2e)/|(^|/)(test_[^/]*|conftest\.py|tests\.py)$|([._](test|spec)|[a-z]Tests?)\.\w+$"
)


@lru_cache(maxsize=100_000)
def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_prose(path: str) -> bool:
    return path.lower().endswith((".md", ".mdx", ".rst", ".txt", ".adoc", ".tex", ".po", ".pot", ".pdf", ".docx"))


def folders_above(path: str) -> list[str]:
    return list(itertools.accumulate(filter(None, path.split("/")[:-1]), "{}/{}".format))


def deepest_of(folders: Collection[str], path: str) -> str:
    """The one of `folders` that `path` is, or lies nearest below."""
    while path.strip("/") and path not in folders:
        path = posixpath.dirname(path)
    return path if path.strip("/") else "."


def sizes_by_folder(sizes: Iterable[tuple[str, int]], *, most: int) -> dict[str, int]:
    """The largest folders, taken at the first depth at which there are several."""
    entries = [(path.split("/")[:-1], size) for path, size in sizes]
    totals: Counter[str] = Counter()
    for depth in range(1, 8):
        totals.clear()
        for folders, size in entries:
            totals["/".join(folders[:depth]) or "."] += size
        if len(totals) >= 6:
            break
    return dict(totals.most_common(most))


def main_folders(paths: Iterable[str], *, most: int) -> list[str]:
    """At most `most` folders, opening those with the fewest subfolders first, level by level."""
    children: dict[str, set[str]] = {}
    for folder in {posixpath.dirname(path) for path in paths} - {""}:
        for each in folders_above(f"{folder}/"):
            children.setdefault(posixpath.dirname(each), set()).add(each)
    chosen: list[str] = []
    level = [""]
    while level:
        opened: list[str] = []
        for parent in sorted(level, key=lambda folder: (len(children.get(folder, ())), folder)):
            if len(chosen) + len(opened) + len(children.get(parent, ())) <= most:
                opened += children.get(parent, ())
        chosen += opened
        level = opened
    return sorted(chosen)
