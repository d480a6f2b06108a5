"""Matching the lines of two texts. difflib's own matching is quadratic where lines recur."""

import difflib
from collections.abc import Sequence
from functools import cached_property

# The longest common subsequence gives the smallest diff, and takes a bit of memory for each pair of lines.
MAX_PAIRS_FOR_SMALLEST = 400_000_000


class LineDiff(difflib.SequenceMatcher[str]):
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new, autojunk=False)
        self.old, self.new = old, new

    def get_matching_blocks(self) -> list[difflib.Match]:
        return self._blocks

    @property
    def kept(self) -> int:
        return sum(block.size for block in self._blocks)

    def signed(self, hunk: Sequence[tuple[str, int, int, int, int]]) -> list[str]:
        """The lines of one of `get_grouped_opcodes`, each after its sign."""
        lines = []
        for kind, old_start, old_end, new_start, new_end in hunk:
            lines += [f"{' ' if kind == 'equal' else '-'}{line}" for line in self.old[old_start:old_end]]
            lines += [f"+{line}" for line in self.new[new_start:new_end] if kind != "equal"]
        return lines

    @cached_property
    def _blocks(self) -> list[difflib.Match]:
        from rapidfuzz.distance import Indel, Levenshtein

        numbers: dict[str, int] = {}
        old, new = ([numbers.setdefault(line, len(numbers)) for line in lines] for lines in (self.old, self.new))
        is_small = len(old) * len(new) <= MAX_PAIRS_FOR_SMALLEST
        edits = Indel.editops(old, new) if is_small else Levenshtein.editops(old, new, score_hint=64)
        return [difflib.Match(each.a, each.b, each.size) for each in edits.as_matching_blocks()]
