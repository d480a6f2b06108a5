"""The project around a job: what it holds, read only as needed, and which of its paths may be written."""

import contextlib
import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gemini_wrapper.errors import InputError
from gemini_wrapper.hashing import digest
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.modules import Modules
from gemini_wrapper.project.reader import DocumentReader, Unmasked, decoded
from gemini_wrapper.project.reading import SkippedError, bytes_or_skip, is_office_file, read_bytes
from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.secrets import NO_SECRETS, KnownSecrets
from gemini_wrapper.project.selecting import Selection, Selector

# `git~1` is that folder's short name on Windows, which also ignores trailing dots and spaces.
_GIT_FOLDER = re.compile(r"(?i)(\.git|git~1)[. ]*")


@dataclass(frozen=True)
class Target:
    """A file that a job may stage."""

    path: str
    original: Document | None

    @property
    def base_hash(self) -> str | None:
        return self.original.content_hash if self.original else None


class Tree:
    """Paths are relative to cwd."""

    def __init__(self, roots: Roots, known: KnownSecrets = NO_SECRETS) -> None:
        self.reader = DocumentReader(known)
        self.roots, self.base = roots, roots.cwd
        self._selector = Selector(Selection((".",)), roots, self.base)
        self.candidates = list(self._selector.under(self.base)) if roots.root_of(self.base) else []
        self.paths = [each.path for each in self.candidates]
        self.sendable = {each.path: each.file for each in self.candidates if not each.skip}
        self.private = [each.path for each in self.candidates if each.skip == "geminiignore"]

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.paths)

    def document(self, path: str) -> Document | None:
        """Masked. None if there is no such file, or it may not be sent."""
        return next(iter(self.documents([path])), None)

    def documents(self, paths: Iterable[str]) -> list[Document]:
        """Those that exist and may be sent."""
        return self.reader.documents((path for path in paths if path in self.sendable), self._load)

    def _load(self, paths: Sequence[str]) -> dict[str, bytes | SkippedError]:
        return {path: bytes_or_skip(self.sendable[path]) for path in paths}

    def fingerprint(self) -> str:
        """Changes when any file does."""
        states = []
        for path in self.paths:
            with contextlib.suppress(OSError):
                status = (self.base / path).lstat()
                states.append(f"{path} {status.st_size} {status.st_mtime_ns}")
        return digest(*states)

    def targets(self, typed: Sequence[str]) -> list[Target]:
        """A secret of one is masked in all of them."""
        files = dict(enumerate(map(self._target, typed)))
        existing = {index: file for index, (_, file) in files.items() if file}
        originals = dict(zip(existing, self.reader.masked(list(existing.values())), strict=True))
        return [Target(path, originals.get(index)) for index, (path, _) in files.items()]

    def _target(self, typed: str) -> tuple[str, Unmasked | None]:
        file = writable(self.roots, self.roots.interpret(typed))
        path = posixpath.normpath(Path(os.path.relpath(file, self.base)).as_posix())
        try:
            if reason := self._selector.reason_to_skip(file.as_posix(), named=True):
                raise SkippedError(reason)
            if is_office_file(path):
                raise SkippedError("not plain text")
            if not os.path.lexists(file):
                return path, None
            original = decoded(path, read_bytes(str(file)))
            if original.document.is_extracted:
                raise SkippedError("not plain text")
        except SkippedError as skip:
            raise InputError(
                f"{typed} cannot be written, as it is not a file that may be read: {skip.reason}."
            ) from None
        return path, original


def writable(roots: Roots, file: Path) -> Path:
    """`file` must be a real path already."""
    root = roots.root_of(file)
    if root is None:
        raise InputError(f"{file} is outside the project, so nothing may be written there.")
    if any(_GIT_FOLDER.fullmatch(part) for part in file.parts) or not str(file).isprintable():
        raise InputError(f"{str(file)!r} is under .git or has an unprintable name, so nothing may be written there.")
    return file
