"""What a shard's code needs from other files: the definitions that it uses, and the other ends of shared names."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gemini_wrapper.hashing import digest
from gemini_wrapper.index.code_index import Lines, Symbol
from gemini_wrapper.index.excerpts import Excerpts
from gemini_wrapper.index.related import DEFINITION_LINES, RelatedCode, add_definitions
from gemini_wrapper.index.shared_names import SharedNames
from gemini_wrapper.project.layout import is_prose, is_test
from gemini_wrapper.project.shards import Piece, Shard

CONTEXT_NOTE = "context"
SHARED_NAMES_SHARE = 0.12
SHARED_NAME_LINES = 2
# Below this weight stands what is only read or overridden, or guessed among namesakes.
CALLED = 0.55


@dataclass(frozen=True)
class Needs:
    """Of one chunk."""

    symbols: dict[Symbol, float]
    other_ends: list[Lines]


class ShardContext:
    def __init__(self, related: RelatedCode) -> None:
        self._related, self._index = related, related.index
        self._digests: dict[Lines, str] = {}

    def needs_of(self, shard: Shard) -> dict[Lines, Needs]:
        """For each of its chunks that needs something from outside it."""
        own, found = Excerpts(self._index, 0, shard.pieces), {}
        for piece in shard.pieces:
            lines, path = piece.text.split("\n"), piece.document.path
            for chunk in self._chunks(piece):
                used = self._related.used_by(chunk).items()
                text = "\n".join(lines[chunk.first - piece.first_line : chunk.last - piece.first_line + 1])
                needs = Needs(
                    {symbol: weight for symbol, weight in used if not own.has(symbol.lines)},
                    [each for each in self._shared.other_ends(path, text) if not own.has(each)],
                )
                if needs.symbols or needs.other_ends:
                    found[chunk] = needs
        return found

    def fingerprint(self, needs: Needs) -> str:
        """Changes when what it needs does, and not when that only moves."""
        definitions = (self._index.opening_of(each, 10**6) for each in needs.symbols)
        return digest(*sorted(map(self._digest, (*definitions, *needs.other_ends))))[:12]

    def context(
        self, shard: Shard, needs: Collection[Needs], room: int, lengths: Sequence[int] = DEFINITION_LINES
    ) -> Shard:
        """What is called comes first, and of that what is called most."""
        best: dict[Symbol, float] = {}
        users: Counter[Symbol] = Counter()
        for symbol, weight in (pair for each in needs for pair in each.symbols.items()):
            best[symbol], users[symbol] = max(best.get(symbol, 0), weight), users[symbol] + 1
        symbols = sorted(best, key=lambda each: (-best[each], is_test(each.path), -users[each]))
        ends = dict.fromkeys(end for each in needs for end in each.other_ends)

        excerpts = Excerpts(self._index, for_names := int(room * SHARED_NAMES_SHARE), shard.pieces, note=CONTEXT_NOTE)
        excerpts.fill(Lines(path, line - SHARED_NAME_LINES, line + SHARED_NAME_LINES) for path, line, _ in ends)
        excerpts.room += room - for_names
        add_definitions(excerpts, [each for each in symbols if best[each] >= CALLED], lengths[:2])
        add_definitions(excerpts, symbols, lengths)
        excerpts.fill(lines for path, line, _ in ends for lines in self._related.surroundings(path, line, 30))
        return excerpts.shard()

    def _chunks(self, piece: Piece) -> Iterator[Lines]:
        path, first, last = piece.document.path, 1, piece.last_line
        for end in self._index.entries[path].chunk_ends():
            if end >= piece.first_line and first <= last:
                yield Lines(path, max(first, piece.first_line), min(end, last))
            first = end + 1

    def _digest(self, lines: Lines) -> str:
        if lines not in self._digests:
            self._digests[lines] = digest(self._reader.text_of(lines))
        return self._digests[lines]

    @cached_property
    def _reader(self) -> Excerpts:
        return Excerpts(self._index, 0)

    @cached_property
    def _shared(self) -> SharedNames:
        return SharedNames(self._index.documents(p for p in self._index.paths if not (is_test(p) or is_prose(p))))
