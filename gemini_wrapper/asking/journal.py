"""Finished work, by the hash of its inputs: in the session for resuming, and in the cache for other jobs."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter

from gemini_wrapper import __version__
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.errors import UnreadError
from gemini_wrapper.hashing import digest
from gemini_wrapper.models.base import Completion
from gemini_wrapper.sessions.records import checked_id
from gemini_wrapper.sessions.sessions import Sessions
from gemini_wrapper.sessions.store import Lease

Caching = Literal["shared", "fresh", "private"]
"""Whether a job reads and writes the cache, only writes it, or leaves it alone."""


class Journal:
    def __init__(self, sessions: Sessions, session_id: str, lease: Lease | None, *, caching: Caching) -> None:
        """Without a lease, as in a dry run, nothing is written."""
        self._sessions, self._id, self._lease, self._caching = sessions, session_id, lease, caching

    async def own(self, key: str) -> Any:
        return await self._sessions.entry(self._id, f"journal/{key}") if self._lease else None

    async def keep(self, key: str, value: Any) -> None:
        if self._lease:
            await self._sessions.write(self._lease, f"journal/{key}", value)

    async def get_work(self, key: str, asked: str, prefix: str = "") -> Any:
        """From this session, whichever model answered; else what `asked` gave another job."""
        stored = await self.own(prefix + key)
        if (
            stored is None
            and self._caching == "shared"
            and (stored := await self._sessions.cached(_shared(key, asked)))
        ):
            await self.keep(prefix + key, stored)
        return stored

    async def put_work(self, key: str, asked: str | None, value: Any) -> None:
        await self.keep(key, value)
        await self._cache(_shared(key, asked), value)

    async def get_call(self, key: str, asked: str) -> Completion | None:
        stored = await self.get_work(key, asked, "call-")
        return stored and _completions().validate_python(stored)

    async def put_call(self, key: str, completion: Completion) -> None:
        await self.keep(f"call-{key}", asdict(completion))

    async def share_calls(self, completions: Iterable[Completion]) -> None:
        """Only the calls of an answer that has passed its checks are for other jobs."""
        for each in completions:
            if each.cache_slot:
                await self._cache(_shared(*each.cache_slot), asdict(replace(each, notes=(), is_cached=False)))

    async def drop_calls(self, completions: Iterable[Completion]) -> None:
        """So that a resumed job asks again."""
        for each in completions:
            if each.cache_slot:
                await self.keep(f"call-{each.cache_slot[0]}", None)

    async def mark_as_split(self, error: UnreadError, asked: str) -> None:
        """So that a resumed or repeated job goes straight to the halves, whose answers it has."""
        if error.call_key:
            marker = Completion(
                "", "", 0, 0, None, obstacle="size", reason=str(error), cache_slot=(error.call_key, asked)
            )
            await self.put_call(error.call_key, marker)
            await self.share_calls([marker])

    async def put_hint(self, key: str, value: Any) -> None:
        await self.put_work(key, None, value)

    async def get_hint(self, key: str) -> Any:
        """Also for a `fresh` job, since what is stored is no model's answer."""
        return await self.own(key) or await self._sessions.cached(_shared(key, None))

    async def result_of(self, session_id: str) -> StoredResult:
        """Another session's."""
        return await self._sessions.result(await self._sessions.get(checked_id(session_id)))

    async def _cache(self, key: str, value: Any) -> None:
        if self._lease and self._caching != "private":
            await self._sessions.cache(self._lease, key, value)


@cache
def _completions() -> TypeAdapter[Completion]:
    return TypeAdapter(Completion)


def _shared(key: str, asked: str | None) -> str:
    return digest(__version__, key, str(asked))
