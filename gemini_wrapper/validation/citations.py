"""Turning the locations that a model gives into lines of the text that it was sent."""

import posixpath
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gemini_wrapper.domain.answers import Location
from gemini_wrapper.domain.findings import Citation, Cited
from gemini_wrapper.formatting import clip
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.shards import Piece, Shard
from gemini_wrapper.validation.problems import Problem
from gemini_wrapper.validation.quotes import QuotableText, Span

QUOTED_LINES = 12
QUOTED_LINE_CHARACTERS = 240


@dataclass(frozen=True)
class Match:
    citation: Citation
    """Without its position."""
    document: Document | None = None
    lines: tuple[int, ...] = ()
    """Each line of the document at which the quote starts. There are none when a whole file or folder is meant."""
    line_count: int = 1

    def placed(self) -> Citation:
        if not (self.document and self.lines):
            return self.citation.model_copy(update={"unquoted": True})
        first, *others = map(self.document.position, self.lines)
        also_at = tuple(each["line"] if len(each) == 1 else each for each in others)
        return self.citation.model_copy(update={**first, "also_at": also_at})


@dataclass(frozen=True)
class Miss:
    reason: str
    file: str | None = None
    """The file that the model meant, if it was sent one of that name."""


class Locator:
    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self._pieces: dict[str, list[Piece]] = defaultdict(list)
        for piece in shard.pieces:
            self._pieces[piece.document.path].append(piece)
        self._texts: dict[Piece, QuotableText] = {}
        self._located: dict[tuple[str, str, str], Match | Miss] = {}

    def locate(self, location: Location) -> Match | Miss:
        key = (self.path_meant(location.path), location.quote.strip(), location.symbol)
        if key not in self._located:
            self._located[key] = self._locate(*key)
        return self._located[key]

    def cite(self, locations: Sequence[Location]) -> Cited:
        """For locations that have passed `problems`. The first is the main one."""
        first, *related = (match.placed() for match in map(self.locate, locations) if isinstance(match, Match))
        return Cited(**dict(first), related=tuple(related))

    def problems(self, name: str, items: Iterable[Sequence[Location]]) -> Iterator[Problem]:
        """For the locations of each item of an answer's list `name`."""
        for index, locations in enumerate(items):
            for miss in (each for each in map(self.locate, locations) if isinstance(each, Miss)):
                if miss.file:
                    yield Problem("citations", miss.reason, (name, index), (miss.file,))
                else:
                    yield Problem("scope", miss.reason, (name, index), repairable=False)

    def is_here(self, location: Location) -> bool:
        return isinstance(self.locate(location), Match)

    def has(self, path: str) -> bool:
        return self.path_meant(path) in self._pieces

    def path_meant(self, path: str) -> str:
        if path in self._pieces:
            return path
        path = posixpath.normpath(re.sub(r"(:\d+(-\d+)?)+$| \[.*\]$", "", path.strip().replace("\\", "/")))
        longer = [each for each in self._pieces if each.endswith(f"/{path}")]
        # As a diff or a shell would write it.
        shorter = [each for each in self._pieces if path in (f"a/{each}", f"b/{each}") or _is_absolute_form(path, each)]
        meant = longer if len(longer) == 1 else sorted(shorter, key=len)
        return meant[-1] if meant and path not in self._pieces else path

    def _locate(self, path: str, quote: str, symbol: str) -> Match | Miss:
        document = self._shard.documents.get(path)
        if not quote or (document and document.attachment):
            if document or path == "." or any(each.startswith(f"{path}/") for each in self._pieces):
                return Match(Citation(path=path))
            return Miss(f"{path} is not among the files that were sent.")
        matches = self._find(quote, self._pieces.get(path, []))
        if not matches and len(elsewhere := self._find(quote, list(self._shard.pieces))) == 1:
            matches = elsewhere
        if not matches:
            if document is None:
                return Miss(f"{path} is not among the files that were sent.")
            return Miss(f"This quote is not in {path}: {clip(quote, 200)}", path)
        if len(matches) > 1 and symbol:
            matches = [match for match in matches if _is_inside(symbol, *match)] or matches
        piece, span = matches[0]
        lines = tuple(dict.fromkeys(_line_in_document(*match) for match in matches))
        document, text = piece.document, self._texts[piece]
        is_ambiguous = document.text.count(text.lines[span.first].strip()) > 1
        around = _definitions_around(piece, span) if is_ambiguous else []
        citation = Citation(path=document.path, quote=_excerpt(text, span), symbol="".join(around[-1:]))
        return Match(citation, document, lines, span.last - span.first + 1)

    def _find(self, quote: str, pieces: list[Piece]) -> list[tuple[Piece, Span]]:
        for piece in pieces:
            if piece not in self._texts:
                self._texts[piece] = QuotableText(piece.text)
        return [(piece, span) for piece in pieces for span in self._texts[piece].find(quote)]


def _is_absolute_form(path: str, relative: str) -> bool:
    return path.endswith(f"/{relative}") and bool(re.match("/|[A-Za-z]:/", path))


def _line_in_document(piece: Piece, span: Span) -> int:
    return piece.first_line + span.first


def _definitions_around(piece: Piece, span: Span) -> list[str]:
    line = _line_in_document(piece, span)
    return [each.name for each in piece.document.outline.definitions if each.first_line <= line <= each.last_line]


def _is_inside(symbol: str, piece: Piece, span: Span) -> bool:
    wanted = "." + ".".join(re.findall(r"[\w$]+", symbol.partition("(")[0].rpartition(" ")[2]))
    return any(f".{name}".endswith(wanted) or wanted.endswith(f".{name}") for name in _definitions_around(piece, span))


def _excerpt(text: QuotableText, span: Span) -> str:
    lines = text.lines[span.first : span.last + 1]
    if len(lines[0]) > QUOTED_LINE_CHARACTERS and (column := text.column(span)) > QUOTED_LINE_CHARACTERS // 2:
        lines[0] = "…" + lines[0][column:]
    if len(lines) > QUOTED_LINES:
        lines[QUOTED_LINES - 4 : -3] = [re.sub(r"\S.*", "…", lines[0])]
    return textwrap.dedent("\n".join(clip(line, QUOTED_LINE_CHARACTERS) for line in lines))
