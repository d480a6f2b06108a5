"""Finding thousands of strings in one pass over a text."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, count

WORD_BYTES = 4
MAX_STRIDE = 4
"""In words."""
MANY_STRINGS = 1_000
"""The index grows with the stride, so for more strings than this a long stride costs more than it saves."""
BLOCK_WORDS = 256
FINDS_PER_PASS = 16
"""Looking up every word of a text costs about as much as this many calls of `bytes.find`."""


class StringSet:
    """A long string covers one of every few aligned words wherever it stands, so only those words are looked up."""

    def __init__(self, strings: Iterable[bytes]) -> None:
        every = sorted(set(filter(None, strings)), key=len)
        longest = MAX_STRIDE if len(every) <= MANY_STRINGS else 2
        strides = [min((len(each) + 1) // WORD_BYTES - 1, longest) for each in every]
        # The shortest indexed string sets the stride, so it pays to search for a few short ones singly.
        plans = [(at + FINDS_PER_PASS / stride, at, stride) for at, stride in enumerate(strides) if stride > 0]
        _, split, self._stride = min([*plans, (len(every), len(every), 1)])
        self._single, self._indexed = every[:split], set(every[split:])
        self._places: defaultdict[int, set[tuple[int, int]]] = defaultdict(set)
        for string in self._indexed:
            # Tokens share their beginnings, so the last words tell more.
            for offset in range(len(string) - WORD_BYTES + 1)[-WORD_BYTES * self._stride :]:
                word = int.from_bytes(string[offset : offset + WORD_BYTES], sys.byteorder)
                self._places[word].add((offset, len(string)))

    def find_all(self, data: bytes) -> list[tuple[int, int]]:
        """Every occurrence, from the left, and the longest first among those that start together."""
        return sorted([*self._singly(data), *self._by_words(data)], key=lambda span: (span[0], -span[1]))

    def _singly(self, data: bytes) -> Iterator[tuple[int, int]]:
        for string in self._single:
            start = -1
            while (start := data.find(string, start + 1)) >= 0:
                yield start, start + len(string)

    def _by_words(self, data: bytes) -> Iterator[tuple[int, int]]:
        if not self._indexed:
            return
        words = memoryview(data)[: len(data) - len(data) % WORD_BYTES].cast("I")[:: self._stride]
        for first in range(0, len(words), BLOCK_WORDS):
            block = words[first : first + BLOCK_WORDS].tolist()
            if self._places.keys().isdisjoint(block):
                continue
            for index in compress(count(first), map(self._places.__contains__, block)):
                for offset, length in self._places[words[index]]:
                    start = index * self._stride * WORD_BYTES - offset
                    if 0 <= start <= len(data) - length and data[start : start + length] in self._indexed:
                        yield start, start + length
