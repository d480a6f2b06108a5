"""From text to search terms. A term is a hash, so the index holds none of the text."""

import re
import zlib
from collections import Counter
from itertools import chain, pairwise

from Stemmer import Stemmer

LONGEST_WORD = 80

_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256))
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Scripts from U+0E00 up may not space their words, so there each pair of characters is a term.
_FOREIGN = re.compile(r"([A-Za-z0-9_]+(?![^\W\u0e00-\U0010ffff]))|([^\W\u0e00-\U0010ffff]+)|(\w)")


class Vocabulary(dict[bytes, tuple[int, ...]]):
    """The terms of each word: the stems of its parts and, last, the whole of it. Not for two threads."""

    def __init__(self) -> None:
        self._stem = Stemmer("english", 0).stemWord

    def count(self, text: str) -> Counter[int]:
        return Counter(chain.from_iterable(map(self.__getitem__, words_of(text))))

    def terms(self, text: str) -> set[int]:
        return set(chain.from_iterable(map(self.__getitem__, words_of(text))))

    def __missing__(self, word: bytes) -> tuple[int, ...]:
        if not word.isascii():
            terms = self._foreign(word.decode(errors="replace"))
        elif word.isalpha() and word[1:].islower():  # Most words have one part.
            terms = (zlib.crc32(self._stem(word.lower())),)
        elif len(word) > LONGEST_WORD:
            terms = (zlib.crc32(word.lower()),)
        else:
            parts = [self._stem(part.lower()).encode() for part in _PARTS.findall(word.decode())]
            terms = tuple(map(zlib.crc32, parts if len(parts) == 1 else [*parts, word.lower()]))
        self[word] = terms
        return terms

    def _foreign(self, text: str) -> tuple[int, ...]:
        runs = _FOREIGN.findall(text)
        pairs = [left[2] + right[2] for left, right in pairwise(runs) if left[2] and right[2]]
        words = [word.lower() for _, word, _ in runs if word]
        own = (zlib.crc32(each.encode()) for each in (*words, *pairs))
        return (*own, *(term for name, _, _ in runs if name for term in self[name.encode()]))


def words_of(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_SEPARATORS).split()
