"""`JobService`: the one entry that both front ends call."""

import asyncio
import math
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from gemini_wrapper.asking.outcome import Tally
from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.errors import InputError, StorageError, WrapperError
from gemini_wrapper.formatting import Json, clip
from gemini_wrapper.models.base import Backend
from gemini_wrapper.models.dry_run import DryRun
from gemini_wrapper.project.roots import OutsideRootsError
from gemini_wrapper.project.secret_spans import load_scanner
from gemini_wrapper.project.secrets import NO_SECRETS
from gemini_wrapper.reports.pages import Filter, page
from gemini_wrapper.service import replies
from gemini_wrapper.service.applying import apply, finish_interrupted_apply
from gemini_wrapper.service.argument_secrets import recall, remember
from gemini_wrapper.service.cleanup import expire
from gemini_wrapper.service.job_runner import JobRunner, OnProgress
from gemini_wrapper.service.masking import masked
from gemini_wrapper.service.runtime import Runtime
from gemini_wrapper.service.tools import (
    TASKS,
    TOOLS,
    ApplyArgs,
    CancelArgs,
    ContinueArgs,
    StatusArgs,
    command_words,
    parse,
)
from gemini_wrapper.sessions.records import JobRequest, Session, checked_id, new_session_id
from gemini_wrapper.sessions.store import Store
from gemini_wrapper.settings import Settings
from gemini_wrapper.tasks.task import AnyTask, JobArguments

RECENT_SESSIONS = 20
EXPIRY_SECONDS = 3_600


