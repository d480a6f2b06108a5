"""The queue between a job and its workers: streaq, with JSON, so that writing to Redis runs no code."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial
from typing import Any, TypeVar

from coredis.exceptions import RedisError
from pydantic import TypeAdapter
from streaq import Worker

from gemini_wrapper import errors
from gemini_wrapper.domain.base import Record
from gemini_wrapper.formatting import Json
from gemini_wrapper.models.base import Completion, Thinking
from gemini_wrapper.redis_client import TIMEOUT_SECONDS, redis_failure
from gemini_wrapper.settings import APP, Settings

T = TypeVar("T")

TASK = "complete"
MAX_DELIVERIES = 5
_OUTAGES = (RedisError, OSError, errors.StorageError)
_SENT_BACK = (
    errors.BlockedError,
    errors.TooLargeError,
    errors.RefusedError,
    errors.RateLimitError,
    errors.OverloadError,
)


class Call(Record):
    """All that a worker reads of a message. It has no way to ask for a tool."""

    id: str
    prompt: str
    model: str
    enforced_schema: Json | None = None
    attachments: list[tuple[str, str]] = []
    """MIME type and Base64."""
    thinking: Thinking | None = None


def open_queue(settings: Settings) -> Worker[Any]:
    url = settings.redis_url or ""
    if url.startswith("rediss:"):  # Its Redis client would accept a certificate for any host name.
        strict = [
            each for each in ("ssl_check_hostname=true", "ssl_cert_reqs=required") if each.partition("=")[0] not in url
        ]
        url += ("&" if "?" in url else "?") + "&".join(strict)
    queue: Worker[Any] = Worker(
        redis_url=url,
        redis_kwargs={"connect_timeout": TIMEOUT_SECONDS},
        queue_name=f"{APP}:{settings.user_namespace}",
        concurrency=settings.concurrency,
        serializer=partial(json.dumps, default=str),
        deserializer=json.loads,
        idle_timeout=settings.lease_seconds,
    )
    queue.prefetch = settings.concurrency  # It would hold as many again, while other workers are idle.
    return queue


async def connected(settings: Settings, action: Callable[[Worker[Any]], Awaitable[T]], *, patient: bool = True) -> T:
    """A connection for each use costs milliseconds, and leaves none broken after an outage.

    If `patient`, an outage is waited out for as long as a lease lasts, and `action` runs again.
    """
    deadline = None
    while True:
        try:
            async with open_queue(settings) as queue:
                deadline = None
                return await action(queue)
        except (ExceptionGroup, *_OUTAGES) as raised:
            if not isinstance(error := errors.innermost(raised), _OUTAGES):
                raise error from None
            deadline = deadline or time.monotonic() + settings.lease_seconds * patient
            if time.monotonic() >= deadline:
                is_worded = isinstance(error, errors.StorageError)
                raise (error if is_worded else redis_failure(settings.redis_url or "", error)) from None
        await asyncio.sleep(0.2)


def as_reply(outcome: Completion | errors.WrapperError) -> Json:
    return asdict(outcome) if isinstance(outcome, Completion) else {"code": outcome.code, "message": str(outcome)}


def from_reply(reply: Json) -> Completion:
    if "code" in reply:
        kind = next((each for each in _SENT_BACK if each.code == reply["code"]), errors.CrashError)
        raise kind(f"On a worker: {reply['message']}")
    taken = ("text", "model", "input_tokens", "output_tokens", "finished", "obstacle", "reason", "notes")
    return TypeAdapter(Completion).validate_python({name: reply[name] for name in taken if name in reply})
