"""`Jobs`: the one entry that both front ends call."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from gemini_wrapper.context.roots import OutsideRootsError
from gemini_wrapper.context.secrets import load_scanner, mask
from gemini_wrapper.engine.answering import Plan
from gemini_wrapper.errors import InputError, StorageError, WrapperError
from gemini_wrapper.jobs import replies
from gemini_wrapper.jobs.applying import prepare
from gemini_wrapper.jobs.host import Host
from gemini_wrapper.jobs.run import Run
from gemini_wrapper.jobs.tools import TASKS, TOOLS, ApplyArgs, CancelArgs, ContinueArgs, StatusArgs, command_line, parse
from gemini_wrapper.reports.digest import digest
from gemini_wrapper.reports.pages import Filter, page
from gemini_wrapper.results import Json, Reply, Result, clip
from gemini_wrapper.sessions.records import Applied, Order, Session, checked_id, new_session_id, result_part
from gemini_wrapper.sessions.store import Lease
from gemini_wrapper.tasks.task import AnyTask, JobArguments

POLL_SECONDS = 0.2
STOP_SECONDS = 10
RECENT_SESSIONS = 20

OnProgress = Callable[[Reply], Awaitable[None]]


class Jobs:
    def __init__(self, *, at_terminal: bool = False) -> None:
        """At a terminal the user's own paths are allowed, and a call waits for its job's end."""
        self._at_terminal = at_terminal
        self._runs: dict[str, Run] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @cached_property
    def _host(self) -> Host:
        # Made on first use, so that a wrong setting is a reply that a model can read, not a server that is gone.
        return Host.from_environment()

    async def call(self, name: str, arguments: Json, on_progress: OnProgress | None = None) -> Reply:
        """Cancelling this stops the job, which stays resumable."""
        try:
            if name not in TOOLS:
                raise InputError(f"There is no tool {clip(name, 60)}. The tools are {', '.join(TOOLS)}.")
            match args := parse(TOOLS[name], arguments):
                case JobArguments():
                    return await self._start(TASKS[name], args, on_progress)
                case ContinueArgs():
                    return await self._continue(args, on_progress)
                case StatusArgs():
                    return await self._status(args)
                case ApplyArgs():
                    return await self._apply(args)
                case _:
                    assert isinstance(args, CancelArgs)
                    return await self._cancel(args)
        except OutsideRootsError as error:
            command = await _masked(command_line(TOOLS[name], args))
            return replies.refusal(InputError(f"{error} Or run this in a terminal: {command}"))
        except WrapperError as error:
            return replies.refusal(error)

    async def pack(self, name: str, arguments: Json, show: Callable[[str], None]) -> Reply:
        """Show each prompt that the call would send before it needs an answer."""
        try:
            args = parse(TASKS[name], arguments | {"fresh": True})
            assert isinstance(args, JobArguments)
            return await self._plan(TASKS[name], args, Plan(show))
        except WrapperError as error:
            return replies.refusal(error)

    async def close(self) -> None:
        runs = list(self._runs.values())
        for run in runs:
            run.stop("partial")
        await asyncio.gather(*(run.reply for run in runs), return_exceptions=True)
        if "_host" in vars(self):
            await self._host.close()

    async def _start(self, task: AnyTask, args: JobArguments, on_progress: OnProgress | None) -> Reply:
        load_scanner()
        if args.dry_run:
            return await self._plan(task, args, Plan())
        roots = self._typed_roots(args)
        for path in args.typed_paths():
            self._host.roots.allowing(roots).at(args.cwd).resolve(path)
        if args.tier():
            self._host.get_ready(args)
        order = Order(
            arguments=await _masked(args.model_dump(mode="json", exclude_defaults=True)), roots=list(map(str, roots))
        )
        title = clip(" ".join(task.arguments.model_validate(order.arguments).title().split()), 160)
        session = Session(id=new_session_id(), task=task.name, title=title, status="running", updated=datetime.now(UTC))
        lease = await self._host.sessions.run(self._host.sessions.store.acquire, session.id)
        assert lease
        reply = await self._await(self._launch(session, order, lease), args.wait_seconds, on_progress)
        if reply.error and reply.error.code == InputError.code and not (reply.usage and reply.usage.calls):
            await self._delete(session.id, with_cached=False)  # Wrong arguments leave nothing to resume.
            return Reply(status="failed", error=reply.error)
        return reply

    async def _plan(self, task: AnyTask, args: JobArguments, plan: Plan) -> Reply:
        job = self._host.job(args, self._host.roots.allowing(self._typed_roots(args)), plan=plan)
        await job.attempt(task.run(args, job))
        return replies.planned(job)

    async def _continue(self, args: ContinueArgs, on_progress: OnProgress | None) -> Reply:
        sessions = self._host.sessions
        session = await sessions.get(checked_id(args.session_id))
        if session.status == "complete" and not args.message:
            return await self._stored_reply(session)
        lease = await sessions.run(sessions.store.acquire, session.id) if session.status != "running" else None
        if lease is None:
            if args.message:
                raise InputError("The job is still running. Wait for it with gemini_continue, then send the message.")
            return await self._await(self._runs.get(session.id) or session.id, args.wait_seconds, on_progress)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(lease.release)
            # Read again under the lease: another process may have run it in the meantime.
            session = await sessions.read(session.id, "session", Session) or session
            order = await sessions.read(session.id, "order", Order)
            if order is None:
                raise StorageError(f"Session {session.id} has lost its arguments. Start the job again.")
            if args.message:  # It replaces a message that was never answered.
                order.messages[session.answered :] = [await _masked(args.message)]
            task_args = TASKS[session.task].arguments.model_validate(order.arguments)
            if task_args.tier() or order.messages:
                self._host.get_ready(task_args)
            run = self._launch(session, order, lease)
            on_failure.pop_all()
        return await self._await(run, args.wait_seconds, on_progress)

    async def _status(self, args: StatusArgs) -> Reply:
        if args.session_id is None:
            recent = await self._host.sessions.recent(RECENT_SESSIONS, backend=args.backend)
            backends = await asyncio.to_thread(self._host.router.describe)
            return Reply(
                status="complete", result={"backends": backends, "sessions": list(map(replies.listed, recent))}
            )
        session = await self._host.sessions.get(checked_id(args.session_id))
        result, only = await self._result(session), Filter(args.severity, args.path)
        version = f"{session.turn} {[len(each.items) for each in result.lists.values()]}"
        return await asyncio.to_thread(
            page, replies.frame(session), result, cursor=args.cursor, only=only, version=version
        )

    async def _cancel(self, args: CancelArgs) -> Reply:
        sessions, session_id = self._host.sessions, checked_id(args.session_id)
        if session_id not in await sessions.run(sessions.store.ids):
            await sessions.get(session_id)
        if run := self._runs.get(session_id):
            run.stop("cancelled")
            await asyncio.wait([run.reply])
        deadline = time.monotonic() + STOP_SECONDS
        while await sessions.run(sessions.store.is_owned, session_id):
            if time.monotonic() > deadline:
                raise StorageError(f"The process that runs {session_id} was asked to stop, but has not yet. Try again.")
            await sessions.run(sessions.store.request_stop, session_id)
            await asyncio.sleep(POLL_SECONDS / 2)
        if not args.forget:
            return replies.frame(await sessions.get(session_id))
        await self._delete(session_id, with_cached=True)
        return Reply(status="cancelled", session_id=session_id, result={"forgotten": True})

    async def _apply(self, args: ApplyArgs) -> Reply:
        sessions = self._host.sessions
        session = await sessions.get(checked_id(args.session_id))
        lease = await sessions.run(sessions.store.acquire, session.id)
        if lease is None:
            raise InputError("The job is still running. Wait for it with gemini_continue.")
        try:
            staged, order = (await self._result(session)).staged, await sessions.read(session.id, "order", Order)
            if not (staged and order):
                raise InputError(f"Session {session.id} has staged no files.")
            roots = self._host.roots.allowing(map(Path, order.roots)).at(order.arguments.get("cwd"))
            applied = await sessions.read(session.id, "applied", Applied) or Applied()
            application = await asyncio.to_thread(prepare, staged, args.paths, roots, applied)
            # Recorded first, so that after a kill between two files, applying again finishes the work.
            await sessions.write(lease, "applied", application.record)
            await sessions.run(application.write)
        finally:
            await sessions.run(lease.release)
        return replies.applied(session, application)

    async def _delete(self, session_id: str, *, with_cached: bool) -> None:
        sessions = self._host.sessions
        await sessions.run(lambda: sessions.store.delete(session_id, with_cached=with_cached))
        await sessions.run(self._host.shelf.remove, session_id)

    def _typed_roots(self, args: JobArguments) -> list[Path]:
        if not self._at_terminal:
            return []
        cwd = [self._host.roots.interpret(args.cwd)] if args.cwd else []
        return cwd + [self._host.roots.allowing(cwd).at(args.cwd).interpret(path) for path in args.typed_paths()]

    def _launch(self, session: Session, order: Order, lease: Lease) -> Run:
        run = self._runs[session.id] = Run(self._host, TASKS[session.task], session, order, lease)
        run.reply.add_done_callback(lambda _: self._runs.get(session.id) is run and self._runs.pop(session.id))
        return run

    async def _await(self, job: Run | str, seconds: float | None, on_progress: OnProgress | None) -> Reply:
        """Wait for a run of this process, or for the id of a session that another process runs."""
        if seconds is None:
            seconds = float("inf") if self._at_terminal else self._host.settings.wait_seconds
        deadline = time.monotonic() + seconds
        try:
            if on_progress and isinstance(job, Run):
                await on_progress(replies.frame(job.snapshot()))
            while True:
                pause = max(0.0, min(POLL_SECONDS, deadline - time.monotonic()))
                if isinstance(job, Run):
                    if (await asyncio.wait([job.reply], timeout=pause))[0]:
                        return job.reply.result()
                    session = job.snapshot()
                else:
                    await asyncio.sleep(pause)
                    session = await self._host.sessions.get(job)
                    if session.status != "running":
                        return await self._stored_reply(session)
                if time.monotonic() >= deadline:
                    return replies.frame(session)
                if on_progress:
                    await on_progress(replies.frame(session))
        except asyncio.CancelledError:
            if isinstance(job, Run):
                job.stop("partial")
            raise

    async def _result(self, session: Session) -> Result:
        if session.turn is None:
            return Result()
        return await self._host.sessions.read(session.id, result_part(session.turn), Result) or Result()

    async def _stored_reply(self, session: Session) -> Reply:
        return digest(replies.frame(session), await self._result(session) if session.report else Result())


async def _masked(value: Any) -> Any:
    def walk(node: Any, origin: str) -> Any:
        if isinstance(node, dict):
            return {name: walk(member, f"{origin}.{name}") for name, member in node.items()}
        if isinstance(node, list):
            return [walk(item, f"{origin}.{index}") for index, item in enumerate(node)]
        return mask(node, origin)[0] if isinstance(node, str) else node

    return await asyncio.to_thread(walk, value, "arguments")
