"""What all the jobs of one process share."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.journal import Journal
from gemini_wrapper.domain.base import Access
from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.models.base import Backend
from gemini_wrapper.models.client import ModelClient
from gemini_wrapper.models.dry_run import DryRun
from gemini_wrapper.models.monitor import Monitor
from gemini_wrapper.models.routing import Router, Target
from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.secrets import KnownSecrets
from gemini_wrapper.reports.formats import FORMATS
from gemini_wrapper.reports.markdown import markdown
from gemini_wrapper.reports.repository import Repository
from gemini_wrapper.service import replies
from gemini_wrapper.service.tools import TASKS
from gemini_wrapper.sessions.local_files import LocalFiles
from gemini_wrapper.sessions.records import Session
from gemini_wrapper.sessions.sessions import Sessions, open_store
from gemini_wrapper.sessions.store import Lease, Store
from gemini_wrapper.settings import Settings
from gemini_wrapper.tasks.task import JobArguments


def _title(session: Session) -> str:
    return f"{TASKS[session.task].command} {session.title}"


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    roots: Roots
    router: Router
    sessions: Sessions
    local_files: LocalFiles

    @classmethod
    def of(cls, settings: Settings, backends: Sequence[Backend] | None, store: Store | None) -> Self:
        roots = Roots.of(settings)
        may_be_in_redis = settings.store == "files" and bool(settings.redis_url)
        sessions = Sessions(store or open_store(roots.project, settings), may_be_in_redis=may_be_in_redis)
        return cls(settings, roots, Router(settings, backends), sessions, LocalFiles(roots.project, settings))

    def job(
        self,
        args: JobArguments,
        roots: Roots,
        known: KnownSecrets,
        *,
        session: Session | None = None,
        lease: Lease | None = None,
        dry_run: DryRun | None = None,
    ) -> Job:
        journal = Journal(self.sessions, session.id if session else "", lease, caching=args.caching())
        client = partial(ModelClient, monitor=Monitor(), seconds=args.timeout_ms / 1000, store=journal, dry_run=dry_run)
        is_resumed = bool(session and session.usage)
        first = client(self._route(args, must_be_usable=False), is_first_run=not is_resumed)
        second = None
        if self.settings.second_opinion:
            route = self.router.route(self.settings.second_opinion, "auto", "pro", must_be_usable=False)
            second = client(route, is_second_opinion=True)
        return Job(roots.at(args.cwd), self.settings, journal, first, second, dry_run, known, is_resumed)

    def get_ready(self, args: JobArguments, *, here: bool = True) -> None:
        """Fail at once if a model is needed and none can be reached; else start it while the files are gathered."""
        backend = self._route(args, must_be_usable=args.needs_model())[0].backend
        if here and args.needs_model():
            backend.prepare(args.tools())

    def _route(self, args: JobArguments, *, must_be_usable: bool) -> list[Target]:
        # A backend that cannot be given a workspace is sent the files instead, but nothing can replace a search.
        needed: Access = "search" if args.tools() == "search" else "none"
        return self.router.route(args.backend, args.model, args.tier(), access=needed, must_be_usable=must_be_usable)

    def roots_of(self, session_id: str) -> Roots:
        return self.roots.allowing(self.local_files.allowed(session_id))

    async def framed(self, session: Session, result: StoredResult | None = None) -> tuple[Reply, StoredResult]:
        """The reply and the result to put in it, with a report and staged files that exist on this machine."""
        reply = replies.frame(session)
        result = result or await self.sessions.result(session)
        if not session.has_result:
            return reply, result
        if result.staged:
            result.head["staged_dir"] = str(self.local_files.staged_folder(session.id))
            result.advice = f'gemini_apply(session_id="{session.id}") writes the staged files into the project.'
        report = self.local_files.current_report(session)
        if report is None:
            text = await asyncio.to_thread(markdown, _title(session), reply, result)
            report = await asyncio.to_thread(self.local_files.put_result, session, text, result.staged)
        return reply.model_copy(update={"report": str(report)}), result

    async def report(self, session: Session, kind: str) -> str:
        base = Path(session.input.root) if session.input and session.input.root else self.roots.cwd
        reply, result = await self.framed(session)
        repository = Repository(base, self.roots.project)
        return await asyncio.to_thread(FORMATS[kind], _title(session), reply, result, repository)

    async def delete(self, session_id: str, *, with_cached: bool) -> None:
        await self.sessions.run(lambda: self.sessions.store.delete(session_id, with_cached=with_cached))
        await self.sessions.run(self.local_files.remove, session_id)

    async def close(self) -> None:
        await self.router.close()
        self.sessions.close()
