"""Sessions in the user's own folders, where a cloned repository cannot plant them nor `git clean` delete them."""

import contextlib
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gemini_wrapper.disk import make_private_folder, write_atomically
from gemini_wrapper.errors import StorageError
from gemini_wrapper.sessions.answer_cache import AnswerCache

if TYPE_CHECKING:
    from filelock import BaseFileLock


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Cannot use the session files: {error}. What was saved before is intact.") from None


class FileLease:
    def __init__(self, folder: Path, lock: "BaseFileLock", cache: AnswerCache) -> None:
        self._folder, self._lock, self._cache = folder, lock, cache

    @_explained()
    def write(self, part: str, data: bytes) -> None:
        write_atomically(self._folder / f"{part}.json", data)

    @_explained()
    def cache(self, key: str, data: bytes) -> None:
        write_atomically(self._folder / "cached" / key, b"")
        self._cache.put(key, data)

    @_explained()
    def pin(self, pinned: bool) -> None:
        write_atomically(self._folder / "pinned", b"") if pinned else (self._folder / "pinned").unlink(missing_ok=True)

    def renew(self) -> bool:
        return not (self._folder / "stop").exists()

    def release(self) -> None:
        self._lock.release()


class FileStore:
    def __init__(self, sessions: Path, cache: AnswerCache, *, retention_days: float) -> None:
        self._sessions, self._cache, self._retention_days = sessions, cache, retention_days

    def ids(self) -> list[str]:
        return [folder.name for folder in self._sessions.glob("*")]

    @_explained()
    def read(self, session_id: str, part: str) -> bytes | None:
        with contextlib.suppress(FileNotFoundError):
            return (self._sessions / session_id / f"{part}.json").read_bytes()
        return None

    def read_each(self, session_ids: Sequence[str], part: str) -> list[bytes | None]:
        return [self.read(each, part) for each in session_ids]

    @_explained()
    def acquire(self, session_id: str) -> FileLease | None:
        folder = self._sessions / session_id
        make_private_folder(folder)
        lock = self._lock(session_id, patience=0.1)
        if lock is None:
            return None
        (folder / "stop").unlink(missing_ok=True)
        return FileLease(folder, lock, self._cache)

    @_explained()
    def is_owned(self, session_id: str) -> bool:
        lock = self._lock(session_id, patience=0.005)
        if lock:
            lock.release()
        return lock is None

    @_explained()
    def request_stop(self, session_id: str) -> None:
        write_atomically(self._sessions / session_id / "stop", b"")

    @_explained()
    def delete(self, session_id: str, *, with_cached: bool) -> None:
        for marker in (self._sessions / session_id).glob("cached/*") if with_cached else ():
            self._cache.remove(marker.name)
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self._sessions / session_id)

    def expired(self) -> list[str]:
        oldest, found = time.time() - self._retention_days * 86_400, []
        for folder in self._sessions.glob("*"):
            with contextlib.suppress(OSError):
                if (folder / "session.json").stat().st_mtime < oldest and not (folder / "pinned").exists():
                    found.append(folder.name)
        return found

    def close(self) -> None:
        """Nothing is kept open."""

    def cached(self, key: str) -> bytes | None:
        return self._cache.get(key)

    def _lock(self, session_id: str, *, patience: float) -> "BaseFileLock | None":
        """Waits a moment, since `is_owned` in another process holds the lock for an instant."""
        from filelock import FileLock, Timeout

        lock = FileLock(self._sessions / session_id / "lock", mode=0o600, thread_local=False)
        try:
            lock.acquire(timeout=patience, poll_interval=0.002)
        except Timeout:
            return None
        return lock
