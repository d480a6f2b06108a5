"""What a shard's code needs from other files: the definitions that it uses, and the other ends of shared names."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gemini_wrapper.hashing import digest
from gemini_wrapper.index.code_index import Lines, Symbol
from gemini_wrapper.index.excerpts import Excerpts
from gemini_wrapper.index.related import DEFINITION_LINES, RelatedCode, add_definitions
from gemini_wrapper.index.shared_names import SharedNames
from gemini_wrapper.index.store import IndexStore, stamp_of
from gemini_wrapper.project.layout import is_prose, is_test
from gemini_wrapper.project.secrets import KnownSecrets
from gemini_wrapper.project.shards import Piece, Shard

CONTEXT_NOTE = "context"
SHARED_NAMES_SHARE = 0.12
SHARED_NAME_LINES = 2
FEWEST_LINES = 5
AT_LENGTH_LINES = (30, 200)
# Below this weight stands what is only read or overridden.
CALLED = 0.55


@dataclass(frozen=True)
class Needs:
    """Of one chunk."""

    symbols: dict[Symbol, float]
    other_ends: list[Lines]


class _Stored(NamedTuple):
    pieces: list[tuple[str, int, int, str]]
    """Each is a path, two offsets and a note."""
    fingerprints: dict[str, str]


@dataclass(frozen=True)
class Planned:
    context: Shard
    fingerprints: dict[str, str]
    """By chunk. One changes when what the chunk needs does, and not when that only moves."""


class ShardContext:
    def __init__(self, related: RelatedCode, known: KnownSecrets) -> None:
        """The `known` secrets are those masked in the index's documents."""
        self._related, self._index, self._known = related, related.index, known
        self._digests: dict[Symbol | Lines, str] = {}

    def plan(self, shard: Shard, room: int) -> Planned:
        """Resolving every name is slow, so a plan is stored until any file changes."""
        stretches = [(each.document.path, each.start, each.end) for each in shard.pieces]
        store, key = IndexStore(_Stored), stamp_of(self._index.fingerprint, self._known.fingerprint, stretches, room)
        if (stored := store.get([key]).get(key)) is None:
            needs = self._needs(shard, [chunk for piece in shard.pieces for chunk in self._chunks(piece)])
            pieces = self._context(shard, needs.values(), room, DEFINITION_LINES).pieces
            stored = _Stored(
                [(each.document.path, each.start, each.end, each.note) for each in pieces],
                {chunk_name(chunk): self._fingerprint(own) for chunk, own in needs.items()},
            )
            store.put({key: stored}, {})
        documents = {each.path: each for each in self._index.documents({path for path, *_ in stored.pieces})}
        context = (
            Piece(documents[path], start, end, note=note)
            for path, start, end, note in stored.pieces
            if path in documents
        )
        return Planned(Shard(tuple(context)), stored.fingerprints)

    def at_length(self, shard: Shard, chunks: Iterable[Lines], room: int) -> Shard:
        """The context of a few chunks."""
        return self._context(shard, self._needs(shard, chunks).values(), room, AT_LENGTH_LINES)

    def _needs(self, shard: Shard, chunks: Iterable[Lines]) -> dict[Lines, Needs]:
        """For each that needs something from outside the shard."""
        own, found = Excerpts(self._index, 0, shard.pieces), {}
        for chunk in chunks:
            needs = Needs(
                {each: weight for each, weight in self._related.used_by(chunk).items() if not own.has(each.lines)},
                [each for each in self._shared.other_ends(chunk.path, own.text_of(chunk)) if not own.has(each)],
            )
            if needs.symbols or needs.other_ends:
                found[chunk] = needs
        return found

    def _fingerprint(self, needs: Needs) -> str:
        digests = [*map(self._digest, needs.symbols), *map(self._digest, needs.other_ends)]
        return digest(" ".join(sorted(digests)))[:12]

    def _context(self, shard: Shard, needs: Collection[Needs], room: int, lengths: Sequence[int]) -> Shard:
        """What is called comes first, and of that what is called most."""
        best: dict[Symbol, float] = {}
        users: Counter[Symbol] = Counter()
        for symbol, weight in (pair for each in needs for pair in each.symbols.items()):
            best[symbol], users[symbol] = max(best.get(symbol, 0), weight), users[symbol] + 1
        symbols = sorted(best, key=lambda each: (-best[each], is_test(each.path), -users[each]))
        ends = dict.fromkeys(end for each in needs for end in each.other_ends)

        called = [each for each in symbols if best[each] >= CALLED]
        excerpts = Excerpts(self._index, room, shard.pieces, note=CONTEXT_NOTE)
        add_definitions(excerpts, called, [FEWEST_LINES])
        with excerpts.within(int(room * SHARED_NAMES_SHARE)):
            excerpts.fill(Lines(path, line - SHARED_NAME_LINES, line + SHARED_NAME_LINES) for path, line, _ in ends)
        add_definitions(excerpts, called, lengths[:2])
        add_definitions(excerpts, symbols, lengths)
        excerpts.fill(lines for path, line, _ in ends for lines in self._related.surroundings(path, line, 30))
        if excerpts.room > room // 20:  # What is left goes to what those call in turn.
            further = (self._related.used_by(self._index.opening_of(each, lengths[-1])) for each in called)
            sure = (symbol for used in further for symbol, weight in used.items() if weight == 1)
            excerpts.fill(self._index.opening_of(each, lengths[1]) for each in sure)
        return excerpts.shard()

    def _chunks(self, piece: Piece) -> Iterator[Lines]:
        path, first, last = piece.document.path, 1, piece.last_line
        for end in self._index.entries[path].chunk_ends():
            if end >= piece.first_line and first <= last:
                yield Lines(path, max(first, piece.first_line), min(end, last))
            first = end + 1

    def _digest(self, needed: Symbol | Lines) -> str:
        if needed not in self._digests:
            lines = self._index.opening_of(needed, 10**6) if isinstance(needed, Symbol) else needed
            self._digests[needed] = digest(Excerpts(self._index, 0).text_of(lines))
        return self._digests[needed]

    @cached_property
    def _shared(self) -> SharedNames:
        return SharedNames(self._index.documents(p for p in self._index.paths if not (is_test(p) or is_prose(p))))


def chunk_name(lines: Lines) -> str:
    return f"{lines.first} {lines.last} {lines.path}"


def chunk_named(name: str) -> Lines:
    first, last, path = name.split(" ", 2)
    return Lines(path, int(first), int(last))
