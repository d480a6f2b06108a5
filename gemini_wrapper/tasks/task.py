"""What a task is: a model of its arguments, and plain functions over `Job`."""

import contextlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, WithJsonSchema

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.journal import Caching
from gemini_wrapper.asking.outcome import Outcome
from gemini_wrapper.domain.base import Access, Depth, Record, Tier
from gemini_wrapper.domain.stored import TaskResult


def parse_if_json(value: object) -> object:
    """Some clients send a list or an object as its JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _as_list(value: object) -> object:
    parsed = parse_if_json(value)
    if isinstance(value, str) and not (isinstance(parsed, list) and all(isinstance(each, str) for each in parsed)):
        return [value]
    return parsed


ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_ALIAS_IN_ANY_CASE = BeforeValidator(
    lambda name: low if (low := str(name).lower()) in ("auto", "flash", "pro") else name
)
AS_LIST = BeforeValidator(_as_list)

Text = Annotated[str, Field(pattern=r"\S"), WithJsonSchema({"type": "string"})]
Texts = Annotated[tuple[Text, ...], AS_LIST]
OneOrMore = Annotated[
    Texts, WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]})
]
AnyCaseDepth = Annotated[Depth, ANY_CASE]
Paths = Annotated[OneOrMore, Field(min_length=1, description="Files or folders.")]
Pattern = Annotated[OneOrMore, Field(description='Globs such as "*.{ts,tsx}". A leading ! excludes.')]
ContextFiles = Annotated[Texts, Field(description="Files or folders to read first.")]
WaitSeconds = Annotated[float | None, Field(ge=0, description="How long to wait before the reply says running.")]


class Arguments(Record):
    model_config = ConfigDict(extra="forbid", frozen=True)


class JobArguments(Arguments):
    """What every task takes."""

    backend: Annotated[str | None, ANY_CASE] = Field(None, description="auto, or a backend that status lists.")
    model: Annotated[str, _ALIAS_IN_ANY_CASE] = Field(
        "auto", pattern=r"^\w[\w./:@\[\]-]*$", description="auto, flash, pro or a model id."
    )
    cwd: str | None = Field(None, description="The folder that relative paths start from.")
    timeout_ms: int = Field(3_600_000, gt=0, le=7 * 86_400_000, description="The job's deadline.")
    wait_seconds: WaitSeconds = None
    dry_run: bool = Field(False, description="Only count the calls and tokens.")

    def title(self) -> str:
        """Enough to recognise the session by."""
        raise NotImplementedError

    def tier(self) -> Tier:
        """What the model `auto` means."""
        return "flash"

    def needs_model(self) -> bool:
        """If it may turn out not to, the lack of a backend is no reason not to start."""
        return True

    def detaches(self) -> bool:
        return False

    def tools(self) -> Access:
        return "none"

    def typed_paths(self) -> tuple[str, ...]:
        return ()

    def caching(self) -> Caching:
        """Answers are shared between jobs only where asking again should give the same."""
        return "private"


class CachedArguments(JobArguments):
    """For a task whose answers are worth sharing between jobs."""

    fresh: bool = Field(False, description="Do not reuse cached answers.")

    def caching(self) -> Caching:
        return "fresh" if self.fresh else "shared"


A = TypeVar("A", bound=JobArguments)
R = TypeVar("R", bound=TaskResult)


@dataclass(frozen=True, kw_only=True)
class Tool:
    """Something that both front ends offer."""

    name: str
    command: str
    gist: str
    """For the list of commands."""
    description: str
    arguments: type[Arguments]
    returns: str = ""
    """What `result` holds, for the docs."""
    positional: str | None = None
    """The argument that needs no option name on the command line."""
    read_only: bool = True
    """Whether it leaves the project's files alone."""
    destructive: bool = False
    open_world: bool = True


@dataclass(frozen=True, kw_only=True)
class Task(Tool, Generic[A, R]):
    arguments: type[A]
    result: type[R]
    run: Callable[[A, Job], Awaitable[Outcome[R | None]]]
    follow_up: Callable[[A, R, str, Job], Awaitable[Outcome[R | None]]]
    """Takes the previous turn's result and the caller's message."""
    amend: Callable[[A, str], A] | None = None
    """Folds a message into the arguments of a task that has had no answer yet."""


AnyTask = Task[Any, Any]
