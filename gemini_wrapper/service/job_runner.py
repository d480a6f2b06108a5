"""The jobs that this process runs or waits for."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path

from gemini_wrapper.domain.reply import Progress, Reply
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.errors import StorageError
from gemini_wrapper.processes import start_detached
from gemini_wrapper.project.secrets import KnownSecrets
from gemini_wrapper.reports.digest import shortened
from gemini_wrapper.service import replies
from gemini_wrapper.service.active_job import ActiveJob
from gemini_wrapper.service.runtime import Runtime
from gemini_wrapper.service.tools import TASKS
from gemini_wrapper.sessions.records import JobRequest, Session
from gemini_wrapper.sessions.store import Lease

POLL_SECONDS = 0.2
STOP_SECONDS = 10
START_SECONDS = 20
DETACHED_COMMAND = "run-detached"

OnProgress = Callable[[Reply], Awaitable[None]]


class JobRunner:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._sessions = runtime, runtime.sessions
        self._runs: dict[str, ActiveJob] = {}

    async def acquire(self, session_id: str) -> Lease | None:
        """None if some process runs it. A run here that has said that it is over gets time to let go."""
        if (run := self._runs.get(session_id)) and run.is_ending:
            await asyncio.wait([run.reply])
        return await self._sessions.run(self._sessions.store.acquire, session_id)

    async def launch(
        self, session: Session, request: JobRequest, lease: Lease, known: KnownSecrets, *, detach: bool
    ) -> None:
        """Takes over the lease. The session is on record before anyone can be given its id."""
        fresh = {
            "status": "running",
            "error": None,
            "validation": None,
            "has_result": False,
            "updated": datetime.now(UTC),
        }
        session = session.model_copy(update=fresh | {"progress": Progress(done=0, total=0, waiting_on="files")})
        try:
            await self._sessions.write(lease, "order", request)
            await self._sessions.write(lease, "session", session)
            if not detach:
                run = self._runs[session.id] = ActiveJob(
                    self._runtime, TASKS[session.task], session, request, lease, known
                )
                run.reply.add_done_callback(lambda _: self._runs.get(session.id) is run and self._runs.pop(session.id))
                return
        except BaseException:
            await self._sessions.run(lease.release)
            raise
        await self._sessions.run(lease.release)
        await self._detach(session)

    async def wait(self, session_id: str, seconds: float, on_progress: OnProgress | None) -> Reply:
        """Cancelling this stops the job if it runs here."""
        run, deadline = self._runs.get(session_id), time.monotonic() + seconds
        try:
            while not (run and run.reply.done()):
                # Asked first, since a process that has just taken the lease may not have said so in the record yet.
                is_owned = run is not None or await self._sessions.run(self._sessions.store.is_owned, session_id)
                session = run.snapshot() if run else await self._sessions.get(session_id)
                if session.status != "running" and not is_owned:
                    return shortened(
                        *await self._runtime.framed(session, None if session.has_result else StoredResult())
                    )
                session.status = "running"
                if (pause := min(POLL_SECONDS, deadline - time.monotonic())) <= 0:
                    return replies.frame(session)
                if on_progress:
                    await on_progress(replies.frame(session))
                await (asyncio.wait([run.reply], timeout=pause) if run else asyncio.sleep(pause))
        except asyncio.CancelledError:
            if run:
                run.stop("partial")
            raise
        return run.reply.result()

    async def stop(self, session_id: str) -> None:
        """Returns once no process runs it."""
        if run := self._runs.get(session_id):
            run.stop("cancelled")
            await asyncio.wait([run.reply])
        store, deadline = self._sessions.store, time.monotonic() + STOP_SECONDS
        while await self._sessions.run(store.is_owned, session_id):
            if time.monotonic() > deadline:
                raise StorageError(f"The process that runs {session_id} was asked to stop, but has not yet. Try again.")
            await self._sessions.run(store.request_stop, session_id)
            await asyncio.sleep(POLL_SECONDS / 2)

    async def close(self) -> None:
        runs = list(self._runs.values())
        for run in runs:
            run.stop("partial")
        await asyncio.gather(*(run.reply for run in runs), return_exceptions=True)

    async def _detach(self, session: Session) -> None:
        # -P keeps the project's own files off the import path.
        command = [sys.executable, "-P", "-m", "gemini_wrapper", DETACHED_COMMAND, session.id]
        await asyncio.to_thread(start_detached, command, cwd=Path.cwd())
        deadline = time.monotonic() + START_SECONDS
        while (await self._sessions.get(session.id)).updated == session.updated:
            if time.monotonic() > deadline:
                raise StorageError(f"The process for session {session.id} did not start. gemini_continue tries again.")
            await asyncio.sleep(0.02)
