"""The project at one revision: a commit, or the working tree."""

import contextlib
import io
import os
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from gemini_wrapper.context.documents import Document, secrets_of
from gemini_wrapper.context.git import git, names
from gemini_wrapper.context.listing import list_files
from gemini_wrapper.context.reading import MAX_FILE_BYTES, SkippedError, read_bytes, to_document
from gemini_wrapper.context.roots import Roots
from gemini_wrapper.context.secrets import NO_SECRETS
from gemini_wrapper.context.selecting import Selection, Selector, printable
from gemini_wrapper.context.surroundings import Surroundings
from gemini_wrapper.syntax.languages import is_code


class Revision(Surroundings):
    """Paths are relative to cwd, and nothing above that is read."""

    def __init__(self, roots: Roots, commit: str | None) -> None:
        self.base, self.commit = roots.cwd, commit
        self._selector = Selector(Selection((".",)), roots, self.base)
        self.known = NO_SECRETS
        """Of the change under review, to be masked in every other file too."""
        self._documents: dict[str, Document] = {}

    @cached_property
    def paths(self) -> Collection[str]:  # type: ignore[override]
        if self.commit is None:
            return list_files(self.base, self.base)
        return names(git(self.base, "ls-tree", "-r", "-z", "--name-only", self.commit))

    def has(self, path: str) -> bool:
        return path in self.paths if self.commit else os.path.lexists(self.base / path)

    def documents(self, paths: Iterable[str]) -> list[Document]:
        wanted = list(paths)
        for path, data in self.contents([path for path in wanted if path not in self._documents]).items():
            with contextlib.suppress(SkippedError):
                self._documents[path] = self.document_of(path, data).masked()
        documents = [self._documents[path] for path in wanted if path in self._documents]
        known = self.known.and_also(secrets_of(documents))
        return [each.without(known) for each in documents]

    def mentioning(self, words: Collection[str]) -> list[str]:
        where = [self.commit] if self.commit else ["--untracked"]
        options = (
            "grep",
            "-z",
            "-l",
            "-I",
            "-w",
            "-F",
            "--no-textconv",
            "--no-full-name",
            "--no-recurse-submodules",
            "-f",
            "-",
        )
        found = git(self.base, *options, *where, stdin=os.fsencode("\n".join(words))) if words else None
        return [path for each in names(found) if is_code(path := each.removeprefix(f"{self.commit}:"))]

    def contents(self, paths: Sequence[str]) -> dict[str, bytes | SkippedError]:
        found: dict[str, bytes | SkippedError] = {}
        for path in paths:
            try:
                if reason := self._selector.reason_to_skip((self.base / path).as_posix(), named=False):
                    raise SkippedError(reason)
                if self.commit is None:
                    found[path] = read_bytes(str(self.base / path))
            except SkippedError as skip:
                found[path] = skip
        return found | self._blobs([path for path in paths if path not in found])

    def document_of(self, path: str, data: bytes | SkippedError) -> Document:
        """Unmasked."""
        if isinstance(data, SkippedError):
            raise data
        return to_document(printable(path), data, named=False)

    def _blobs(self, paths: Sequence[str]) -> dict[str, bytes | SkippedError]:
        def ask(mode: str, wanted: Sequence[str]) -> io.BytesIO:
            request = b"".join(os.fsencode(f"{self.commit}:./{path}\n") for path in wanted)
            return io.BytesIO((git(self.base, "cat-file", mode, stdin=request) if wanted else None) or b"")

        found: dict[str, bytes | SkippedError] = dict.fromkeys(paths, SkippedError("unreadable"))
        asked = [path for path in paths if "\n" not in path]
        sizes = {
            path: int(line)
            for path, line in zip(asked, ask("--batch-check=%(objectsize)", asked), strict=False)
            if line.strip().isdigit()
        }
        found |= {path: SkippedError("too_large") for path, size in sizes.items() if size > MAX_FILE_BYTES}
        small = [path for path, size in sizes.items() if size <= MAX_FILE_BYTES]
        stream = ask("--batch", small)
        for path in small:
            stream.readline()
            found[path] = stream.read(sizes[path] + 1)[:-1]
        return found
