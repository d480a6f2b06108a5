"""A private, masked copy of the project for an agent to work in, and what the agent did to it."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from gemini_wrapper.disk import make_private_folder
from gemini_wrapper.errors import StorageError
from gemini_wrapper.programs import is_agent_configuration
from gemini_wrapper.project.decoding import decode
from gemini_wrapper.project.reading import SkippedError, read_bytes
from gemini_wrapper.settings import cache_folder


class Workspace:
    def __init__(self, folder: Path, texts: Mapping[str, str]) -> None:
        self.folder, self._texts = folder, texts

    def edits(self) -> dict[str, str | None]:
        """The new text of each file that was changed or added, and None for one that is gone."""
        edits: dict[str, str | None] = dict.fromkeys(self._texts)
        for parent, _, names in os.walk(self.folder):
            for path in (Path(parent, name).relative_to(self.folder).as_posix() for name in names):
                edits.pop(path, None)
                with contextlib.suppress(SkippedError):
                    data = read_bytes(f"{self.folder}/{path}")
                    if path not in self._texts or data != self._texts[path].encode():
                        edits |= {path: text} if (text := decode(data).text) is not None else {}
        return edits


@contextlib.contextmanager
def workspace(kind: str, texts: Mapping[str, str], *, preferred: str | None = None) -> Iterator[Workspace]:
    """A few folders are used again and again, since a CLI remembers each one for ever and finds its sessions by it."""
    from filelock import FileLock, Timeout

    top = (cache_folder() / "workspaces").resolve()
    make_private_folder(top)
    for name in itertools.chain(filter(None, [preferred]), (f"workspace-{kind}-{n}" for n in itertools.count())):
        lock = FileLock(top / f"{name}.lock", mode=0o600, thread_local=False)
        with contextlib.suppress(Timeout):
            lock.acquire(timeout=0)
            break
    folder = top / name
    copied = {path: text for path, text in texts.items() if not is_agent_configuration(path)}
    try:
        _fill(folder, copied)
        yield Workspace(folder, copied)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()


def _fill(folder: Path, texts: Mapping[str, str]) -> None:
    try:
        if folder.exists():  # Left by a process that was killed.
            shutil.rmtree(folder)
        for parent in {folder, *((folder / path).parent for path in texts)}:
            make_private_folder(parent)
        for path, text in texts.items():
            (folder / path).write_bytes(text.encode())
    except OSError as error:
        raise StorageError(f"Cannot copy the project: {error}") from None
