"""A result's files as a code host knows them: by their path from the repository's root, and their lines' hashes."""

import array
import contextlib
import os
import posixpath
from collections import Counter
from functools import cached_property
from pathlib import Path

from gemini_wrapper.project.git import git
from gemini_wrapper.project.reading import SkippedError, read_bytes, to_document
from gemini_wrapper.project.secrets import is_secret_file

_HASHED_UNITS = 100
_END_OF_FILE = b"\xff\xff"


class Repository:
    def __init__(self, base: Path, project: Path | None) -> None:
        """`base` is what the result's paths start from."""
        self._base, self._project = base, project
        self._lines: dict[str, list[str]] = {}
        self._windows: dict[str, list[tuple[bytes, int]]] = {}

    def path_from_root(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._prefix, path))

    def line(self, path: str, number: int) -> str:
        return "".join(self._lines_of(path)[number - 1 : number])

    def line_hash(self, path: str, number: int) -> str:
        """What GitHub's upload action computes, so that it finds nothing inconsistent.

        That is a hash of the 100 UTF-16 units from the line's start, less blanks, and how often it has occurred so far.
        """
        if path not in self._windows:
            self._windows[path] = _windows(self._lines_of(path))
        (window, occurrence), value = self._windows[path][number - 1], 0
        for unit in array.array("H", window.ljust(2 * _HASHED_UNITS, b"\0")):
            value = (value * 37 + unit) % 2**64
        return f"{value:x}:{occurrence}"

    @cached_property
    def _prefix(self) -> str:
        """Outside git, the project counts as the root."""
        if (printed := git(self._base, "rev-parse", "--show-prefix")) is not None:
            return os.fsdecode(printed).removesuffix("\n")
        is_inside = self._project and self._base.is_relative_to(self._project)
        return self._base.relative_to(self._project).as_posix() if self._project and is_inside else ""

    def _lines_of(self, path: str) -> list[str]:
        """Masked, since a hash of a few known characters and a password would help to guess it."""
        if path not in self._lines:
            self._lines[path] = []
            with contextlib.suppress(SkippedError):
                if not is_secret_file(path):
                    document = to_document(path, read_bytes(str(self._base / path)), named=False)
                    self._lines[path] = [] if document.is_extracted else document.masked().text.split("\n")
        return self._lines[path]


def _windows(lines: list[str]) -> list[tuple[bytes, int]]:
    units = [each.replace(" ", "").replace("\t", "").encode("utf-16-le", "surrogatepass") for each in lines]
    text, start, found = b"\n\0".join(units) + _END_OF_FILE, 0, []
    seen: Counter[bytes] = Counter()
    for line in units:
        seen[window := text[start : start + 2 * _HASHED_UNITS]] += 1
        found.append((window, seen[window]))
        start += len(line) + 2
    return found
