"""Trying a call again: a few times after a crash, and until the job's deadline while the service is busy."""

import asyncio

from gemini_wrapper.backends.base import Completer, Completion, Request
from gemini_wrapper.errors import BusyError, CrashError, DeadlineError

CRASH_WAITS_SECONDS = (0.2, 1, 4)


class Retrying:
    def __init__(self, inner: Completer, *, seconds: float) -> None:
        """`inner` is rate limited, and so does the waiting after a refusal."""
        self._inner, self._seconds = inner, seconds
        self._deadline = asyncio.get_running_loop().time() + seconds
        self._refusal: BusyError | None = None
        """The latest, if no call has been answered since."""

    async def complete(self, request: Request) -> Completion:
        try:
            async with asyncio.timeout_at(self._deadline):
                return await self._until_answered(request)
        except TimeoutError:
            reached = f"The job reached its deadline of {self._seconds:g} s (timeout_ms)"
            if self._refusal:
                raise type(self._refusal)(f"{reached} while it waited. {self._refusal}") from None
            raise DeadlineError(f"{reached}.") from None

    async def _until_answered(self, request: Request) -> Completion:
        waits = iter(CRASH_WAITS_SECONDS)
        while True:
            try:
                completion = await self._inner.complete(request)
            except BusyError as refusal:
                self._refusal = refusal
            except CrashError:
                if (wait := next(waits, None)) is None:
                    raise
                await asyncio.sleep(wait)
            else:
                self._refusal = None
                return completion
