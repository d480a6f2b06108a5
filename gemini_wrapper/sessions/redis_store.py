"""Sessions in Redis, for every process and host that shares it."""

import contextlib
import math
import secrets
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import redis
from redis.client import Pipeline

from gemini_wrapper.errors import StorageError
from gemini_wrapper.redis_client import open_redis, redis_failure
from gemini_wrapper.sessions.answer_cache import CACHE_SECONDS
from gemini_wrapper.settings import APP, Settings

T = TypeVar("T")

_PINNED = "pinned"


class RedisStore:
    """A session is one hash of its parts, beside a key for its lease and one for a request to stop."""

    def __init__(self, settings: Settings, project: str, client: redis.Redis | None = None) -> None:
        self._url = settings.redis_url or ""
        self.lease_ms = int(settings.lease_seconds * 1000)
        self.retention_seconds = max(1, int(settings.retention_days * 86_400))
        self._cache_prefix = f"{APP}:{settings.user_namespace}:cache"
        self._prefix = f"{APP}:{settings.user_namespace}:{project}"
        self.leases = 0
        self.client: Any = client or open_redis(self._url)

    def ids(self) -> list[str]:
        def unexpired() -> list[bytes]:
            batch = self.client.pipeline(transaction=False).zremrangebyscore(self.index, "-inf", time.time())
            found: list[bytes] = batch.zrange(self.index, 0, -1).execute()[-1]
            return found

        return [each.decode() for each in self.attempt(unexpired)]

    def read(self, session_id: str, part: str) -> bytes | None:
        data: bytes | None = self.attempt(lambda: self.client.hget(self.key(session_id), part))
        return data

    def read_each(self, session_ids: Sequence[str], part: str) -> list[bytes | None]:
        def in_one_trip() -> list[bytes | None]:
            batch = self.client.pipeline(transaction=False)
            for session_id in session_ids:
                batch.hget(self.key(session_id), part)
            return list(batch.execute())

        return self.attempt(in_one_trip)

    def acquire(self, session_id: str) -> "RedisLease | None":
        token, key = secrets.token_hex().encode(), self.key(session_id, "lease")
        # The second look covers a first attempt that got through just as the connection broke.
        if not self.attempt(
            lambda: self.client.set(key, token, nx=True, px=self.lease_ms) or self.client.get(key) == token
        ):
            return None
        self.attempt(lambda: self.client.delete(self.key(session_id, "stop")))
        self.leases += 1
        return RedisLease(self, session_id, token)

    def is_owned(self, session_id: str) -> bool:
        return bool(self.attempt(lambda: self.client.exists(self.key(session_id, "lease"))))

    def request_stop(self, session_id: str) -> None:
        self.attempt(lambda: self.client.set(self.key(session_id, "stop"), b"", px=self.lease_ms))

    def delete(self, session_id: str, *, with_cached: bool) -> None:
        def delete() -> None:
            parts = [name.decode() for name in self.client.hkeys(self.key(session_id))] if with_cached else []
            cached = [self.cache_key(part.removeprefix("cached/")) for part in parts if part.startswith("cached/")]
            self.client.pipeline().delete(self.key(session_id), *cached).zrem(self.index, session_id).execute()

        self.attempt(delete)

    def expired(self) -> list[str]:
        return []  # Its keys expire by themselves.

    def cached(self, key: str) -> bytes | None:
        data: bytes | None = self.attempt(lambda: self.client.get(self.cache_key(key)))
        return data

    def close(self) -> None:
        self.client.close()

    @property
    def index(self) -> str:
        return f"{self._prefix}:sessions"

    def key(self, session_id: str, kind: str = "parts") -> str:
        return f"{self._prefix}:{session_id}:{kind}"

    def cache_key(self, key: str) -> str:
        return f"{self._cache_prefix}:{key}"

    def attempt(self, action: Callable[[], T]) -> T:
        """While a job runs, an outage is waited out for as long as its lease can last. Otherwise it is told at once."""
        deadline = time.monotonic() + (self.lease_ms / 1000 if self.leases else 0)
        while True:
            try:
                return action()
            except redis.RedisError as error:
                may_pass = isinstance(error, redis.ConnectionError | redis.TimeoutError) and not isinstance(
                    error, redis.AuthenticationError
                )
                if not may_pass or time.monotonic() >= deadline:
                    raise redis_failure(self._url, error) from None
                time.sleep(0.1)


class RedisLease:
    def __init__(self, store: RedisStore, session_id: str, token: bytes) -> None:
        self._store, self._id, self._token = store, session_id, token
        self._parts = store.key(session_id)
        self._key = store.key(session_id, "lease")
        self._is_pinned = store.read(session_id, _PINNED) is not None

    def write(self, part: str, data: bytes) -> None:
        self._change(lambda batch: batch.hset(self._parts, part, data))

    def cache(self, key: str, data: bytes) -> None:
        seconds = min(CACHE_SECONDS, self._store.retention_seconds)
        self.write(f"cached/{key}", b"")
        self._store.attempt(lambda: self._store.client.set(self._store.cache_key(key), data, ex=seconds))

    def pin(self, pinned: bool) -> None:
        self._is_pinned = pinned
        self._change(
            lambda batch: batch.hset(self._parts, _PINNED, b"") if pinned else batch.hdel(self._parts, _PINNED)
        )

    def renew(self) -> bool:
        store = self._store
        is_held = self._if_held(lambda batch: batch.pexpire(self._key, store.lease_ms))
        return is_held and not store.attempt(lambda: store.client.exists(store.key(self._id, "stop")))

    def release(self) -> None:
        self._store.leases -= 1
        with contextlib.suppress(StorageError):  # It runs out by itself.
            self._if_held(lambda batch: batch.delete(self._key))

    def _change(self, change: Callable[[Any], object]) -> None:
        store = self._store

        def with_expiry(batch: Any) -> None:
            change(batch)
            batch.pexpire(self._key, store.lease_ms)
            batch.persist(self._parts) if self._is_pinned else batch.expire(self._parts, store.retention_seconds)
            batch.zadd(store.index, {self._id: math.inf if self._is_pinned else time.time() + store.retention_seconds})
            has_pinned = self._is_pinned or set(store.client.zrangebyscore(store.index, "+inf", "+inf")) - {
                self._id.encode()
            }
            batch.persist(store.index) if has_pinned else batch.expire(store.index, store.retention_seconds)

        if not self._if_held(with_expiry):
            raise StorageError(
                f"This process has lost its lease on session {self._id}, as Redis was unreachable for too long or lost "
                "its data. gemini_continue resumes from what Redis holds."
            )

    def _if_held(self, change: Callable[[Any], object]) -> bool:
        """The change is made only if nothing touches the lease between our look at it and the change."""

        def guarded(batch: Pipeline) -> bool:
            is_held = bool(batch.get(self._key) == self._token)
            batch.multi()
            if is_held:
                change(batch)
            return is_held

        return bool(
            self._store.attempt(lambda: self._store.client.transaction(guarded, self._key, value_from_callable=True))
        )
