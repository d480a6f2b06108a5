"""What is stored, and its format."""

import json
import re
import secrets
from datetime import UTC, datetime
from typing import Any

from gemini_wrapper.errors import InputError, StorageError
from gemini_wrapper.results import (
    Failure,
    Input,
    Json,
    Model,
    Progress,
    Status,
    Usage,
    Validation,
    compact,
    with_a_break,
)

FORMAT = 1
SESSION_ID = re.compile(r"\d{6}-\d{6}-[0-9a-f]{6}")
_SLICE = 500


class Session(Model):
    """The small part of a session, rewritten as the job goes on."""

    id: str
    task: str
    title: str
    status: Status
    updated: datetime
    turn: int | None = None
    """The latest turn that left a result: 0 for the task itself, then one for each follow-up."""
    settled: int = 0
    """How many turns ran to their end with every file read, and need not run again."""
    answered: int = 0
    """How many follow-ups have had an answer."""
    summary: str | None = None
    validation: Validation | None = None
    input: Input | None = None
    usage: Usage | None = None
    progress: Progress | None = None
    has_result: bool = False
    """Whether the latest run got as far as one."""
    unapplied: int = 0
    """How many staged files wait for `gemini_apply`."""
    tail: str | None = None
    """While it runs, the end of what the model is writing."""
    error: Failure | None = None


class Order(Model):
    """What was asked, with secrets masked."""

    arguments: Json
    messages: list[str] = []
    """Follow-ups, each a turn after the task's own."""


class Applied(Model):
    hashes: dict[str, str | None] = {}
    """For each staged text that was applied, the hash of the bytes written. None for a deletion."""


class DamagedError(StorageError):
    pass


class NewerFormatError(StorageError):
    pass


def new_session_id() -> str:
    """Ids sort by age."""
    return f"{datetime.now(UTC):%y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def checked_id(typed: str) -> str:
    session_id = typed.strip().lower().removeprefix("gemini-")
    if not SESSION_ID.fullmatch(session_id):
        raise InputError(f"{typed[:80]!r} is not a session id. gemini_status lists the recent sessions.")
    return session_id


def result_part(turn: int) -> str:
    return f"result-{turn}"


def encode(value: Any) -> bytes:
    data = value.model_dump(mode="json", exclude_defaults=True) if isinstance(value, Model) else value
    return _in_slices({"format": FORMAT, "data": data}).encode(errors="replace")


def _in_slices(value: Any) -> str:
    """As `compact`, which holds Python's lock throughout, and so on a long list would stall other calls."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{compact(str(name))}:{_in_slices(member)}" for name, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(compact(value[at : at + _SLICE])[1:-1] for at in range(0, len(value), _SLICE)) + "]"
    return compact(value)


def decode(stored: bytes, name: str) -> Any:
    try:
        envelope = json.loads(stored, object_hook=with_a_break)
        version, data = envelope["format"], envelope["data"]
    except (ValueError, LookupError, TypeError):
        raise DamagedError(f"{name} is damaged. Start the job again: finished calls come from the cache.") from None
    if version != FORMAT:
        raise NewerFormatError(
            f"{name} has format {version}, and this gemini-wrapper reads format {FORMAT}. Upgrade it."
        )
    return data
