"""What a step gave, with its account of files, calls and checks. Accounts add up, and a reply is made from the sum."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from gemini_wrapper.domain.reply import CHECKS, CheckName, CheckState, Input, Status, Usage, Validation
from gemini_wrapper.domain.stored import Listing
from gemini_wrapper.errors import (
    BusyError,
    DeadlineError,
    InvalidAnswerError,
    JobStoppedError,
    QuotaError,
    TooManyCallsError,
    UnreadError,
    WrapperError,
)
from gemini_wrapper.formatting import clip
from gemini_wrapper.project.documents import DRAFT, Document

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
R = TypeVar("R")

MAX_WARNINGS = 8
_WILL_PASS = (QuotaError, TooManyCallsError, BusyError, DeadlineError, UnreadError, JobStoppedError)


@dataclass(frozen=True)
class Rejection:
    title: str
    reason: str
    item: object = field(default=None, compare=False)
    """As the model wrote it."""


@dataclass(frozen=True)
class Outcome(Generic[T_co]):
    value: T_co
    tally: "Tally"
    error: WrapperError | None = None
    """Why the value is missing or incomplete. It enters the account when the outcome is added to one."""

    def then(self: "Outcome[T | None]", convert: Callable[[T], R]) -> "Outcome[R | None]":
        return Outcome(None if self.value is None else convert(self.value), self.tally, self.error)


@dataclass
class Tally:
    """A function that takes several steps keeps one of its own, and returns it in its outcome."""

    usage: Usage = field(default_factory=Usage)
    base: Path | None = None
    documents: dict[str, Document] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    sent: set[str] = field(default_factory=set)
    searched: set[str] = field(default_factory=set)
    """Files that were ranked, and open to look-ups."""
    unsent: dict[str, str] = field(default_factory=dict)
    """Files of a prompt that got no answer. Those that were gathered are unread, unless another prompt had them."""
    lost: dict[str, str] = field(default_factory=dict)
    """Files that are unread whatever else had them, each with the reason."""
    shards: int = 0
    steps_done: int = 0
    rejected: list[Rejection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    ran: set[CheckName] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    stop: WrapperError | None = None
    """Why the work is not finished."""
    unsettled: WrapperError | None = None
    """Why some claims are neither accepted nor rejected. Like an unread file, this stops nothing else."""
    invalid: InvalidAnswerError | None = None
    """The first answer that stayed wrong."""

    def add(self, outcome: Outcome[T]) -> T:
        """Takes the outcome's account into this one, and gives its value."""
        other = outcome.tally
        self.usage += other.usage
        self.base = other.base or self.base
        self._know(other.documents.values())
        self.skipped |= other.skipped
        self.sent |= other.sent
        self.searched |= other.searched
        self.unsent |= other.unsent
        self.lost |= other.lost
        self.shards += other.shards
        self.steps_done += other.steps_done
        self.rejected += other.rejected
        self.ran |= other.ran
        self.failed |= other.failed
        self.unsettled = self.unsettled or other.unsettled
        for warning in other.warnings:
            self.warn(warning)
        for error in filter(None, (other.stop, other.invalid, outcome.error)):
            self.fail(error)
        return outcome.value

    def outcome(self, value: T, *checks: CheckName) -> Outcome[T]:
        """`checks` are those that the function ran itself."""
        self.ran.update(checks)
        return Outcome(value, self)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def warn_of_encodings(self, documents: Iterable[Document]) -> None:
        if assumed := [f"{each.path} as {each.assumed_encoding}" for each in documents if each.assumed_encoding]:
            self.warn(f"The encoding had to be assumed ({len(assumed):,}): {clip(', '.join(assumed[:20]), 350)}.")

    def fail(self, error: WrapperError) -> None:
        if isinstance(error, InvalidAnswerError):
            self.failed, self.invalid = self.failed | error.checks, self.invalid or error
            self.warn(str(error))
        elif self.stop is None or isinstance(self.stop, JobStoppedError):
            self.stop = error

    def note_prompt(self, documents: Iterable[Document], *, failure: WrapperError | None = None) -> None:
        """A model's own drafts are not input."""
        own = [each for each in documents if each.note != DRAFT]
        if failure:
            self.unsent |= {each.path: str(failure) for each in own}
        else:
            self._know(own)
            self.sent |= {each.path for each in own}

    def _know(self, documents: Iterable[Document]) -> None:
        for each in documents:
            self.documents.setdefault(each.path, each)

    @property
    def unread(self) -> dict[str, str]:
        missed = self.documents.keys() - self.sent
        return {path: why for path, why in self.unsent.items() if path in missed} | self.lost

    @property
    def has_gaps(self) -> bool:
        return bool(self.unsettled or self.unread)

    @property
    def is_whole(self) -> bool:
        return not (self.lost or self.rejected)

    @property
    def status(self) -> Status:
        if self.stop:
            return "partial" if isinstance(self.stop, _WILL_PASS) or self.steps_done else "failed"
        if self.has_gaps and (self.steps_done or not self.failed):
            return "partial"
        return "invalid" if self.failed else "complete"

    def validation(self, status: Status) -> Validation:
        is_unfinished = self.unread or status in ("partial", "cancelled", "failed")
        failed = self.failed | ({"completeness"} if is_unfinished else set())
        ran = self.ran if self.usage.calls or self.usage.cached_calls else self.ran & {"completeness"}
        checks: dict[CheckName, CheckState] = {
            check: "failed" if check in failed else "passed" if check in ran else "skipped" for check in CHECKS
        }
        warnings = [clip(warning, 400) for warning in self.warnings[:MAX_WARNINGS]]
        return Validation(valid=status == "complete", checks=checks, rejected=len(self.rejected), warnings=warnings)

    def input(self, project: Path | None) -> Input | None:
        unread, skipped = self.unread, self._only_skipped()
        known = self.documents.keys() | unread.keys() | self.searched
        if not (known or skipped):
            return None
        sent, searched = len(self.sent - unread.keys()), len(self.searched - self.sent - unread.keys())
        return Input(
            files=len(known) + len(skipped),
            sent=sent,
            searched=searched or None,
            not_sent=len(known) - sent - searched - len(unread) or None,
            skipped=Counter(skipped.values()),
            unread=len(unread),
            redactions=sum(len(document.secrets) for document in self.documents.values()),
            shards=self.shards,
            root=None if self.base in (project, None) else str(self.base),
        )

    def appendix(self) -> dict[str, Listing]:
        """What the result leaves out, and why."""
        lists = {
            "rejected": [{"title": each.title, "reason": each.reason} for each in self.rejected],
            "unread": [{"path": path, "reason": why} for path, why in self.unread.items()],
            "skipped": [{"path": path, "reason": why} for path, why in self._only_skipped().items()],
        }
        return {name: Listing(items=items, shown=0) for name, items in lists.items() if items}

    def _only_skipped(self) -> dict[str, str]:
        return {path: why for path, why in self.skipped.items() if path not in self.lost and path not in self.documents}
