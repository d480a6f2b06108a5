"""What the two ways of asking, for JSON and for text, have in common."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from gemini_wrapper.backends.base import Completion
from gemini_wrapper.engine.prompts import Prompt
from gemini_wrapper.errors import BlockedError, InvalidAnswerError, UnreadError
from gemini_wrapper.results import Json

T = TypeVar("T")

MOST_REPAIRS = 2
MOST_CONTINUATIONS = 50
MOST_FRUITLESS_CUTS = 4
MOST_UNREAD_REPLIES = 1
EMPTY = "The model's answer was empty: it was blocked, thinking used up the output, or the service is overloaded."
NO_RECEIPTS = "The model did not return the receipts, so it may not have seen every file."

_THREAD = ThreadPoolExecutor(1, thread_name_prefix="answers")


async def aside(work: Callable[..., T], *arguments: object) -> T:
    """For reading and checking JSON, which is pure Python: more threads would only crowd out the event loop."""
    return await asyncio.wrap_future(_THREAD.submit(work, *arguments))


@dataclass(frozen=True)
class Exchange:
    """The line to a model for one question, and a draft of its answer that outlives a crash."""

    call: Callable[[Prompt], Awaitable[Completion]]
    draft: Any
    save_draft: Callable[[Any], Awaitable[None]]
    heard: Sequence[Completion] = ()
    """Every reply to `call` so far."""


@dataclass(frozen=True)
class Answer:
    value: Any
    rejected: list[Json] = field(default_factory=list)


class Patience:
    """How many more replies may fail to bring an answer closer."""

    def __init__(self) -> None:
        self._calls = self._unread = self._fruitless = 0

    async def call(self, exchange: Exchange, prompt: Prompt) -> Completion:
        """A reply that is neither empty nor blocked."""
        self._calls += 1
        if self._calls > MOST_CONTINUATIONS:
            raise UnreadError(f"The answer was still unfinished after {MOST_CONTINUATIONS} continuations.")
        while True:
            try:
                completion = await exchange.call(prompt)
            except BlockedError as blocked:
                self.unread(blocked)
                continue
            if completion.text.strip():
                return completion
            self.unread(UnreadError(EMPTY))

    def unread(self, error: UnreadError) -> None:
        self._unread += 1
        if self._unread > MOST_UNREAD_REPLIES:
            raise error

    def fruitless(self, why: str) -> None:
        self._fruitless += 1
        if self._fruitless > MOST_FRUITLESS_CUTS:
            raise InvalidAnswerError(why)

    def progressed(self) -> None:
        self._unread = self._fruitless = 0
