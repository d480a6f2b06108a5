"""Removing sessions that are done with. Staged files that were never applied are never removed here."""

import asyncio
import contextlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gemini_wrapper.disk import write_atomically
from gemini_wrapper.errors import StorageError
from gemini_wrapper.formatting import Json
from gemini_wrapper.service.runtime import Runtime
from gemini_wrapper.settings import state_folder

_KEPT = {"running": "running", "partial": "resumable", "cancelled": "resumable"}


def archive_folder() -> Path:
    return state_folder() / "archive"


async def clean(runtime: Runtime, *, older_than_days: float, archive: bool) -> Json:
    """How many sessions were removed, and how many were kept for each reason."""
    before = datetime.now(UTC) - timedelta(days=older_than_days)
    tally = dict.fromkeys(("removed", "running", "resumable", "unapplied"), 0)
    for session in await runtime.sessions.recent(None):
        if session.updated > before:
            continue
        reason = _KEPT.get(session.status, "unapplied" if session.unapplied else None)
        if reason is None:
            for kind, suffix in (("markdown", "md"), ("json", "json")) if archive else ():
                data = (await runtime.report(session, kind)).encode(errors="replace")
                try:
                    await asyncio.to_thread(write_atomically, archive_folder() / f"gemini-{session.id}.{suffix}", data)
                except OSError as error:
                    raise StorageError(f"Cannot archive {session.id}, so it was kept: {error}") from None
            reason = "removed" if await _delete_if_idle(runtime, session.id) else "running"
        tally[reason] += 1
    return tally


async def expire(runtime: Runtime) -> None:
    """Those past the retention, and this machine's copies of any that the store has dropped by itself."""
    sessions = runtime.sessions
    with contextlib.suppress(StorageError):  # The job that this goes along with reports a store that fails.
        for session_id in await asyncio.to_thread(sessions.store.expired):
            with contextlib.suppress(StorageError):
                await sessions.require(session_id)
                await _delete_if_idle(runtime, session_id)
        old = await asyncio.to_thread(runtime.local_files.older_than, runtime.settings.retention_days)
        for session_id in set(old) - set(await sessions.run(sessions.store.ids) if old else ()):
            await asyncio.to_thread(runtime.local_files.remove, session_id)


async def _delete_if_idle(runtime: Runtime, session_id: str) -> bool:
    async with runtime.sessions.leased(session_id) as lease:
        if lease:
            await runtime.delete(session_id, with_cached=False)
    return lease is not None
