"""One run of a session in this process, from taking its lease to saving its result."""

import asyncio
import contextlib
import logging
from datetime import UTC, datetime

from gemini_wrapper.asking.outcome import Tally
from gemini_wrapper.domain.reply import Failure, Progress, Reply, Status
from gemini_wrapper.domain.results import ReadingResult
from gemini_wrapper.domain.stored import Listing, StoredResult
from gemini_wrapper.errors import DeadlineError, StorageError, WrapperError
from gemini_wrapper.formatting import clip
from gemini_wrapper.project.secrets import KnownSecrets
from gemini_wrapper.reports.digest import shortened
from gemini_wrapper.service.applying import waiting
from gemini_wrapper.service.runtime import Runtime
from gemini_wrapper.sessions.records import Applied, JobRequest, Session, result_part
from gemini_wrapper.sessions.sessions import INTERRUPTED
from gemini_wrapper.sessions.store import Lease
from gemini_wrapper.tasks.task import AnyTask

HEARTBEAT_SECONDS = 0.25
# Calls end at the deadline by themselves, which lets the task return what it has. This is for all else.
GRACE_SECONDS = 10

log = logging.getLogger(__name__)


class ActiveJob:
    def __init__(
        self, runtime: Runtime, task: AnyTask, session: Session, request: JobRequest, lease: Lease, known: KnownSecrets
    ) -> None:
        self._runtime, self._task, self._request, self._lease = runtime, task, request, lease
        self._args = task.arguments.model_validate(request.arguments)
        self._session = session
        self._job = runtime.job(self._args, runtime.roots_of(session.id), known, session=session, lease=lease)
        self._tally = Tally()
        """The sum of the turns that have ended in this run."""
        self._stop_as: Status = "partial"
        self._working = asyncio.create_task(self._work())
        self.reply = asyncio.create_task(self._see_through())

    def snapshot(self) -> Session:
        monitor = self._job.client.monitor
        return self._session.model_copy(
            update={"progress": monitor.progress(), "usage": monitor.usage_so_far(), "tail": monitor.tail}
        )

    @property
    def is_ending(self) -> bool:
        return self._working.done()

    def stop(self, status: Status) -> None:
        self._stop_as = status
        if not self._working.cancelling():  # A second time would interrupt it as it saves what it has.
            self._working.cancel()

    async def _work(self) -> StoredResult | None:
        """The turns that have not run to their end, and the last turn in any case."""
        messages, session, tally = self._request.messages, self._session, self._tally
        async with asyncio.timeout(self._args.timeout_ms / 1000 + GRACE_SECONDS):
            for turn in range(min(session.settled, len(messages)), len(messages) + 1):
                result = await self._take_turn(turn)
                if result is None:
                    # After an invalid answer, a message should correct the task, not wait for it to fail again.
                    session.settled = session.settled if tally.stop else max(session.settled, 1)
                    break
                session.turn = max(turn, session.answered)
                if tally.stop:
                    break
                session.answered = session.turn
                session.settled = min(session.settled, turn) if tally.has_gaps else turn + 1
        return result

    async def _take_turn(self, turn: int) -> StoredResult | None:
        sessions, task, tally = self._runtime.sessions, self._task, self._tally
        message = self._request.messages[turn - 1] if turn else None
        previous = await sessions.read(self._session.id, result_part(turn - 1), StoredResult) if turn else None
        if message is None:
            outcome = await task.run(self._args, self._job)
        elif task.amend and not (previous and (previous.head or previous.staged)):
            outcome = await task.run(task.amend(self._args, message), self._job)
        else:
            typed = await asyncio.to_thread(task.result.from_stored, previous or StoredResult())
            outcome = await task.follow_up(self._args, typed, message, self._job)
        value = tally.add(outcome)
        # A run that got nowhere must not erase what an earlier one left, nor the follow-ups that were answered.
        if tally.stop and self._session.answered >= max(turn, 1):
            return None
        if value is None:
            return await sessions.result(self._session) if self._session.turn == turn else None
        result: StoredResult = await asyncio.to_thread(value.stored)
        result.read = result.read or list(tally.documents)
        result = result.with_lists(await asyncio.to_thread(tally.appendix))
        if previous and isinstance(value, ReadingResult) and (earlier := previous.items("rejected")):
            own = result.items("rejected")
            result.lists["rejected"] = Listing(items=[each for each in earlier if each not in own] + own, shown=0)
        await sessions.write(self._lease, result_part(turn), result)
        return result

    async def _see_through(self) -> Reply:
        try:
            return await self._conclude(*await self._ending())
        except StorageError as error:
            return Reply(status="partial", session_id=self._session.id, error=Failure.of(error))
        finally:
            await self._runtime.sessions.run(self._lease.release)

    async def _ending(self) -> tuple[Status, Failure | None, StoredResult | None]:
        await self._keep_beating()
        if self._working.cancelled():
            return self._stop_as, INTERRUPTED if self._stop_as == "partial" else None, None
        tally, error = self._tally, self._working.exception()
        if isinstance(error, TimeoutError | WrapperError):
            tally.fail(
                error
                if isinstance(error, WrapperError)
                else DeadlineError("The job reached its deadline (timeout_ms).")
            )
        elif error:
            log.error("Session %s crashed", self._session.id, exc_info=error)
            message = f"A bug in gemini-wrapper ({type(error).__name__}). Its standard error has the trace."
            return "failed", Failure(code="internal", message=message), None
        result = None if error else self._working.result()
        cause = tally.stop or tally.unsettled or (tally.invalid if result is None else None)
        return tally.status, Failure.of(cause) if cause else None, result

    async def _keep_beating(self) -> None:
        """Until the work ends, show its progress to other processes and hear their requests to stop."""
        saved = None
        while not (await asyncio.wait([self._working], timeout=HEARTBEAT_SECONDS))[0]:
            with contextlib.suppress(StorageError):  # If it lasts, the work's own next write reports it.
                if not await self._runtime.sessions.run(self._lease.renew):
                    self.stop("cancelled")
                if ((session := self.snapshot()).progress, session.tail) != saved:
                    await self._save(session)
                    saved = session.progress, session.tail

    async def _conclude(self, status: Status, error: Failure | None, result: StoredResult | None) -> Reply:
        tally, session = self._tally, self.snapshot()
        session.status, session.error = status, error
        session.validation = tally.validation(status)
        session.input = await asyncio.to_thread(tally.input, self._job.roots.project)
        if session.usage and result is not None:  # A run that was cut short has no account of its last turn.
            session.usage = tally.usage.model_copy(update={"seconds": session.usage.seconds})
        if session.progress:
            session.progress = Progress(done=session.progress.done, total=session.progress.total)
        session.tail, session.has_result = None, result is not None
        if result is not None:
            gist = (result.head.get(name) for name in ("answer", "summary", "synthesis", "response", "notes"))
            session.summary = clip(next(filter(None, gist), ""), 300)
            session.unapplied = len(
                waiting(result.staged, await self._runtime.sessions.read(session.id, "applied", Applied))
            )
            await self._runtime.sessions.run(self._lease.pin, bool(session.unapplied))
        session.updated = datetime.now(UTC)
        try:
            # The report comes first, or a status call that sees the session end would write it at the same time.
            framed = await self._runtime.framed(session, result or StoredResult())
            if result is None:
                await self._runtime.sessions.run(self._runtime.local_files.put_record, session)
        finally:
            await self._runtime.sessions.write(self._lease, "session", session)
        return shortened(*framed)

    async def _save(self, session: Session) -> None:
        session.updated = datetime.now(UTC)
        await self._runtime.sessions.write(self._lease, "session", session)
        await self._runtime.sessions.run(self._runtime.local_files.put_record, session)
