"""`Jobs`: the one entry that both front ends call."""

import asyncio
import math
import shlex
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from gemini_wrapper.context.roots import OutsideRootsError
from gemini_wrapper.context.secret_spans import load_scanner
from gemini_wrapper.engine.dry_run import DryRun
from gemini_wrapper.errors import InputError, StorageError, WrapperError
from gemini_wrapper.jobs import replies
from gemini_wrapper.jobs.applying import apply
from gemini_wrapper.jobs.host import Host
from gemini_wrapper.jobs.masking import masked
from gemini_wrapper.jobs.running import OnProgress, Running
from gemini_wrapper.jobs.tidying import expire
from gemini_wrapper.jobs.tools import (
    TASKS,
    TOOLS,
    ApplyArgs,
    CancelArgs,
    ContinueArgs,
    StatusArgs,
    command_words,
    parse,
)
from gemini_wrapper.reports.pages import Filter, page
from gemini_wrapper.results import Json, Reply, clip
from gemini_wrapper.sessions.records import Order, Session, checked_id, new_session_id
from gemini_wrapper.tasks.task import AnyTask, JobArguments

RECENT_SESSIONS = 20
EXPIRY_SECONDS = 3_600


class Jobs:
    def __init__(self, *, at_terminal: bool = False) -> None:
        """At a terminal the user's own paths are allowed, and a call waits for its job's end."""
        self._at_terminal = at_terminal
        self._expiring: asyncio.Task[None] | None = None
        self._next_expiry = 0.0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @cached_property
    def host(self) -> Host:
        # Made on first use, so that a wrong setting is a reply that a model can read, not a server that is gone.
        return Host.from_environment()

    @cached_property
    def _running(self) -> Running:
        return Running(self.host)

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
                    return await apply(self.host, checked_id(args.session_id), args.paths)
                case _:
                    assert isinstance(args, CancelArgs)
                    return await self._cancel(args)
        except OutsideRootsError as error:
            command = clip(await masked(shlex.join(command_words(TOOLS[name], args))), 600)
            return replies.refusal(InputError(f"{error} Or run this in a terminal: gemini-wrapper {command}"))
        except WrapperError as error:
            return replies.refusal(error)

    async def pack(self, name: str, arguments: Json, show: Callable[[str], None]) -> Reply:
        """Show each prompt that the call would send before it needs an answer."""
        try:
            args = parse(TASKS[name], arguments | {"fresh": True})
            assert isinstance(args, JobArguments)
            return await self._plan(TASKS[name], args, DryRun(show))
        except WrapperError as error:
            return replies.refusal(error)

    async def take_over(self, session_id: str) -> Reply:
        """Run a detached session in this process."""
        await self._resume(checked_id(session_id), None, may_detach=False)
        return await self._running.wait(session_id, math.inf, None)

    async def close(self) -> None:
        if "host" in vars(self):
            await self._running.close()
            await asyncio.gather(*filter(None, [self._expiring]))
            await self.host.close()

    async def _start(self, task: AnyTask, args: JobArguments, on_progress: OnProgress | None) -> Reply:
        load_scanner()
        if args.dry_run:
            return await self._plan(task, args, DryRun())
        typed = self._typed_roots(args)
        roots = self.host.roots.allowing(typed).at(args.cwd)
        for path in args.typed_paths():
            roots.resolve(path)
        self.host.get_ready(args, here=not args.detaches())
        order = Order(arguments=await masked(args.model_dump(mode="json", exclude_defaults=True)))
        stored = parse(task, order.arguments)  # A placeholder may not fit where the secret stood.
        assert isinstance(stored, JobArguments)
        title = clip(" ".join(stored.title().split()), 160)
        session = Session(id=new_session_id(), task=task.name, title=title, status="running", updated=datetime.now(UTC))
        lease = await self._running.acquire(session.id)
        assert lease
        self.host.shelf.allow(session.id, typed)
        await self._running.launch(session, order, lease, detach=args.detaches())
        if time.monotonic() >= self._next_expiry:
            self._expiring = asyncio.create_task(expire(self.host))
            self._next_expiry = time.monotonic() + EXPIRY_SECONDS
        seconds = 0 if args.detaches() and args.wait_seconds is None else self._patience(args.wait_seconds)
        reply = await self._running.wait(session.id, seconds, on_progress)
        if reply.error and reply.error.code == InputError.code and not (reply.usage and reply.usage.calls):
            await self.host.delete(session.id, with_cached=False)  # Wrong arguments leave nothing to resume.
            return Reply(status="failed", error=reply.error)
        return reply

    async def _plan(self, task: AnyTask, args: JobArguments, plan: DryRun) -> Reply:
        job = self.host.job(args, self.host.roots.allowing(self._typed_roots(args)), plan=plan)
        await job.attempt(task.run(args, job))
        return replies.planned(job)

    async def _continue(self, args: ContinueArgs, on_progress: OnProgress | None) -> Reply:
        session = await self.host.sessions.get(checked_id(args.session_id))
        has_work = args.message or session.status not in ("complete", "running")
        if has_work and not await self._resume(session.id, args.message, may_detach=True) and args.message:
            raise InputError("The job is still running. Wait for it with gemini_continue, then send the message.")
        return await self._running.wait(session.id, self._patience(args.wait_seconds), on_progress)

    async def _resume(self, session_id: str, message: str | None, *, may_detach: bool) -> bool:
        """False if some process runs it already."""
        sessions = self.host.sessions
        lease = await self._running.acquire(session_id)
        if lease is None:
            return False
        try:
            session = await sessions.read(session_id, "session", Session)
            order = await sessions.read(session_id, "order", Order)
            if session is None or order is None:
                raise StorageError(f"Session {session_id} has lost its arguments. Start the job again.")
            if message:  # It replaces a message that was never answered.
                order.messages[session.answered :] = [await masked(message)]
            args = TASKS[session.task].arguments.model_validate(order.arguments)
            detach = may_detach and args.detaches()
            self.host.get_ready(args, here=not detach)
        except BaseException:
            await sessions.run(lease.release)
            raise
        await self._running.launch(session, order, lease, detach=detach)
        return True

    async def _status(self, args: StatusArgs) -> Reply:
        sessions = self.host.sessions
        if args.session_id is None:
            backend = None if args.backend == "auto" else args.backend
            backends, recent = await asyncio.gather(
                self.host.router.describe(backend), sessions.recent(RECENT_SESSIONS, backend=backend)
            )
            return Reply(
                status="complete", result={"backends": backends, "sessions": list(map(replies.listed, recent))}
            )
        session = await sessions.get(checked_id(args.session_id))
        reply, result = await self.host.framed(session)
        only = Filter(args.severity, args.path and await self._as_in_result(args.path, session))
        version = f"{session.turn} {[len(each.items) for each in result.lists.values()]}"
        return await asyncio.to_thread(page, reply, result, cursor=args.cursor, only=only, version=version)

    async def _as_in_result(self, typed: str, session: Session) -> str:
        """A relative path is taken as the result spells it."""
        if not (typed.startswith(("~", "@")) or Path(typed).is_absolute()):
            return typed
        order, roots = await self.host.sessions.read(session.id, "order", Order), self.host.roots
        base = roots.interpret((session.input and session.input.root) or (order and order.arguments.get("cwd")) or ".")
        there = replace(roots, project=base, cwd=base)
        return there.label(there.interpret(typed))

    async def _cancel(self, args: CancelArgs) -> Reply:
        sessions, session_id = self.host.sessions, checked_id(args.session_id)
        await sessions.require(session_id)
        await self._running.stop(session_id)
        if not args.forget:
            return (await self.host.framed(await sessions.get(session_id)))[0]
        await self.host.delete(session_id, with_cached=True)
        return Reply(status="cancelled", session_id=session_id, result={"forgotten": True})

    def _patience(self, seconds: float | None) -> float:
        return seconds if seconds is not None else math.inf if self._at_terminal else self.host.settings.wait_seconds

    def _typed_roots(self, args: JobArguments) -> list[Path]:
        if not self._at_terminal:
            return []
        cwd = [self.host.roots.interpret(args.cwd)] if args.cwd else []
        return cwd + [self.host.roots.allowing(cwd).at(args.cwd).interpret(path) for path in args.typed_paths()]
