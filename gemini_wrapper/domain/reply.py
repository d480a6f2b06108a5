"""What a tool call answers."""

from typing import Literal, Self, get_args

from gemini_wrapper.domain.base import Record
from gemini_wrapper.errors import WrapperError
from gemini_wrapper.formatting import Json, clip, without_empty

Status = Literal["complete", "running", "partial", "invalid", "failed", "cancelled", "planned"]
CheckName = Literal["format", "scope", "completeness", "citations", "patterns"]
CheckState = Literal["passed", "failed", "skipped"]

CHECKS: tuple[CheckName, ...] = get_args(CheckName)


class Input(Record):
    """Every file counted in `files` is in exactly one of sent, searched, not_sent, skipped and unread."""

    files: int
    sent: int
    """Whole or in part."""
    searched: int | None = None
    """Ranked and open to look-ups, but not shown to a model."""
    not_sent: int | None = None
    """Read here, but not needed by a model."""
    skipped: dict[str, int] = {}
    unread: int = 0
    redactions: int = 0
    shards: int = 0
    root: str | None = None
    """The folder that paths are relative to, when it is not the project."""


class Usage(Record):
    backend: str | None = None
    models: list[str] = []
    calls: int = 0
    cached_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            backend=other.backend or self.backend,
            models=list(dict.fromkeys([*self.models, *other.models])),
            calls=self.calls + other.calls,
            cached_calls=self.cached_calls + other.cached_calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
        )


class Validation(Record):
    valid: bool
    checks: dict[CheckName, CheckState]
    rejected: int = 0
    warnings: list[str] = []


class Progress(Record):
    done: int
    total: int
    eta_seconds: int | None = None
    waiting_on: str | None = None
    retry_seconds: int | None = None
    """While a refusal is waited out, the time until the next try."""


class Failure(Record):
    code: str
    message: str

    @classmethod
    def of(cls, error: WrapperError) -> Self:
        return cls(code=error.code, message=clip(str(error), 2_000))


class Reply(Record):
    status: Status
    session_id: str | None = None
    result: Json = {}
    omitted: dict[str, int] = {}
    """What the reply had no room for: items of a list, or characters of a text."""
    cursor: str | None = None
    validation: Validation | None = None
    input: Input | None = None
    usage: Usage | None = None
    progress: Progress | None = None
    report: str | None = None
    next: str | None = None
    error: Failure | None = None

    @property
    def is_error(self) -> bool:
        return self.status in ("failed", "invalid")

    def payload(self) -> Json:
        fields = self.model_dump(mode="json")
        return without_empty({name: without_empty(v) if isinstance(v, dict) else v for name, v in fields.items()})
