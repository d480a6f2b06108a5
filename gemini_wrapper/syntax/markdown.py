"""The parts of a Markdown page."""

import itertools
import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_LINK_DEFINITION = re.compile(r" {0,3}\[[^\]]+\]:")


def markdown_tokens(text: str) -> "list[Token]":
    return _parser().parse(text)


def headings(page: str) -> list[tuple[str, list[int]]]:
    """Those of the top two levels, each with the span of its lines."""
    return [
        (title.content, token.map)
        for token, title in itertools.pairwise(markdown_tokens(page))
        if token.type == "heading_open" and token.tag <= "h2" and token.map
    ]


def with_sections(page: str, sections: Mapping[str, str]) -> str:
    """Each replaces the section of that title, or is added at the end. All the rest of the page stays."""
    lines = page.removesuffix("\n").split("\n")
    found = headings(page)
    ends = [span[0] for _, span in found[1:]] + [len(lines)]
    pending = {title.lower(): (title, text) for title, text in sections.items()}
    for (title, span), end in reversed(list(zip(found, ends, strict=False))):
        if title.lower() in pending:
            _, text = pending.pop(title.lower())
            # A link's definition serves the whole page, wherever it stands.
            links = [line for line in lines[span[1] : end] if (m := _LINK_DEFINITION.match(line)) and m[0] not in text]
            lines[span[1] : end] = ["", text, "", *([*links, ""] if links else [])]
    added = [f"## {title}\n\n{text}" for title, text in pending.values()]
    return "\n\n".join(["\n".join(lines).rstrip("\n"), *added]) + "\n"


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt()
    parser.parse("*Rules* are compiled on first use, which two threads must not do at once.")
    return parser
