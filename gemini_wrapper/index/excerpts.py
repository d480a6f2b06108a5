"""Collecting stretches of files for one prompt, each once, until it is full."""

import bisect
import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from gemini_wrapper.index.code_index import CodeIndex, Lines
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.selecting import path_order
from gemini_wrapper.project.shards import Piece, Shard

MAX_MISFITS = 30
HEADING_CHARACTERS = 40
LONG_LINE_CHARACTERS = 4_000

Stretch = tuple[int, int]
"""Offsets into a text."""


class Excerpts:
    def __init__(self, index: CodeIndex, room: int, shown: Sequence[Piece] = (), *, note: str = "") -> None:
        """What is `shown` already is left out. `note` goes in each heading."""
        self.index, self.room, self._note = index, room, note
        self._added: dict[Document, list[Stretch]] = {}
        self._covered: dict[str, list[Stretch]] = {}
        for piece in (each for each in shown if each.document.language != "diff"):
            self._covered.setdefault(piece.document.path, []).append((piece.start, piece.end))
        self._whole = {each.document.path for each in shown if each.is_whole and each.document.language != "diff"}
        self._pieces: dict[tuple[Document, Stretch], Piece] = {}

    def add(self, lines: Lines, *, near: Sequence[str] = ()) -> bool:
        """False if they do not fit. Of one endless line, it takes the part `near` the first of these words in it."""
        for document in self.index.documents([lines.path]):
            start, end = self._stretch(document, lines)
            if lines.first == lines.last and end - start > LONG_LINE_CHARACTERS:
                hits = (re.compile(re.escape(word), re.IGNORECASE).search(document.text, start, end) for word in near)
                width = min(LONG_LINE_CHARACTERS, max(self.room, 100))
                start = max(start, next((hit.start() for hit in hits if hit), 0) - width // 2)
                end = min(end, start + width)
            return self._add(document, (start, end))
        return False

    def fill(self, wanted: Iterable[Lines], *, near: Sequence[str] = ()) -> None:
        """The most wanted first."""
        misfits = 0
        for lines in wanted:
            misfits += not self.add(lines, near=near)
            if misfits > MAX_MISFITS:
                return

    @contextlib.contextmanager
    def within(self, room: int) -> Iterator[None]:
        """What is added meanwhile takes no more than this of the room that is left."""
        kept_back = max(0, self.room - room)
        self.room -= kept_back
        yield
        self.room += kept_back

    def has(self, lines: Lines) -> bool:
        """Whether all of them are in view."""
        if lines.path in self._whole or lines.path not in self._covered:
            return lines.path in self._whole
        documents = self.index.documents([lines.path])
        return any(not list(_gaps(self._stretch(each, lines), self._covered[each.path])) for each in documents)

    def touches(self, path: str, line: int) -> bool:
        """Whether any of that line is in view."""
        documents = self.index.documents([path] if path in self._covered else [])
        stretches = (self._stretch(each, Lines(path, line, line)) for each in documents)
        return any(list(_gaps(each, self._covered[path])) != [each] for each in stretches)

    def text_of(self, lines: Lines) -> str:
        return "".join(each.text[slice(*self._stretch(each, lines))] for each in self.index.documents([lines.path]))

    def shard(self) -> Shard:
        documents = sorted(self._added, key=lambda each: path_order(each.path))
        return Shard(tuple(self._piece(each, stretch) for each in documents for stretch in self._added[each]))

    def _add(self, document: Document, wanted: Stretch) -> bool:
        new = list(_gaps(wanted, self._covered.get(document.path, [])))
        if document.attachment and document.path not in self._covered:
            new = [(0, 0)]
        if not new:
            return True
        old = self._added.get(document, [])
        # A small gap between two stretches costs less than a heading.
        between = ((left[1], right[0]) for left, right in itertools.pairwise(_joined(old + new)))
        small = [(a, b) for a, b in between if b - a < len(document.path) + HEADING_CHARACTERS]
        new += [gap for each in small for gap in _gaps(each, self._covered.get(document.path, []))]
        joined = _joined(old + new)
        cost = sum(self._piece(document, each).tokens for each in set(joined) - set(old))
        cost -= sum(self._piece(document, each).tokens for each in set(old) - set(joined))
        if cost > self.room:
            return False
        self.room -= cost
        self._added[document] = joined
        self._covered[document.path] = _joined(self._covered.get(document.path, []) + new)
        return True

    def _piece(self, document: Document, stretch: Stretch) -> Piece:
        """Its heading tells where it starts inside a definition, and whether it ends inside a function."""
        if (document, stretch) not in self._pieces:
            starts = document.line_starts
            first, last = bisect.bisect_right(starts, stretch[0]), bisect.bisect_left(starts, stretch[1])
            above, below = ([each.definition for each in self.index.around(document.path, n)] for n in (first, last))
            named = [each for each in above if f"/{each.name}." not in document.path]
            owner = next((f"inside {each.name}" for each in reversed(named) if each.top_line < first), "")
            is_cut = any(each.last_line > last and not each.holds_members for each in below)
            is_part = stretch != (0, len(document.text))
            note = "; ".join(filter(None, (self._note, owner or "part" * is_part, "cut short" * is_cut)))
            self._pieces[document, stretch] = Piece(document, *stretch, note=note)
        return self._pieces[document, stretch]

    def _stretch(self, document: Document, lines: Lines) -> Stretch:
        starts, size = document.line_starts, len(document.text)
        first, end = (min(starts[min(max(n, 0), len(starts) - 1)], size) for n in (lines.first - 1, lines.last))
        return first, end


def _gaps(wanted: Stretch, covered: Iterable[Stretch]) -> Iterator[Stretch]:
    start, end = wanted
    for low, high in sorted(covered):
        if start < min(low, end):
            yield start, min(low, end)
        start = max(start, high)
    if start < end:
        yield start, end


def _joined(stretches: Iterable[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for start, end in sorted(stretches):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
