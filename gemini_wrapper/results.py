"""The shapes that every task's outcome shares, so that replies, pages and reports are written once."""

import difflib
import json
import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, PlainSerializer

from gemini_wrapper.errors import WrapperError

MOST_DEPTH = 64
"""Of JSON from a caller or a model."""

Json = dict[str, Any]
Status = Literal["complete", "running", "partial", "invalid", "failed", "cancelled", "planned"]
CheckName = Literal["format", "scope", "completeness", "citations", "patterns"]
Outcome = Literal["passed", "failed", "skipped"]
Access = Literal["none", "search", "read", "write"]
"""The tools that a model gets."""
Tier = Literal["flash", "pro"]
Severity = Literal["critical", "high", "medium", "low", "info"]

CHECKS: tuple[CheckName, ...] = get_args(CheckName)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class Model(BaseModel):
    # Building validators on first use keeps the server's and the terminal's start short.
    model_config = ConfigDict(defer_build=True)


def with_a_break(item: Json) -> Json:
    """A hook for compiled code that goes through a long list: other threads get a turn only while Python code runs."""
    return item


class Listing(Model):
    """A named list of a result, most important item first."""

    items: list[Annotated[Json, AfterValidator(with_a_break), PlainSerializer(with_a_break)]]
    brief: tuple[str, ...] = ()
    """The fields to keep of an item when the reply has no room for all of them."""
    shown: int | None = None
    """How many leading items belong in the reply; the others are only paged. None means all."""

    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for item in self.items for name in item))


class Staged(Model):
    """A file that waits for `gemini_apply`. Its texts are masked."""

    text: str | None
    """None deletes the file."""
    original: str | None = None
    base_hash: str | None = None
    """Of the bytes that were read. None if there was no file."""
    problems: list[str] = []

    @property
    def change(self) -> str:
        if self.text == self.original:
            return "unchanged"
        return "deleted" if self.text is None else "added" if self.original is None else "modified"

    def diff(self, path: str) -> str:
        before, after = (re.findall(r".*\n|.+", text or "") for text in (self.original, self.text))
        names = "/dev/null" if self.original is None else f"a/{path}", "/dev/null" if self.text is None else f"b/{path}"
        lines = difflib.unified_diff(before, after, *names)
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


class Result(Model):
    head: Json = {}
    lists: dict[str, Listing] = {}
    staged: dict[str, Staged] = {}
    diagram: list[tuple[str, str, int]] = []
    """Who imports whom, and how often."""
    read: list[str] = []
    """The paths of the files that were gathered."""
    checked: tuple[CheckName, ...] = ()
    """The checks that the task ran, besides the engine's own on format and completeness."""
    advice: str | None = None
    """A call worth making next."""
    memory: Json = {}
    """What a follow-up needs to know. Never shown."""

    def items(self, name: str) -> list[Json]:
        return self.lists[name].items if name in self.lists else []


class Input(Model):
    """Every file counted in `files` is in exactly one of sent, not_sent, skipped and unread."""

    files: int
    sent: int
    not_sent: int | None = None
    """Read here, but not needed by a model."""
    skipped: dict[str, int] = {}
    unread: int = 0
    redactions: int = 0
    shards: int = 0
    root: str | None = None
    """The folder that paths are relative to, when it is not the project."""


class Usage(Model):
    backend: str | None = None
    models: list[str] = []
    calls: int = 0
    cached_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0


class Validation(Model):
    valid: bool
    checks: dict[CheckName, Outcome]
    rejected: int = 0
    warnings: list[str] = []


class Progress(Model):
    done: int
    total: int
    eta_seconds: int | None = None
    waiting_on: str | None = None
    retry_seconds: int | None = None
    """While a refusal is waited out, the time until the next try."""


class Failure(Model):
    code: str
    message: str

    @classmethod
    def of(cls, error: WrapperError) -> Self:
        return cls(code=error.code, message=clip(str(error), 2_000))


class Reply(Model):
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


def without_empty(fields: Json) -> Json:
    """`data` fits a caller's own schema, under which null or an empty list is an answer too."""
    return {name: value for name, value in fields.items() if name == "data" or value not in (None, "", [], {}, ())}


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MOST_DEPTH + 1):
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [member for members in nested for member in members]):
            return False
    return True


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def clip_strings(value: Any, limit: int) -> Any:
    if isinstance(value, dict):
        return {name: clip_strings(member, limit) for name, member in value.items()}
    if isinstance(value, list):
        return [clip_strings(member, limit) for member in value]
    return clip(value, limit) if isinstance(value, str) else value


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
