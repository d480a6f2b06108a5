"""The index on disk: entries by content, in one SQLite file for all projects. It can fail without stopping a job."""

import contextlib
import json
import marshal
import sqlite3
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from gemini_wrapper import __version__
from gemini_wrapper.disk import make_private_folder
from gemini_wrapper.hashing import digest
from gemini_wrapper.settings import cache_folder

T = TypeVar("T", bound=tuple[Any, ...])

LAYOUT = 1
"""Raise it when the same file would get another entry, so that the old ones are not used."""
MAX_BYTES = 1_000_000_000
KEPT_DAYS = 30
BUSY_SECONDS = 20

_TABLES = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, checksum INTEGER, data BLOB);
CREATE TABLE IF NOT EXISTS stamps (stamp TEXT PRIMARY KEY, key TEXT, day INTEGER) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS stamps_by_day ON stamps (day);
"""
_FAULTS = (sqlite3.Error, UnicodeDecodeError)
"""The second is raised when an error quotes a damaged schema."""
_AMONG = "stamp IN (SELECT value FROM json_each(?))"


def stamp_of(*facts: object) -> str:
    """A name for one state of a file, from facts that change when its entry would."""
    return digest(f"{__version__} {LAYOUT} {facts}")


class IndexStore(Generic[T]):
    def __init__(self, shape: Callable[..., T], file: Path | None = None, *, max_bytes: int = MAX_BYTES) -> None:
        """`shape` is a named tuple of plain values."""
        self._shape, self._file, self._max_bytes = shape, file or cache_folder() / "index.sqlite", max_bytes

    def get(self, stamps: Collection[str]) -> dict[str, T]:
        found: dict[str, T] = {}
        with self._opened() as database:
            wanted = json.dumps(list(stamps))
            query = f"SELECT stamp, key, day, checksum, data FROM stamps JOIN entries USING (key) WHERE {_AMONG}"
            today, is_stale = _today(), False
            for stamp, key, day, checksum, data in database.execute(query, [wanted]):
                if isinstance(data, bytes) and checksum == _checksum(key, data):  # SQLite checks no content.
                    found[stamp], is_stale = self._shape(*marshal.loads(data)), is_stale or day != today
            if is_stale:
                database.execute(f"UPDATE stamps SET day = ? WHERE {_AMONG}", [today, wanted])
        return found

    def put(self, entries: Mapping[str, T], aliases: Mapping[str, str]) -> None:
        """`entries` are by the stamp of their content, and `aliases` lead to those from other stamps."""
        if not (entries or aliases):
            return
        rows = [(key, _checksum(key, data := marshal.dumps(tuple(each))), data) for key, each in entries.items()]
        stamps = [(stamp, key, _today()) for stamp, key in (*aliases.items(), *zip(entries, entries, strict=True))]
        with self._opened() as database:
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            database.executemany("INSERT OR REPLACE INTO stamps VALUES (?, ?, ?)", stamps)
            self._prune(database)

    def _prune(self, database: sqlite3.Connection) -> None:
        """The entries that were used longest ago go first."""

        def number(query: str) -> int:
            return int(database.execute(query).fetchone()[0] or 0)

        def size() -> int:
            return (number("PRAGMA page_count") - number("PRAGMA freelist_count")) * number("PRAGMA page_size")

        while database.execute(
            "DELETE FROM stamps WHERE stamp IN (SELECT stamp FROM stamps WHERE day < ? ORDER BY day LIMIT ?)",
            (_today() + 1, 1 + number("SELECT count(*) FROM stamps") // 5)
            if size() > self._max_bytes
            else (_today() - KEPT_DAYS, -1),
        ).rowcount:
            database.execute("DELETE FROM entries WHERE key NOT IN (SELECT key FROM stamps)")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """A file that is damaged is removed, and one that is busy, full or read-only is done without."""
        try:
            database = self._connect()
        except (OSError, *_FAULTS) as error:
            self._remove_if_damaged(error)
            database = sqlite3.connect(":memory:")
            database.executescript(_TABLES)
        try:
            with contextlib.closing(database), database:
                yield database
        except _FAULTS as error:
            self._remove_if_damaged(error)

    def _connect(self) -> sqlite3.Connection:
        make_private_folder(self._file.parent)
        if not self._file.exists():  # Closing any other handle on it would drop this process's locks.
            self._file.touch(0o600)
        with contextlib.ExitStack() as on_failure:
            database = on_failure.enter_context(contextlib.closing(sqlite3.connect(self._file, BUSY_SECONDS)))
            database.executescript(_TABLES)
            on_failure.pop_all()
        return database

    def _remove_if_damaged(self, error: Exception) -> None:
        passing = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_IOERR")
        if isinstance(error, _FAULTS) and not getattr(error, "sqlite_errorname", "").startswith(passing):
            with contextlib.suppress(OSError):
                self._file.unlink()


def _checksum(key: object, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(str(key).encode()))


def _today() -> int:
    return int(time.time() // 86_400)
