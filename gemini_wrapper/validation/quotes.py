"""Finding a quote in a text. Whitespace is free, every token must be the same, and nothing is fuzzy."""

import bisect
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_MATCHES = 200
LONGEST_ELISION_LINES = 300

# Scripts from U+0900 up may not space their words, so there each character is a token.
_TOKEN = re.compile(r"[^\W\u0900-\U0010ffff]+|[-+*/%&|^<>=!]=+|\S")
_ELISION = re.compile(r"(?:(?:#|//|/\*|\[)[ \t]*)?(?:\.{3,}|…)(?:[ \t]*(?:\*/|\]))?")


class Span(NamedTuple):
    """Lines counted from 0, both included, and offsets into the text without its whitespace."""

    first: int
    last: int
    start: int
    end: int


class QuotableText:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        squeezed = [_squeeze(line) for line in self.lines]
        self._squeezed = "".join(squeezed)
        self._starts = [0, *itertools.accumulate(map(len, squeezed))]
        self._edges: dict[int, list[int]] = {}

    def find(self, quote: str) -> list[Span]:
        """Each place that holds the quote literally or, failing that, its fragments between `...` in order."""
        if not re.search(r"\w", quote):
            return []
        if literal := list(itertools.islice(self._occurrences(quote, 0), MAX_MATCHES)):
            return literal
        fragments = [fragment for fragment in _ELISION.split(quote) if fragment.strip()]
        if not fragments or fragments == [quote]:
            return []
        # A `...` may stand for some tokens or for blank lines alone.
        by_start = {span.start: span for gap in (1, 0) for span in self._elided(fragments, least_gap=gap)}
        return sorted(by_start.values())

    def column(self, span: Span) -> int:
        skipped = span.start - self._starts[span.first]
        return next(itertools.islice(re.finditer(r"\S", self.lines[span.first]), skipped, None)).start()

    def _elided(self, fragments: list[str], *, least_gap: int) -> list[Span]:
        """Of the matches that end at one place, the shortest is the one meant."""
        by_end = {}
        for span in itertools.islice(self._occurrences(fragments[0], 0), MAX_MATCHES):
            reached: Span | None = span
            for fragment in fragments[1:]:
                reached = reached and next(self._occurrences(fragment, reached.end + least_gap), None)
            if reached and reached.last - span.first <= LONGEST_ELISION_LINES:
                by_end[reached.end] = Span(span.first, reached.last, span.start, reached.end)
        return list(by_end.values())

    def _occurrences(self, quote: str, position: int) -> Iterator[Span]:
        tokens = _TOKEN.findall(quote)
        needle = "".join(tokens)
        while (start := self._squeezed.find(needle, position)) >= 0:
            end, position = start + len(needle), start + 1
            edges = itertools.pairwise(itertools.accumulate(map(len, tokens), initial=start))
            if all(self._token_around(token[0]) == token for token in edges):
                yield Span(self._line_at(start), self._line_at(end - 1), start, end)

    def _line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset) - 1

    def _token_around(self, offset: int) -> tuple[int, int]:
        line = self._line_at(offset)
        if line not in self._edges:
            lengths = map(len, _TOKEN.findall(self.lines[line]))
            self._edges[line] = list(itertools.accumulate(lengths, initial=self._starts[line]))
        index = bisect.bisect_right(self._edges[line], offset)
        return self._edges[line][index - 1], self._edges[line][index]


def _squeeze(text: str) -> str:
    return "".join(text.split())
