"""Finding thousands of strings in one pass over a text."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, count

WORD_BYTES = 4
MAX_SEARCHED_SINGLY = 12
"""Up to here, one `bytes.find` for each string is faster than the index."""


class StringSet:
    """A string of seven bytes covers an aligned word wherever it stands, so only those words are looked up."""

    def __init__(self, strings: Iterable[bytes]) -> None:
        every = set(filter(None, strings))
        has_many = len(every) > MAX_SEARCHED_SINGLY
        self._indexed = {each for each in every if has_many and len(each) >= 2 * WORD_BYTES - 1}
        self._single = every - self._indexed
        self._places: defaultdict[int, set[tuple[int, int]]] = defaultdict(set)
        for string in self._indexed:
            # Tokens share their beginnings, so the last words tell more.
            for offset in range(len(string) - 2 * WORD_BYTES + 1, len(string) - WORD_BYTES + 1):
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
        words = memoryview(data)[: len(data) - len(data) % WORD_BYTES].cast("I")
        for index in compress(count(), map(self._places.__contains__, words)):
            for offset, length in self._places[words[index]]:
                start = index * WORD_BYTES - offset
                if 0 <= start <= len(data) - length and data[start : start + length] in self._indexed:
                    yield start, start + length
