"""The terms of all chunks as arrays, and BM25 over them. Statistics are of these files alone."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gemini_wrapper.index.entries import Entry

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

SATURATION = 1.5
LENGTH_EFFECT = 0.75
_SIEVE_BITS = 20
_BLOCK_FILES = 500


class Matches(NamedTuple):
    """One item for each chunk and term that it holds."""

    chunks: Integers
    terms: Integers
    """Positions in the sorted terms that were asked for."""
    counts: Floats


class Postings:
    """Chunks are numbered through all files, in the order of the entries."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        table = np.frombuffer(b"".join(each.chunks for each in entries), np.uint32).reshape(-1, 3).astype(np.intp)
        per_file = np.array([len(each.chunks) // 12 for each in entries], np.intp)
        self.last_lines, characters, widths = table.T
        self.files = np.repeat(np.arange(len(entries)), per_file)
        self.first_chunks = np.concatenate([[0], np.cumsum(per_file)])
        """For each file, and one more."""
        self.file_tokens = np.array([each.tokens for each in entries], np.float64)
        self.tokens = characters * (self.file_tokens / self._by_file(characters))[self.files]
        self._ends = np.cumsum(widths)
        self._terms = [each.terms for each in entries]
        self._counts = np.frombuffer(b"".join(each.counts for each in entries), np.uint8)

    def lines(self, chunk: int) -> tuple[int, int]:
        is_first = chunk == self.first_chunks[self.files[chunk]]
        return 1 if is_first else int(self.last_lines[chunk - 1]) + 1, int(self.last_lines[chunk])

    def chunks_at(self, file: int, first: int, last: int) -> slice:
        """Those that hold any of these lines."""
        start, end = self.first_chunks[file : file + 2]
        low, high = np.searchsorted(self.last_lines[start : end - 1], (first, last))
        return slice(start + low, start + high + 1)

    def files_with(self, terms: Collection[int], *, every: bool) -> list[int]:
        found = self._matches(sorted(terms))
        pairs = np.unique(self.files[found.chunks] * len(terms) + found.terms)
        files, counts = np.unique(pairs // max(1, len(terms)), return_counts=True)
        return list(map(int, files[counts == len(terms)] if every else files))

    def scores(self, query: Mapping[int, float]) -> tuple[Floats, Floats]:
        """Of every chunk, and of every file. `query` has each term's weight."""
        terms = sorted(query)
        found, weights = self._matches(terms), np.array([query[each] for each in terms])
        pairs, inverse = np.unique(self.files[found.chunks] * len(terms) + found.terms, return_inverse=True)
        files, numbers = np.divmod(pairs, max(1, len(terms)))
        in_files = Matches(files, numbers, np.bincount(inverse, found.counts).astype(np.float64))
        return _bm25(found, weights, self.tokens), _bm25(in_files, weights, self.file_tokens)

    def best_by_file(self, scores: Floats) -> Floats:
        return np.maximum.reduceat(scores, self.first_chunks[:-1])

    def _by_file(self, values: Integers) -> Floats:
        return np.bincount(self.files, values, len(self.file_tokens)).astype(np.float64)

    def _matches(self, terms: Sequence[int]) -> Matches:
        wanted, low_bits = np.array(terms, np.uint32), (1 << _SIEVE_BITS) - 1
        sieve = np.zeros(low_bits + 1, np.bool_)
        sieve[wanted & low_bits] = True
        blocks, offset = [], 0
        for start in range(0, len(self._terms) + 1, _BLOCK_FILES):  # All at once would double the memory.
            block = np.frombuffer(b"".join(self._terms[start : start + _BLOCK_FILES]), np.uint32)
            near = np.flatnonzero(sieve[block & low_bits])
            hits = near[np.isin(block[near], wanted)]
            blocks.append((hits + offset, block[hits]))
            offset += len(block)
        places, found = map(np.concatenate, zip(*blocks, strict=True))
        return Matches(
            np.searchsorted(self._ends, places, "right"),
            np.searchsorted(wanted, found),
            self._counts[places].astype(np.float64),
        )


def _bm25(found: Matches, weights: Floats, lengths: Floats) -> Floats:
    holders = np.bincount(found.terms, minlength=len(weights))
    rarity = weights * np.log1p((len(lengths) - holders + 0.5) / (holders + 0.5))
    damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * lengths[found.chunks] / lengths.mean())
    gains = rarity[found.terms] * found.counts / (found.counts + damping)
    return np.bincount(found.chunks, gains, len(lengths)).astype(np.float64)
