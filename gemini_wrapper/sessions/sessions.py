"""Typed, non-blocking access to a store."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from gemini_wrapper.domain.base import Record
from gemini_wrapper.domain.reply import Failure
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.errors import InputError, SettingsError
from gemini_wrapper.hashing import digest
from gemini_wrapper.sessions.answer_cache import AnswerCache
from gemini_wrapper.sessions.files import FileStore
from gemini_wrapper.sessions.records import (
    SESSION_ID,
    DamagedError,
    NewerFormatError,
    Session,
    decode,
    encode,
    result_part,
)
from gemini_wrapper.sessions.store import Lease, Store
from gemini_wrapper.settings import Settings, cache_folder, state_folder, variable

T = TypeVar("T")
M = TypeVar("M", bound=Record)

READ_AT_ONCE = 20
INTERRUPTED = Failure(code="interrupted", message="The job was interrupted. Its finished calls are kept.")


def open_store(project: Path | None, settings: Settings) -> Store:
    name = digest(str(project))[:16]
    if settings.store == "redis":
        if not settings.redis_url:
            raise SettingsError(f"{variable('store')} is redis, but REDIS_URL is not set.")
        from gemini_wrapper.sessions.redis_store import RedisStore

        return RedisStore(settings, name)
    cache = AnswerCache(cache_folder() / "answers")
    return FileStore(state_folder() / "sessions" / name, cache, retention_days=settings.retention_days)


class Sessions:
    def __init__(self, store: Store, *, may_be_in_redis: bool = False) -> None:
        self.store, self._may_be_in_redis = store, may_be_in_redis
        # One thread: writes land in the order they were made, even when their caller is cancelled.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="sessions")
        # Another for looking at sessions, which must not wait for a large write.
        self._looking = ThreadPoolExecutor(1, thread_name_prefix="looking")

    async def run(self, action: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(action, *arguments)))

    @contextlib.asynccontextmanager
    async def leased(self, session_id: str) -> AsyncIterator[Lease | None]:
        """None while another holds the lease."""
        lease = await self.run(self.store.acquire, session_id)
        try:
            yield lease
        finally:
            if lease:
                await self.run(lease.release)

    async def get(self, session_id: str) -> Session:
        session = await self._look(lambda: self._session(session_id, self.store.read(session_id, "session")))
        if session is None:
            elsewhere = f" If it was kept at REDIS_URL, set {variable('store')}=redis." * self._may_be_in_redis
            raise InputError(
                f"There is no session {session_id} in this project. A session belongs to the folder that it was "
                f"started from, and gemini_status lists the recent ones.{elsewhere}"
            )
        return session

    async def require(self, session_id: str) -> None:
        """That it exists, damaged or not. One of a newer format is not ours to touch."""
        with contextlib.suppress(DamagedError):
            await self.get(session_id)

    async def recent(self, most: int | None, *, backend: str | None = None) -> list[Session]:
        def newest() -> list[Session]:
            found: list[Session] = []
            for session_id, stored in self._newest_first():
                # One damaged session must not hide the others.
                with contextlib.suppress(DamagedError, NewerFormatError):
                    session = self._session(session_id, stored)
                    if session and backend in (None, session.usage and session.usage.backend):
                        found.append(session)
                if len(found) == most:
                    break
            return sorted(found, key=lambda session: session.updated, reverse=True)

        return await self._look(newest)

    async def read(self, session_id: str, part: str, shape: type[M]) -> M | None:
        return await self.run(self._read, session_id, part, shape)

    async def result(self, session: Session) -> StoredResult:
        """That of its latest turn, which is empty if no turn has ended."""
        if session.turn is None:
            return StoredResult()
        return (
            await asyncio.to_thread(self._read, session.id, result_part(session.turn), StoredResult) or StoredResult()
        )

    async def write(self, lease: Lease, part: str, value: Any) -> None:
        await self.run(lambda: lease.write(part, encode(value)))

    async def entry(self, session_id: str, part: str) -> Any:
        """A part that can be made again, and so counts as absent when it is damaged."""
        stored = await self.run(self.store.read, session_id, part)
        with contextlib.suppress(DamagedError):
            return stored and decode(stored, f"Session {session_id}")
        return None

    async def cached(self, key: str) -> Any:
        stored = await self.run(self.store.cached, key)
        with contextlib.suppress(DamagedError, NewerFormatError):
            return stored and decode(stored, "The cache")
        return None

    async def cache(self, lease: Lease, key: str, value: Any) -> None:
        await self.run(lambda: lease.cache(key, encode(value)))

    def close(self) -> None:
        self._thread.shutdown()
        self._looking.shutdown()
        self.store.close()

    async def _look(self, action: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._looking.submit(action, *arguments))

    def _newest_first(self) -> Iterator[tuple[str, bytes | None]]:
        ids = sorted(filter(SESSION_ID.fullmatch, self.store.ids()), reverse=True)
        for start in range(0, len(ids), READ_AT_ONCE):
            batch = ids[start : start + READ_AT_ONCE]
            yield from zip(batch, self.store.read_each(batch, "session"), strict=True)

    def _session(self, session_id: str, stored: bytes | None) -> Session | None:
        session = _decoded(session_id, stored, Session)
        if session and session.status == "running" and not self.store.is_owned(session_id):
            # The owner may have finished between the two looks.
            session = self._read(session_id, "session", Session)
            if session and session.status == "running":
                return session.model_copy(update={"status": "partial", "error": INTERRUPTED})
        return session

    def _read(self, session_id: str, part: str, shape: type[M]) -> M | None:
        return _decoded(session_id, self.store.read(session_id, part), shape)


def _decoded(session_id: str, stored: bytes | None, shape: type[M]) -> M | None:
    try:
        return None if stored is None else shape.model_validate(decode(stored, f"Session {session_id}"))
    except ValidationError as error:
        raise DamagedError(f"Session {session_id} is damaged: {error.errors()[0]['msg']}.") from None
