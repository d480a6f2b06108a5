"""The statements and blocks that a file has lost, told by indentation, so that it works in any language."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from gemini_wrapper.formatting import clip
from gemini_wrapper.syntax.outline import Outline

_COMMENT = re.compile(r'(?sm)(?<!\S)/\*.*?\*/|""".*?"""|<!--.*?-->|(?:(?<!\S)(?:#+(?!\w)|//|--(?!\w))|^;)[^\n]*')
_IMPORT_OR_END = re.compile(
    r"[@#]?(import|from|use|using|require|include|package)\b|.*\brequire\(|[)\]}]|</|(end|fi|done|esac|else)\b|\W*$"
)


def without_comments(text: str) -> str:
    """The lines keep their numbers."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def lost_blocks(before: str, after: str, old: Outline, new: Outline) -> list[str]:
    """The first line of each. Definitions are left out, and so is a line that was moved or edited."""
    before, after = without_comments(before), without_comments(after)
    return without_reworded(list(_unmatched(before, old, after)), list(_unmatched(after, new, before)))


def without_reworded(lost: Sequence[str], gained: Sequence[str], *, likeness: int = 0) -> list[str]:
    """Each gained line stands for the lost one that is most like it."""
    from rapidfuzz import fuzz, process

    left = list(lost) if likeness or len(lost) > len(gained) else []
    for line in gained if left else ():
        if match := process.extractOne(line, left, scorer=fuzz.ratio, score_cutoff=likeness):
            del left[match[2]]
    return left


def _unmatched(text: str, parsed: Outline, other: str) -> Iterator[str]:
    """The outermost lines that start a block, or stand at the top level, and that `other` lacks."""
    spare = Counter(map(str.strip, other.split("\n")))
    defined = {number for each in parsed.definitions for number in range(each.first_line, each.last_line + 1)}
    numbered = enumerate(text.split("\n"), 1)
    lines = [(len(line) - len(line.lstrip()), line.strip(), number) for number, line in numbered if line.strip()]
    inside = None
    for (depth, line, number), (next_depth, _, _) in zip(lines, [*lines[1:], (0, "", 0)], strict=False):
        if inside is not None and depth > inside:
            continue
        inside = None
        if number in defined or (depth and next_depth <= depth) or _IMPORT_OR_END.match(line):
            continue
        spare[line] -= 1
        if spare[line] < 0:
            inside = depth
            yield clip(re.sub("[,`]", "", line), 80).strip(" *")
