"""The project around a job: what it holds, read only as needed, and which of its paths may be written."""

import contextlib
import os
import posixpath
import re
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gemini_wrapper.context.documents import Document, secrets_of
from gemini_wrapper.context.graph import Modules
from gemini_wrapper.context.reading import SkippedError, is_office_file, read_bytes, to_document
from gemini_wrapper.context.roots import Roots
from gemini_wrapper.context.secrets import NO_SECRETS, KnownSecrets, Secret
from gemini_wrapper.context.selecting import Selection, Selector
from gemini_wrapper.errors import InputError
from gemini_wrapper.hashing import digest
from gemini_wrapper.results import Staged

# `git~1` is that folder's short name on Windows, which also ignores trailing dots and spaces.
_GIT_FOLDER = re.compile(r"(?i)(\.git|git~1)[. ]*")


@dataclass(frozen=True)
class Target:
    """A file that a job may stage."""

    path: str
    original: Document | None
    base_hash: str | None

    def staged(self, text: str | None, problems: list[str] | None = None) -> Staged:
        original = self.original.text if self.original else None
        return Staged(text=text, original=original, base_hash=self.base_hash, problems=problems or [])


class Tree:
    """Paths are relative to cwd."""

    def __init__(self, roots: Roots, known: KnownSecrets = NO_SECRETS) -> None:
        """The `known` secrets, and those of each file read here, are masked in every file read after."""
        self.known = known
        self._learning = threading.Lock()
        self.roots, self.base = roots, roots.cwd
        self._selector = Selector(Selection((".",)), roots, self.base)
        candidates = list(self._selector.under(self.base)) if roots.root_of(self.base) else []
        self.paths = [candidate.path for candidate in candidates]
        self.sendable = {candidate.path: candidate.file for candidate in candidates if not candidate.skip}
        self.private = [candidate.path for candidate in candidates if candidate.skip == "geminiignore"]
        self._documents: dict[str, Document | None] = {}

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.paths)

    def document(self, path: str) -> Document | None:
        """Masked. None if there is no such file, or it may not be sent."""
        if path not in self._documents and path in self.sendable:
            try:
                document = to_document(path, read_bytes(self.sendable[path]), named=False).masked()
                self.learn(document.secrets)
                self._documents[path] = document.without(self.known)
            except SkippedError:
                self._documents[path] = None
        return self._documents.get(path)

    def documents(self, paths: Iterable[str]) -> list[Document]:
        """Those that exist and may be sent."""
        return list(filter(None, map(self.document, paths)))

    def learn(self, secrets: Iterable[Secret]) -> None:
        with self._learning:
            self.known = self.known.and_also(secrets)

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
        targets = list(map(self._target, typed))
        self.learn(secrets_of(each.original for each in targets))
        return [replace(each, original=each.original and each.original.without(self.known)) for each in targets]

    def _target(self, typed: str) -> Target:
        file = writable(self.roots, self.roots.interpret(typed))
        path = posixpath.normpath(Path(os.path.relpath(file, self.base)).as_posix())
        try:
            if reason := self._selector.reason_to_skip(file.as_posix(), named=True):
                raise SkippedError(reason)
            if is_office_file(path):
                raise SkippedError("not plain text")
            if not os.path.lexists(file):
                return Target(path, None, None)
            data = read_bytes(str(file))
            document = to_document(path, data, named=False)
            if document.is_extracted:
                raise SkippedError("not plain text")
        except SkippedError as skip:
            raise InputError(
                f"{typed} cannot be written, as it is not a file that may be read: {skip.reason}."
            ) from None
        return Target(path, document.masked(), digest(data))


def writable(roots: Roots, file: Path) -> Path:
    """`file` must be a real path already."""
    root = roots.root_of(file)
    if root is None:
        raise InputError(f"{file} is outside the project, so nothing may be written there.")
    if any(_GIT_FOLDER.fullmatch(part) for part in file.parts) or not str(file).isprintable():
        raise InputError(f"{str(file)!r} is under .git or has an unprintable name, so nothing may be written there.")
    return file
