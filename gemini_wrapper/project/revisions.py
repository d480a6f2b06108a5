"""The project at one revision: a commit, or the working tree."""

import contextlib
import io
import os
import re
from collections.abc import Iterable, Sequence

from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.git import git, names
from gemini_wrapper.project.reader import DocumentReader, decoded
from gemini_wrapper.project.reading import MAX_FILE_BYTES, SkippedError, read_bytes
from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.secrets import NO_SECRETS, KnownSecrets
from gemini_wrapper.project.selecting import Candidate, Selection, Selector, printable

_SOMETIMES_SECRET = re.compile(r"(?i)\.(npmrc|pem|envrc)$")
_HAS_VALUE = re.compile(r"""(?m)^(?![ \t]*(#|(export )?[A-Z][A-Z0-9_]*=(""|'')?[ \t]*$|$))""")


class Revision:
    """Paths are relative to cwd, and nothing above that is read."""

    def __init__(self, roots: Roots, commit: str | None, known: KnownSecrets = NO_SECRETS) -> None:
        self.roots, self.base, self.commit = roots, roots.cwd, commit
        self._selector = Selector(Selection((".",)), roots, self.base)
        self.reader = DocumentReader(known)

    def candidates(self) -> list[Candidate]:
        """The files of the working tree."""
        return list(self._selector.under(self.base))

    def blob_ids(self) -> dict[str, str]:
        """For each file of the commit that may be sent."""
        listed = (each.partition("\t") for each in names(git(self.base, "ls-tree", "-r", "-z", str(self.commit))))
        return {
            path: facts.split()[2]
            for facts, _, path in listed
            if facts.startswith("100") and path == printable(path)
            if not self._selector.reason_to_skip((self.base / path).as_posix(), named=False)
        }

    def is_harmless(self, path: str) -> bool:
        """Whether a file that is never sent can be read here, and plainly holds no secret."""
        with contextlib.suppress(SkippedError):
            data = self._blobs([path])[path] if self.commit else read_bytes(str(self.base / path))
            if isinstance(data, bytes) and path.endswith(".key") and data.startswith(b"PK\3\4"):  # Keynote.
                return True
            document = self.reader.masked([decoded(path, data)])[0]
            return not document.secrets and bool(_SOMETIMES_SECRET.search(path) or not _HAS_VALUE.search(document.text))
        return False

    def link_target(self, path: str) -> bytes | SkippedError:
        """In the working tree."""
        if reason := self._selector.reason_to_skip((self.base / path).as_posix(), named=False):
            return SkippedError(reason)
        file = self.base / path
        return os.fsencode(file.readlink()) if file.is_symlink() else self.contents([path])[path]

    def documents(self, paths: Iterable[str]) -> list[Document]:
        return self.reader.documents(paths, self.contents)

    def contents(self, paths: Sequence[str]) -> dict[str, bytes | SkippedError]:
        found: dict[str, bytes | SkippedError] = {}
        for path in paths:
            try:
                if reason := self._selector.reason_to_skip((self.base / path).as_posix(), named=False):
                    raise SkippedError(reason)
                if self.commit is None:
                    found[path] = read_bytes(str(self.base / path))
            except SkippedError as skip:
                found[path] = SkippedError("not_checked_out") if skip.reason == "deleted" else skip
        return found | self._blobs([path for path in paths if path not in found])

    def _blobs(self, paths: Sequence[str]) -> dict[str, bytes | SkippedError]:
        def ask(mode: str, wanted: Sequence[str]) -> io.BytesIO:
            request = b"".join(os.fsencode(f"{self.commit}:./{path}\n") for path in wanted)
            return io.BytesIO((git(self.base, "cat-file", mode, stdin=request) if wanted else None) or b"")

        found: dict[str, bytes | SkippedError] = dict.fromkeys(paths, SkippedError("unreadable"))
        asked = [path for path in paths if "\n" not in path]
        checked = ask("--batch-check=%(objectsize)", asked).readlines()
        if len(checked) != len(asked):  # In a partial clone, git gives up at the first object that it lacks.
            checked = [ask("--batch-check=%(objectsize)", [path]).readline() for path in asked]
        sizes = {path: int(line) for path, line in zip(asked, checked, strict=True) if line.strip().isdigit()}
        found |= {path: SkippedError("too_large") for path, size in sizes.items() if size > MAX_FILE_BYTES}
        small = [path for path, size in sizes.items() if size <= MAX_FILE_BYTES]
        stream = ask("--batch", small)
        for path in small:
            stream.readline()
            found[path] = stream.read(sizes[path] + 1)[:-1]
        return found