class JobService:
    def __init__(
        self,
        settings: Settings | None = None,
        *,
        backends: Sequence[Backend] | None = None,
        store: Store | None = None,
        at_terminal: bool = False,
    ) -> None:
        """What is not passed in comes from the user's settings.

        At a terminal the user's own paths are allowed, and a call waits for its job's end.
        """
        self._settings, self._backends, self._store, self._at_terminal = settings, backends, store, at_terminal
        self._expiring: asyncio.Task[None] | None = None
        self._next_expiry = 0.0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @cached_property
    def runtime(self) -> Runtime:
        # Made on first use, so that a wrong setting is a reply that a model can read, not a server that is gone.
        from gemini_wrapper.service.user_settings import load_settings

        return Runtime.of(self._settings or load_settings(), self._backends, self._store)

    @cached_property
    def _runner(self) -> JobRunner:
        return JobRunner(self.runtime)

    async def call(self, name: str, arguments: Json, on_progress: OnProgress | None = None) -> Reply:
        """Cancelling this stops the job, which stays resumable."""
        await finish_interrupted_apply()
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
                    return await apply(self.runtime, checked_id(args.session_id), args.paths)
                case _:
                    assert isinstance(args, CancelArgs)
                    return await self._cancel(args)
        except OutsideRootsError as error:
            command = clip((await masked(shlex.join(command_words(TOOLS[name], args))))[0], 600)
            return replies.refusal(InputError(f"{error} Or run this in a terminal: gemini-wrapper {command}"))
        except WrapperError as error:
            return replies.refusal(error)

    async def pack(self, name: str, arguments: Json, show: Callable[[str], None]) -> Reply:
        """Show each prompt that the call would send before it needs an answer."""
        await finish_interrupted_apply()
        try:
            args = parse(TASKS[name], arguments | {"fresh": True})
            assert isinstance(args, JobArguments)
            return await self._plan(TASKS[name], args, DryRun(show))
        except WrapperError as error:
            return replies.refusal(error)

    async def take_over(self, session_id: str) -> Reply:
        """Run a detached session in this process."""
        await self._resume(checked_id(session_id), None, may_detach=False)
        return await self._runner.wait(session_id, math.inf, None)

    async def close(self) -> None:
        if "runtime" in vars(self):
            await self._runner.close()
            await asyncio.gather(*filter(None, [self._expiring]))
            await self.runtime.close()

    async def _start(self, task: AnyTask, args: JobArguments, on_progress: OnProgress | None) -> Reply:
        load_scanner()
        if args.dry_run:
            return await self._plan(task, args, DryRun())
        typed = self._typed_roots(args)
        roots = self.runtime.roots.allowing(typed).at(args.cwd)
        for path in args.typed_paths():
            roots.resolve(path)
        self.runtime.get_ready(args, here=not args.detaches())
        arguments, known = await masked(args.model_dump(mode="json", exclude_defaults=True))
        request = JobRequest(arguments=arguments)
        stored = parse(task, request.arguments)  # A placeholder may not fit where the secret stood.
        assert isinstance(stored, JobArguments)
        title = clip(" ".join(stored.title().split()), 160)
        session = Session(id=new_session_id(), task=task.name, title=title, status="running", updated=datetime.now(UTC))
        lease = await self._runner.acquire(session.id)
        assert lease
        self.runtime.local_files.allow(session.id, typed)
        request.secrets_half = remember(known, self.runtime.local_files, session.id)
        await self._runner.launch(session, request, lease, known, detach=args.detaches())
        if time.monotonic() >= self._next_expiry:
            self._expiring = asyncio.create_task(expire(self.runtime))
            self._next_expiry = time.monotonic() + EXPIRY_SECONDS
        seconds = 0 if args.detaches() and args.wait_seconds is None else self._seconds_to_wait(args.wait_seconds)
        reply = await self._runner.wait(session.id, seconds, on_progress)
        if reply.error and reply.error.code == InputError.code and not (reply.usage and reply.usage.calls):
            await self.runtime.delete(session.id, with_cached=False)  # Wrong arguments leave nothing to resume.
            return Reply(status="failed", error=reply.error)
        return reply

    async def _plan(self, task: AnyTask, args: JobArguments, plan: DryRun) -> Reply:
        load_scanner()
        texts = args.model_dump(mode="json", exclude_defaults=True, exclude={"path", "pattern", "scope", "dry_run"})
        known = NO_SECRETS
        if any(isinstance(each, str | list) for each in texts.values()):
            _, known = await masked(texts)
        job = self.runtime.job(args, self.runtime.roots.allowing(self._typed_roots(args)), known, dry_run=plan)
        tally = Tally()
        tally.add(await task.run(args, job))
        return replies.planned(job, plan, tally)

    async def _continue(self, args: ContinueArgs, on_progress: OnProgress | None) -> Reply:
        session = await self.runtime.sessions.get(checked_id(args.session_id))
        has_work = args.message or session.status not in ("complete", "running")
        if has_work and not await self._resume(session.id, args.message, may_detach=True) and args.message:
            raise InputError("The job is still running. Wait for it with gemini_continue, then send the message.")
        return await self._runner.wait(session.id, self._seconds_to_wait(args.wait_seconds), on_progress)

    async def _resume(self, session_id: str, message: str | None, *, may_detach: bool) -> bool:
        """False if some process runs it already."""
        sessions = self.runtime.sessions
        lease = await self._runner.acquire(session_id)
        if lease is None:
            return False
        try:
            session = await sessions.read(session_id, "session", Session)
            request = await sessions.read(session_id, "order", JobRequest)
            if session is None or request is None:
                raise StorageError(f"Session {session_id} has lost its arguments. Start the job again.")
            known = recall(request.secrets_half, self.runtime.local_files, session_id)
            if message:  # It replaces a message that was never answered.
                message, known = await masked(message, known)
                request.messages[session.answered :] = [str(message)]
                request.secrets_half = remember(known, self.runtime.local_files, session_id)
                session.turn = session.turn and session.answered
            args = TASKS[session.task].arguments.model_validate(request.arguments)
            detach = may_detach and args.detaches()
            self.runtime.get_ready(args, here=not detach)
        except BaseException:
            await sessions.run(lease.release)
            raise
        await self._runner.launch(session, request, lease, known, detach=detach)
        return True

    async def _status(self, args: StatusArgs) -> Reply:
        sessions = self.runtime.sessions
        if args.session_id is None:
            backend = None if args.backend == "auto" else args.backend
            backends, recent = await asyncio.gather(
                self.runtime.router.describe(backend), sessions.recent(RECENT_SESSIONS, backend=backend)
            )
            return Reply(
                status="complete", result={"backends": backends, "sessions": list(map(replies.listed, recent))}
            )
        session = await sessions.get(checked_id(args.session_id))
        reply, result = await self.runtime.framed(session)
        only = Filter(args.severity, args.path and await self._as_in_result(args.path, session))
        version = f"{session.turn} {[len(each.items) for each in result.lists.values()]}"
        return await asyncio.to_thread(page, reply, result, cursor=args.cursor, only=only, version=version)

    async def _as_in_result(self, typed: str, session: Session) -> str:
        """A relative path is taken as the result spells it."""
        if not (typed.startswith(("~", "@")) or Path(typed).is_absolute()):
            return typed
        request, roots = await self.runtime.sessions.read(session.id, "order", JobRequest), self.runtime.roots
        base = roots.interpret(
            (session.input and session.input.root) or (request and request.arguments.get("cwd")) or "."
        )
        there = replace(roots, project=base, cwd=base)
        return there.label(there.interpret(typed))

    async def _cancel(self, args: CancelArgs) -> Reply:
        sessions, session_id = self.runtime.sessions, checked_id(args.session_id)
        await sessions.require(session_id)
        await self._runner.stop(session_id)
        if not args.forget:
            return (await self.runtime.framed(await sessions.get(session_id)))[0]
        await self.runtime.delete(session_id, with_cached=True)
        return Reply(status="cancelled", session_id=session_id, result={"forgotten": True})

    def _seconds_to_wait(self, seconds: float | None) -> float:
        return seconds if seconds is not None else math.inf if self._at_terminal else self.runtime.settings.wait_seconds

    def _typed_roots(self, args: JobArguments) -> list[Path]:
        if not self._at_terminal:
            return []
        cwd = [self.runtime.roots.interpret(args.cwd)] if args.cwd else []
        return cwd + [self.runtime.roots.allowing(cwd).at(args.cwd).interpret(path) for path in args.typed_paths()]
