"""Turning the locations that a model gives into lines of the text that it was sent."""

import posixpath
import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass

from gemini_wrapper.context.shards import Piece, Shard
from gemini_wrapper.results import Json, clip, without_empty
from gemini_wrapper.validation.problems import ItemKey, Problem
from gemini_wrapper.validation.quotes import QuotableText, Span

QUOTED_LINES = 12
QUOTED_LINE_CHARACTERS = 240


@dataclass(frozen=True)
class Citation:
    path: str
    positions: tuple[dict[str, int], ...] = ()
    """Each place that the quote fits. There are none when a whole file or folder is meant."""
    quote: str = ""
    """The file's own lines, not the model's copy."""
    symbol: str | None = None
    """The definition around it, where its first line alone would not tell it from other places."""
    line_count: int = 1
    removed: bool = False
    """Whether it quotes lines that a change took away, and so has their old position."""
    in_change: bool | None = None

    def fields(self) -> Json:
        if not self.positions:
            return without_empty({"path": self.path, "unquoted": True, "in_change": self.in_change})
        first, *others = self.positions
        also = [each["line"] if len(each) == 1 else each for each in others]
        return without_empty(
            {
                "path": self.path,
                **first,
                "also_at": also,
                "symbol": self.symbol,
                "quote": self.quote,
                "removed": self.removed or None,
                "in_change": self.in_change,
            }
        )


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
        self._located: dict[tuple[str, str, str], Citation | Miss] = {}

    def locate(self, location: Json) -> Citation | Miss:
        key = (self.path_meant(location["path"]), location.get("quote", "").strip(), location.get("symbol", ""))
        if key not in self._located:
            self._located[key] = self._locate(*key)
        return self._located[key]

    def cite(self, location: Json) -> Citation:
        """For a location that has passed `problems`."""
        citation = self.locate(location)
        assert isinstance(citation, Citation)
        return citation

    def problems(self, locations: list[Json], item: ItemKey) -> list[Problem]:
        misses = [found for location in locations if isinstance(found := self.locate(location), Miss)]
        return [
            Problem("citations", miss.reason, item, (miss.file,))
            if miss.file
            else Problem("scope", miss.reason, item, repairable=False)
            for miss in misses
        ]

    def path_meant(self, path: str) -> str:
        if path in self._pieces:
            return path
        path = posixpath.normpath(re.sub(r"(:\d+(-\d+)?)+$| \[.*\]$", "", path.strip().replace("\\", "/")))
        longer = [each for each in self._pieces if each.endswith(f"/{path}")]
        return longer[0] if len(longer) == 1 and path not in self._pieces else path

    def _locate(self, path: str, quote: str, symbol: str) -> Citation | Miss:
        document = self._shard.documents.get(path)
        if not quote or (document and document.attachment):
            if document or path == "." or any(each.startswith(f"{path}/") for each in self._pieces):
                return Citation(path)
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
        lines = dict.fromkeys(_line_in_document(*match) for match in matches)
        positions = tuple(piece.document.position(line) for line in lines)
        document, text = piece.document, self._texts[piece]
        is_ambiguous = document.text.count(text.lines[span.first].strip()) > 1
        around = _definitions_around(piece, span) if is_ambiguous else []
        return Citation(
            document.path, positions, _excerpt(text, span), "".join(around[-1:]), span.last - span.first + 1
        )

    def _find(self, quote: str, pieces: list[Piece]) -> list[tuple[Piece, Span]]:
        for piece in pieces:
            if piece not in self._texts:
                self._texts[piece] = QuotableText(piece.text)
        return [(piece, span) for piece in pieces for span in self._texts[piece].find(quote)]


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
