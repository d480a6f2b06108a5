"""The answer cache on disk, bounded in size and age. It can fail without stopping a job."""

import contextlib
import os
import time
from pathlib import Path

from gemini_wrapper.disk import write_atomically

CACHE_BYTES = 200_000_000
CACHE_SECONDS = 30 * 86_400
PRUNE_EVERY_SECONDS = 3_600


class AnswerCache:
    def __init__(self, folder: Path, *, most_bytes: int = CACHE_BYTES) -> None:
        self._folder, self._most_bytes = folder, most_bytes
        self._added_bytes = 0

    def get(self, key: str) -> bytes | None:
        with contextlib.suppress(OSError):
            if _age(self._folder / key) < CACHE_SECONDS:
                return (self._folder / key).read_bytes()
        return None

    def put(self, key: str, data: bytes) -> None:
        with contextlib.suppress(OSError):
            write_atomically(self._folder / key, data)
            self._added_bytes += len(data)
            stamp = self._folder / ".pruned"
            if not stamp.exists() or _age(stamp) > PRUNE_EVERY_SECONDS or self._added_bytes > self._most_bytes // 10:
                write_atomically(stamp, b"")
                self._prune()

    def remove(self, key: str) -> None:
        (self._folder / key).unlink(missing_ok=True)

    def _prune(self) -> None:
        self._added_bytes = total = 0
        for entry in sorted(os.scandir(self._folder), key=_age):
            total += entry.stat().st_size
            if total > self._most_bytes or _age(entry) > CACHE_SECONDS:
                self.remove(entry.name)


def _age(file: Path | os.DirEntry[str]) -> float:
    return time.time() - file.stat().st_mtime
