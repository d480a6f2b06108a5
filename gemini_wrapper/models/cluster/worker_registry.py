"""Which workers are live: each keeps a key that runs out unless it is renewed."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from redis import RedisError

from gemini_wrapper.domain.base import Record
from gemini_wrapper.redis_client import open_redis, redis_failure
from gemini_wrapper.settings import APP, Settings

T = TypeVar("T")


class Presence(Record):
    concurrency: int
    resting: str | None = None
    """Why it takes no calls for now."""


class WorkerRegistry:
    def __init__(self, settings: Settings) -> None:
        self._url = settings.redis_url or ""
        self._client: Any = open_redis(self._url)
        self._index = f"{APP}:{settings.user_namespace}:workers"
        self._lease_ms = int(settings.lease_seconds * 1000)
        # Its own, so that a count does not wait behind a job's work, nor a renewal land after a leave.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="workers")
        self._look: asyncio.Task[list[Presence]] | None = None

    async def announce(self, name: str, presence: Presence) -> None:
        def announce() -> None:
            together = self._client.pipeline()
            together.set(self._key(name), presence.model_dump_json(), px=self._lease_ms)
            together.sadd(self._index, name).pexpire(self._index, max(self._lease_ms, 3_600_000)).execute()

        await self._run(announce)

    async def leave(self, name: str) -> None:
        await self._run(lambda: self._client.delete(self._key(name)))

    async def present(self) -> list[Presence]:
        def present() -> list[Presence]:
            names = [each.decode() for each in self._client.smembers(self._index)]
            stored = self._client.mget(list(map(self._key, names))) if names else ()
            if gone := [name for name, each in zip(names, stored, strict=True) if each is None]:
                self._client.srem(self._index, *gone)
            return [Presence.model_validate_json(each) for each in stored if each]

        # Those who ask at the same time share one look.
        if not self._look or self._look.done():
            self._look = asyncio.create_task(self._run(present))
        return await asyncio.shield(self._look)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._client.close()

    def _key(self, name: str) -> str:
        return f"{self._index}:{name}"

    async def _run(self, action: Callable[[], T]) -> T:
        try:
            return await asyncio.wrap_future(self._thread.submit(action))
        except RedisError as error:
            raise redis_failure(self._url, error) from None
