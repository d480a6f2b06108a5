"""A job's running account of files, calls, checks and progress."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from gemini_wrapper.backends.client import ModelClient
from gemini_wrapper.backends.monitor import Monitor
from gemini_wrapper.context.corpus import Corpus
from gemini_wrapper.context.documents import DRAFT, Document, secrets_of
from gemini_wrapper.context.secrets import NO_SECRETS
from gemini_wrapper.context.shards import Shard
from gemini_wrapper.errors import (
    BusyError,
    DeadlineError,
    InvalidAnswerError,
    QuotaError,
    TooManyCallsError,
    UnreadError,
    WrapperError,
)
from gemini_wrapper.results import (
    CHECKS,
    CheckName,
    Input,
    Json,
    Listing,
    Outcome,
    Status,
    Validation,
    clip,
)

MOST_WARNINGS = 8


class Ledger:
    def __init__(self) -> None:
        self.monitor = Monitor()
        self.usage = self.monitor.usage
        self.clients: list[ModelClient] = []
        self.base: Path | None = None
        self.documents: dict[str, Document] = {}
        self.secrets = NO_SECRETS
        self._skipped: dict[str, str] = {}
        self.stop: WrapperError | None = None
        """Why no more calls are made."""
        self.ran: set[CheckName] = set()
        self.shards = 0
        self._failed: set[str] = set()
        self._warnings: list[str] = []
        self.rejected: list[Json] = []
        self._open_pieces: Counter[str] = Counter()
        self._unread: dict[str, str] = {}

    def note_gathered(self, corpus: Corpus) -> None:
        """It may run in a thread, so it replaces what others could be going through."""
        self.base = corpus.base
        self.documents = self.documents | {document.path: document for document in corpus.documents}
        self.secrets = self.secrets.and_also(secrets_of(corpus.documents))
        self._skipped = self._skipped | corpus.skipped
        self.ran.add("completeness")

    def warn(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.append(warning)

    def fail(self, error: WrapperError) -> None:
        """Note why a step gave nothing."""
        if isinstance(error, InvalidAnswerError):
            self._failed |= error.checks
            self.warn(str(error))
        else:
            self.stop = self.stop or error
            for client in self.clients:
                client.close()

    def open(self, shards: Iterable[Shard]) -> None:
        for shard in shards:
            self.shards += 1
            self.monitor.steps_total += 1
            self._open_pieces.update(piece.document.path for piece in shard.pieces)

    def replace(self, shard: Shard, halves: Iterable[Shard]) -> None:
        self.shards -= 1
        self.monitor.steps_total -= 1
        self._open_pieces.subtract(piece.document.path for piece in shard.pieces)
        self.open(halves)

    def close(self, shard: Shard) -> None:
        self.monitor.steps_done += 1
        self._open_pieces.subtract(piece.document.path for piece in shard.pieces)

    def note_sent(self, shard: Shard | None) -> None:
        """For files that a prompt holds outside `Job.over`. A model's own drafts are not input."""
        documents = {path: each for path, each in (shard.documents if shard else {}).items() if each.note != DRAFT}
        self.documents |= {path: each for path, each in documents.items() if path not in self.documents}
        self._open_pieces.update(dict.fromkeys(documents, 0))

    def give_up(self, shard: Shard, error: UnreadError) -> None:
        self._unread |= dict.fromkeys(shard.documents, str(error))
        if isinstance(error, InvalidAnswerError):
            self._failed |= error.checks
        self.warn(f"Some files were not read. {error}")

    def gave_up_on(self, path: str) -> bool:
        return path in self._unread

    def unread(self) -> list[str]:
        """A file counts as read once every piece of it has been answered."""
        return [path for path, pieces in self._open_pieces.items() if pieces]

    def input(self, project: Path | None) -> Input | None:
        if not (self.documents or self._skipped):
            return None
        documents, unread = self.documents.values(), len(self.unread())
        return Input(
            files=len(documents) + len(self._skipped),
            sent=len(self._open_pieces) - unread,
            not_sent=len(documents) - len(self._open_pieces) or None,
            skipped=Counter(self._skipped.values()),
            unread=unread,
            redactions=sum(len(document.secrets) for document in documents),
            shards=self.shards,
            root=None if self.base in (project, None) else str(self.base),
        )

    def appendix(self) -> dict[str, Listing]:
        """What the result leaves out, and why."""
        lists = {
            "rejected": self.rejected,
            "unread": [
                {"path": path, "reason": self._unread.get(path, "The job stopped first.")} for path in self.unread()
            ],
            "skipped": [{"path": path, "reason": why} for path, why in self._skipped.items()],
        }
        return {name: Listing(items=items, shown=0) for name, items in lists.items() if items}

    def status(self) -> Status:
        if self.stop:
            will_pass = isinstance(self.stop, QuotaError | TooManyCallsError | BusyError | DeadlineError | UnreadError)
            return "partial" if will_pass or self.monitor.steps_done else "failed"
        if self.unread() and (self.monitor.steps_done or not self._failed):
            return "partial"
        return "invalid" if self._failed else "complete"

    def validation(self, status: Status) -> Validation:
        failed = self._failed | ({"completeness"} if self.unread() else set())
        ran = self.ran if self.usage.calls or self.usage.cached_calls else self.ran & {"completeness"}

        def outcome(check: CheckName) -> Outcome:
            return "failed" if check in failed else "passed" if check in ran else "skipped"

        return Validation(
            valid=status == "complete",
            checks={check: outcome(check) for check in CHECKS},
            rejected=len(self.rejected),
            warnings=[clip(warning, 400) for warning in self._warnings[:MOST_WARNINGS]],
        )
