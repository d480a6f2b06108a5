"""Finished work, by the hash of its inputs: in the session for resuming, and in the cache for other jobs."""

from typing import Any, Literal

from gemini_wrapper import __version__
from gemini_wrapper.engine.routing import Target
from gemini_wrapper.hashing import digest
from gemini_wrapper.results import Result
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

    async def find(self, key: str, target: Target | None = None) -> Any:
        """From this session, whichever model answered; else what `target` gave another job."""
        value = await self.own(key)
        if value is None and self._caching == "shared" and (value := await self._sessions.cached(_shared(key, target))):
            await self.keep(key, value)
        return value

    async def share(self, key: str, value: Any, target: Target | None = None) -> None:
        await self.keep(key, value)
        if self._lease and self._caching != "private":
            await self._sessions.cache(self._lease, _shared(key, target), value)

    async def hint(self, key: str) -> Any:
        """Like `find`, but also for a `fresh` job: what is stored is no model's answer."""
        return await self.own(key) or await self._sessions.cached(_shared(key, None))

    async def result_of(self, session_id: str) -> Result:
        """Another session's."""
        return await self._sessions.result(await self._sessions.get(checked_id(session_id)))


def _shared(key: str, target: Target | None) -> str:
    return digest(__version__, key, str(target))
