"""What all the jobs of one process share."""

from dataclasses import dataclass
from typing import Self

from gemini_wrapper.context.roots import Roots, launch_folder
from gemini_wrapper.engine.answering import Plan
from gemini_wrapper.engine.calling import Caller
from gemini_wrapper.engine.job import Job
from gemini_wrapper.engine.journal import Journal
from gemini_wrapper.engine.ledger import Ledger
from gemini_wrapper.engine.routing import Router
from gemini_wrapper.sessions.sessions import Sessions, open_store
from gemini_wrapper.sessions.shelf import Shelf
from gemini_wrapper.sessions.store import Lease
from gemini_wrapper.settings import Settings
from gemini_wrapper.tasks.task import JobArguments


@dataclass(frozen=True)
class Host:
    settings: Settings
    roots: Roots
    router: Router
    sessions: Sessions
    shelf: Shelf

    @classmethod
    def from_environment(cls) -> Self:
        settings = Settings.load()
        roots = Roots.of(launch_folder(), settings)
        return cls(
            settings, roots, Router(settings), Sessions(open_store(roots.project)), Shelf(roots.project, settings)
        )

    def job(
        self,
        args: JobArguments,
        roots: Roots,
        *,
        session_id: str = "",
        lease: Lease | None = None,
        plan: Plan | None = None,
    ) -> Job:
        route = self.router.route(args.backend, args.model, args.tier() or "flash", must_be_usable=False)
        ledger = Ledger()
        return Job(
            roots=roots.at(args.cwd),
            settings=self.settings,
            ledger=ledger,
            journal=Journal(self.sessions, session_id, lease, caching=args.caching()),
            caller=Caller(route, ledger, seconds=args.timeout_ms / 1000),
            plan=plan,
        )

    def get_ready(self, args: JobArguments) -> None:
        """Fail at once if no model can be reached; else start the backend while the files are gathered."""
        self.router.route(args.backend, args.model, args.tier() or "flash")[0].backend.prepare()

    async def close(self) -> None:
        await self.router.close()
        self.sessions.close()
