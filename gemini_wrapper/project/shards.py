"""Dividing documents into shards that stay the same when other files change."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix

from gemini_wrapper.hashing import digest
from gemini_wrapper.project.documents import Document, estimate_tokens
from gemini_wrapper.project.selecting import path_order

HEADER_TOKENS = 8
SMALLEST_HALF = 1_000

ANCHOR_CHARACTERS = 300

Start = tuple[str, str]
"""Where a shard begins: a path and, if that is not at the top of the file, the text that follows."""


@dataclass(frozen=True)
class Piece:
    """A whole document, or a stretch of one that is too large for a shard."""

    document: Document
    start: int
    end: int
    part: int = 0
    note: str = ""
    """For its heading, where it must tell that this may be only a part."""

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def is_whole(self) -> bool:
        return self.end - self.start == len(self.document.text)

    @cached_property
    def first_line(self) -> int:
        return self.document.text.count("\n", 0, self.start) + 1

    @property
    def last_line(self) -> int:
        return self.first_line + self.text.count("\n", 0, -1)

    @cached_property
    def tokens(self) -> int:
        own = self.document.tokens + self.document.companion_tokens if self.is_whole else estimate_tokens(self.text)
        return own + HEADER_TOKENS + len(self.document.path + self.note) // 4


@dataclass(frozen=True, eq=False)
class Shard:
    pieces: tuple[Piece, ...]

    @classmethod
    def of(cls, documents: Sequence[Document]) -> "Shard":
        return cls(tuple(Piece(document, 0, len(document.text)) for document in documents))

    @cached_property
    def tokens(self) -> int:
        return sum(piece.tokens for piece in self.pieces)

    @cached_property
    def documents(self) -> dict[str, Document]:
        return {piece.document.path: piece.document for piece in self.pieces}

    @property
    def start(self) -> Start:
        first = self.pieces[0]
        return first.document.path, first.text[: ANCHOR_CHARACTERS if first.start else 0]

    @property
    def cut_paths(self) -> list[str]:
        """The files of which it holds only a stretch."""
        return list(dict.fromkeys(piece.document.path for piece in self.pieces if not piece.is_whole))

    def only(self, paths: set[str]) -> "Shard":
        return Shard(tuple(piece for piece in self.pieces if piece.document.path in paths))

    def joined(self, other: "Shard") -> "Shard":
        """Both, with stretches that meet made one, so that a quote can span them."""
        by_document: dict[Document, list[Piece]] = {}
        for piece in sorted((*self.pieces, *other.pieces), key=lambda each: each.start):
            own = by_document.setdefault(piece.document, [])
            if own and piece.start <= own[-1].end:
                own[-1] = Piece(piece.document, own[-1].start, max(own[-1].end, piece.end))
            else:
                own.append(piece)
        return Shard(tuple(itertools.chain.from_iterable(by_document.values())))

    def halves(self) -> tuple["Shard", ...]:
        """Two shards of about equal size, or none if this is one small piece."""
        pieces = self.pieces
        if len(pieces) == 1:
            piece = pieces[0]
            if piece.tokens < 2 * SMALLEST_HALF or piece.document.attachment:
                return ()
            cut = _cut_before(piece.document, piece.start, (piece.start + piece.end * 2) // 3)
            pieces = (Piece(piece.document, piece.start, cut), Piece(piece.document, cut, piece.end))
        running = list(itertools.accumulate(piece.tokens for piece in pieces))
        middle = min(range(1, len(pieces)), key=lambda index: abs(2 * running[index - 1] - running[-1]))
        return Shard(pieces[:middle]), Shard(pieces[middle:])


def plan_shards(
    documents: Sequence[Document], *, tokens: int, files: int | None = None, earlier: Sequence[Start] = ()
) -> list[Shard]:
    """Shards of at most `tokens` and `files` that hold all of the documents once, in their order.

    Given where the shards of an `earlier` plan began, those boundaries stay and an overfull shard is halved,
    so that an edit or a new file changes only the shards that it touches.
    """
    cuts = _earlier_cuts(documents, earlier)
    pieces = [piece for document in documents for piece in _pieces(document, tokens, cuts.get(document.path, ()))]

    def fits(size: int, count: int) -> bool:
        return count == 1 or (size <= tokens and (files is None or count <= files))

    def fitted(shard: Shard) -> list[Shard]:
        if fits(shard.tokens, len(shard.pieces)):
            return [shard]
        return [each for half in shard.halves() for each in fitted(half)]

    if not pieces:
        return []
    if fits(sum(piece.tokens for piece in pieces), len(pieces)):
        return [Shard(tuple(pieces))]
    if earlier:
        tops = [(path_order(path), 0) for path, anchor in earlier[1:] if not anchor]
        starts = sorted(tops + [(path_order(path), cut) for path, own in cuts.items() for cut in own])
        groups = itertools.groupby(
            pieces, lambda p: bisect.bisect_right(starts, (path_order(p.document.path), p.start))
        )
        return [shard for _, group in groups for shard in fitted(Shard(tuple(group)))]

    # Join neighbours while they fit: those deepest in one folder first, and among those in an order fixed by path.
    running = [0, *itertools.accumulate(piece.tokens for piece in pieces)]
    start_before = {index + 1: index for index in range(len(pieces))}
    end_after = {index: index + 1 for index in range(len(pieces))}
    for boundary in sorted(range(1, len(pieces)), key=lambda index: _separation(pieces[index - 1], pieces[index])):
        start, end = start_before[boundary], end_after[boundary]
        if fits(running[end] - running[start], end - start):
            del start_before[boundary], end_after[boundary]
            start_before[end], end_after[start] = start, end
    return [Shard(tuple(pieces[start:end])) for start, end in sorted(end_after.items())]


def fitting(wanted: Shard, room: int) -> Shard:
    """The pieces that fit, the most wanted first. If the very first does not, its start."""
    pieces: list[Piece] = []
    for piece in wanted.pieces:
        while piece.tokens > room and not pieces and (halves := Shard((piece,)).halves()):
            piece = halves[0].pieces[0]
        if piece.tokens <= room:
            pieces.append(piece)
            room -= piece.tokens
    return Shard(tuple(sorted(pieces, key=lambda piece: (path_order(piece.document.path), piece.start))))


def _separation(left: Piece, right: Piece) -> tuple[int, bool, str]:
    folders = [path_order(piece.document.path)[0] for piece in (left, right)]
    shared = len(commonprefix(folders))  # noqa: RUF071
    return -shared, folders[0] != folders[1], digest(right.document.path, str(right.part))


def _earlier_cuts(documents: Sequence[Document], earlier: Sequence[Start]) -> dict[str, list[int]]:
    """Where each anchor stands now. One that was edited or occurs twice is lost, and its stretch is cut afresh."""
    texts = {document.path: document.text for document in documents}
    cuts: dict[str, list[int]] = {}
    for path, anchor in earlier:
        if len(anchor) > 8 and texts.get(path, "").count(anchor) == 1:
            bisect.insort(cuts.setdefault(path, []), texts[path].index(anchor))
    return cuts


def _pieces(document: Document, tokens: int, cuts: Sequence[int] = ()) -> Iterator[Piece]:
    whole = Piece(document, 0, len(document.text))
    if whole.tokens <= tokens or document.attachment:
        yield whole
        return
    start = 0
    for part in itertools.count():
        limit = next((cut for cut in cuts if cut > start), whole.end)
        end = min(limit, start + tokens * 4)
        while (size := Piece(document, start, end).tokens) > tokens and end - start > 1:
            end = start + max(1, (end - start) * tokens * 9 // (size * 10))
        if end < limit:
            end = _cut_before(document, start, end)
        yield Piece(document, start, end, part)
        if end == whole.end:
            return
        start = end


def _cut_before(document: Document, start: int, limit: int) -> int:
    """The last good place to cut in the second half of a stretch: a definition, else a line end, else anywhere."""
    text, earliest = document.text, (start + limit) // 2
    line_start = text.rfind("\n", earliest, limit) + 1
    if not line_start:
        return max(limit, start + 1)
    line = text.count("\n", 0, line_start) + 1
    openings = [section.first_line - 1 for section in document.sections] or [
        definition.last_line + 1 for definition in document.outline.definitions if "assignment" not in definition.kind
    ]
    cut = line_start
    for _ in range(line - max((each for each in openings if each <= line), default=line)):
        cut = text.rfind("\n", 0, cut - 1) + 1
        if cut <= earliest:
            return line_start
    return cut
