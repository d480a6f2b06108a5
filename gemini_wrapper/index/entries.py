"""What the index keeps of one file, and how the file is divided into chunks."""

import json
import math
from array import array
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gemini_wrapper.index.terms import Vocabulary
from gemini_wrapper.syntax.modules import Import
from gemini_wrapper.syntax.outline import Definition, Outline, outline
from gemini_wrapper.syntax.uses import code_only

CHUNK_LINES = 60
CHUNK_CHARACTERS = 5_000
FEWEST_CHUNK_LINES = 4


class Entry(NamedTuple):
    """It depends on the file's content and name alone. The arrays are of unsigned integers."""

    key: str = ""
    tokens: int = 0
    skip: str = ""
    """Why the file cannot be sent, if so."""
    secrets: int = 0
    spreads: bool = False
    """Whether one of its secrets is to be masked in other files too."""
    is_attached: bool = False
    """Whether it is an image or a scan, which has no text to search."""
    names: str = ""
    """Of its definitions, without their classes, separated by spaces."""
    structure: str = "[[],[],[]]"
    chunks: bytes = b""
    """For each chunk: its last line, its characters, and how many of `terms` are its own."""
    terms: bytes = b""
    counts: bytes = b""
    """One byte for each term."""

    def chunk_ends(self) -> Sequence[int]:
        return array("I", self.chunks)[::3]

    def outline(self) -> Outline:
        """Signatures are text, so only a class has one: the names in it, among which are its bases."""
        definitions, exports, imports = json.loads(self.structure)
        return Outline(
            tuple(map(Definition._make, definitions)),
            tuple(exports),
            tuple(Import(module, tuple(names), tuple(map(tuple, bound))) for module, names, bound in imports),
        )


def make_entries(files: Sequence[tuple[str, str | None, str | None]]) -> list[Entry]:
    """Each file is its masked text, its language, and its code if that is not all of the text."""
    vocabulary = Vocabulary()
    return [_entry(text, language, outline(code or text, language), vocabulary) for text, language, code in files]


def _entry(text: str, language: str | None, found: Outline, vocabulary: Vocabulary) -> Entry:
    lines = text.removesuffix("\n").split("\n")
    chunks, terms, counts = array("I"), array("I"), bytearray()
    for start, end in pairwise(chunk_boundaries(lines, found.definitions)):
        own = vocabulary.count(chunk := "\n".join(lines[start:end]))
        chunks.extend((end, len(chunk) + 1, len(own)))
        terms.extend(own)
        counts.extend(own.values() if max(own.values(), default=0) < 256 else (min(n, 255) for n in own.values()))
    bare = [
        each._replace(signature=code_only(each.signature, language) if each.holds_members else "")
        for each in found.definitions
    ]
    return Entry(
        names=" ".join(dict.fromkeys(each.short_name for each in found.definitions)),
        structure=json.dumps([bare, found.exports, found.imports], separators=(",", ":")),
        chunks=chunks.tobytes(),
        terms=terms.tobytes(),
        counts=bytes(counts),
    )


def chunk_boundaries(lines: Sequence[str], definitions: Sequence[Definition]) -> list[int]:
    """How many lines stand before each chunk, and the total. A definition starts one, and a long one several."""
    cuts, reached = [0], 0
    for each in definitions:
        if not each.is_variable or (not each.member and each.last_line - each.first_line >= FEWEST_CHUNK_LINES):
            start = each.first_line - 1
            while start > reached and lines[start - 1].strip():  # Its comment and decorators.
                start -= 1
            if start - cuts[-1] >= FEWEST_CHUNK_LINES:
                cuts.append(start)
        reached = each.first_line if each.holds_members else each.last_line
    boundaries = [0]
    for start, end in pairwise([*cuts, len(lines)]):
        size = max((end - start) / CHUNK_LINES, sum(map(len, lines[start:end])) / CHUNK_CHARACTERS)
        parts = min(math.ceil(size), end - start)
        boundaries += (start + (end - start) * part // parts for part in range(1, parts + 1))
    return boundaries
