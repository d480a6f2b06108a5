"""The innermost wrapper: what may be sent to a backend, and how much is taken back."""

import asyncio
import contextlib
from dataclasses import dataclass, replace

from gemini_wrapper.errors import NoBackendError, RefusedError, TooLargeError
from gemini_wrapper.models.base import Completion, Request
from gemini_wrapper.models.monitor import Monitor
from gemini_wrapper.models.routing import Target

MAX_REPLY_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class Bounded:
    target: Target

    async def complete(self, request: Request) -> Completion:
        backend = self.target.backend
        if self.target.obstacle:
            raise NoBackendError(f"No model can be reached: {self.target.obstacle}.")
        if request.workspace and not backend.offers(request.access):
            raise NoBackendError(f"{backend.name} cannot take over an agent's run. Name it as backend.")
        if request.tokens > backend.max_prompt_tokens:
            raise TooLargeError(f"{backend.name} takes {backend.max_prompt_tokens:,} tokens at most.")
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None) as listening:
                completion = await backend.complete(replace(request, monitor=_Limiting(request.monitor, listening)))
                if len(completion.text) <= MAX_REPLY_CHARACTERS:
                    return replace(completion, backend=backend.name)
        raise RefusedError(f"The model's reply ran past {MAX_REPLY_CHARACTERS:,} characters, the limit for one call.")


class _Limiting(Monitor):
    """Hangs up on a reply that does not end."""

    def __init__(self, outer: Monitor, listening: asyncio.Timeout) -> None:
        self._outer, self._listening, self._heard = outer, listening, 0

    def hear(self, text: str) -> None:
        if self._heard <= MAX_REPLY_CHARACTERS < self._heard + len(text):
            self._listening.reschedule(0)
        self._heard += len(text)
        self._outer.hear(text)

    def wait(self, cause: str, seconds: float) -> None:
        self._outer.wait(cause, seconds)
