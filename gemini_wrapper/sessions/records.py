"""What is stored, and its format."""

import json
import re
import secrets
from datetime import UTC, datetime
from typing import Any

from gemini_wrapper.domain.base import Record
from gemini_wrapper.domain.reply import Failure, Input, Progress, Status, Usage, Validation
from gemini_wrapper.errors import InputError, StorageError
from gemini_wrapper.formatting import Json, compact

FORMAT = 1
SESSION_ID = re.compile(r"\d{6}-\d{6}-[0-9a-f]{6}")


class Session(Record):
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


class JobRequest(Record):
    """What was asked, with secrets masked."""

    arguments: Json
    messages: list[str] = []
    """Follow-ups, each a turn after the task's own."""
    secrets_half: str | None = None
    """Random bytes which, with a file on the machine that ran the job, give the secrets that were masked here."""


class Applied(Record):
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
    data = value.model_dump(mode="json", exclude_defaults=True) if isinstance(value, Record) else value
    return compact({"format": FORMAT, "data": data}).encode(errors="replace")


def decode(stored: bytes, name: str) -> Any:
    try:
        envelope = json.loads(stored)
        version, data = envelope["format"], envelope["data"]
    except (ValueError, LookupError, TypeError):
        raise DamagedError(f"{name} is damaged. Start the job again: finished calls come from the cache.") from None
    if version != FORMAT:
        raise NewerFormatError(
            f"{name} has format {version}, and this gemini-wrapper reads format {FORMAT}. Upgrade it."
        )
    return data
