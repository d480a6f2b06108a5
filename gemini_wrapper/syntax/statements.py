"""Which statement a line belongs to."""

import re
from collections.abc import Iterable

from ast_grep_py import SgRoot

from gemini_wrapper.syntax.languages import GRAMMARS

_STATEMENT = re.compile(r"statement$|declaration$|definition$|_item$|^assignment$")


def statement_starts(text: str, language: str | None, lines: Iterable[int]) -> dict[int, int]:
    """For each of `lines`, the first line of the innermost statement around it, or itself if there is none."""
    starts = {line: line for line in lines}
    root = SgRoot(text, language).root() if language in GRAMMARS and language else None
    for line in starts:
        node = root
        while node:
            inside = (
                each for each in node.named_children() if each.range().start.line < line <= each.range().end.line + 1
            )
            if (node := next(inside, None)) and _STATEMENT.search(node.kind()) and node.kind() != "body_statement":
                starts[line] = node.range().start.line + 1
    return starts
