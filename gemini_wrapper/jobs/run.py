"""One run of a session in this process, from taking its lease to saving its result."""

import asyncio
import contextlib
import logging
from datetime import UTC, datetime

from gemini_wrapper.errors import DeadlineError, InvalidAnswerError, StorageError, WrapperError
from gemini_wrapper.jobs.applying import waiting
from gemini_wrapper.jobs.host import Host
from gemini_wrapper.reports.digest import shortened
from gemini_wrapper.results import Failure, Listing, Progress, Reply, Result, Status, clip
from gemini_wrapper.sessions.records import Applied, Order, Session, result_part
from gemini_wrapper.sessions.sessions import INTERRUPTED
from gemini_wrapper.sessions.store import Lease
from gemini_wrapper.tasks.task import AnyTask

HEARTBEAT_SECONDS = 0.25
# Calls end at the deadline by themselves, which lets the task return what it has. This is for all else.
GRACE_SECONDS = 10

log = logging.getLogger(__name__)


class Run:
    def __init__(self, host: Host, task: AnyTask, session: Session, order: Order, lease: Lease) -> None:
        self._host, self._task, self._order, self._lease = host, task, order, lease
        self._args = task.arguments.model_validate(order.arguments)
        self._roots = host.roots_of(session.id)
        self._session = session
        self._job = host.job(
            self._args, self._roots, session_id=session.id, lease=lease, is_first_run=not session.usage
        )
        self._stop_as: Status = "partial"
        self._working = asyncio.create_task(self._work())
        self.reply = asyncio.create_task(self._see_through())

    def snapshot(self) -> Session:
        monitor = self._job.ledger.monitor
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

    async def _work(self) -> Result:
        """The turns that have not run to their end, and the last turn in any case."""
        messages = self._order.messages
        async with asyncio.timeout(self._args.timeout_ms / 1000 + GRACE_SECONDS):
            for turn in range(min(self._session.settled, len(messages)), len(messages) + 1):
                try:
                    result = await self._take_turn(turn)
                except InvalidAnswerError:
                    # A message should then correct the task, not wait for it to fail again.
                    self._session.settled = max(self._session.settled, 1)
                    raise
                session, ledger = self._session, self._job.ledger
                session.turn = max(turn, session.answered)
                if ledger.stop:
                    break
                session.answered = session.turn
                session.settled = min(session.settled, turn) if ledger.unread() else turn + 1
        return result

    async def _take_turn(self, turn: int) -> Result:
        sessions, ledger = self._host.sessions, self._job.ledger
        if turn == 0:
            result = await self._task.run(self._args, self._job)
        else:
            previous = await sessions.read(self._session.id, result_part(turn - 1), Result) or Result()
            result = await self._task.follow_up(self._args, previous, self._order.messages[turn - 1], self._job)
        if ledger.stop and self._session.answered >= max(turn, 1):
            raise ledger.stop  # The follow-ups that an earlier run answered stand until this one can replace them.
        if not (result.head or result.staged):  # A run that got nowhere must not erase what an earlier one left.
            result = await sessions.read(self._session.id, result_part(turn), Result) or result
        ledger.ran.update(result.checked)
        result.read = result.read or list(ledger.documents)
        for name, listing in ledger.appendix().items():
            carried = result.items(name) if name == "rejected" else []
            result.lists[name] = Listing(
                items=[each for each in carried if each not in listing.items] + listing.items, shown=0
            )
        await sessions.write(self._lease, result_part(turn), result)
        return result

    async def _see_through(self) -> Reply:
        try:
            return await self._conclude(*await self._outcome())
        except StorageError as error:
            return Reply(status="partial", session_id=self._session.id, error=Failure.of(error))
        finally:
            await self._host.sessions.run(self._lease.release)

    async def _outcome(self) -> tuple[Status, Failure | None, Result | None]:
        await self._keep_beating()
        if self._working.cancelled():
            return self._stop_as, INTERRUPTED if self._stop_as == "partial" else None, None
        result, error = None, self._working.exception()
        if error is None:
            result = self._working.result()
        elif isinstance(error, TimeoutError):
            self._job.ledger.fail(DeadlineError("The job reached its deadline (timeout_ms)."))
        elif isinstance(error, WrapperError):
            self._job.ledger.fail(error)
        else:
            log.error("Session %s crashed", self._session.id, exc_info=error)
            return (
                "failed",
                Failure(
                    code="internal",
                    message=f"A bug in gemini-wrapper ({type(error).__name__}). Its standard error has the trace.",
                ),
                None,
            )
        cause = self._job.ledger.stop or (error if isinstance(error, WrapperError) else None)
        return self._job.ledger.status(), Failure.of(cause) if cause else None, result

    async def _keep_beating(self) -> None:
        """Until the work ends, show its progress to other processes and hear their requests to stop."""
        saved = None
        while not (await asyncio.wait([self._working], timeout=HEARTBEAT_SECONDS))[0]:
            with contextlib.suppress(StorageError):  # If it lasts, the work's own next write reports it.
                if not await self._host.sessions.run(self._lease.renew):
                    self.stop("cancelled")
                if ((session := self.snapshot()).progress, session.tail) != saved:
                    await self._save(session)
                    saved = session.progress, session.tail

    async def _conclude(self, status: Status, error: Failure | None, result: Result | None) -> Reply:
        ledger, session = self._job.ledger, self.snapshot()
        session.status, session.error = status, error
        session.validation = ledger.validation(status)
        session.input = ledger.input(self._roots.project)
        if session.progress:
            session.progress = Progress(done=session.progress.done, total=session.progress.total)
        session.tail, session.has_result = None, result is not None
        if result is not None:
            gist = (result.head.get(name) for name in ("answer", "summary", "synthesis", "response", "notes"))
            session.summary = clip(next(filter(None, gist), ""), 300)
            session.unapplied = len(
                waiting(result.staged, await self._host.sessions.read(session.id, "applied", Applied))
            )
            await self._host.sessions.run(self._lease.pin, bool(session.unapplied))
        session.updated = datetime.now(UTC)
        try:
            # The report comes first, or a status call that sees the session end would write it at the same time.
            framed = await self._host.framed(session, result or Result())
            if result is None:
                await self._host.sessions.run(self._host.shelf.put_record, session)
        finally:
            await self._host.sessions.write(self._lease, "session", session)
        return shortened(*framed)

    async def _save(self, session: Session) -> None:
        session.updated = datetime.now(UTC)
        await self._host.sessions.write(self._lease, "session", session)
        await self._host.sessions.run(self._host.shelf.put_record, session)
