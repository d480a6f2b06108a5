"""Trying a call again: a few times after a crash, and until the job's deadline while the service is busy."""

import asyncio
import contextlib

from gemini_wrapper.errors import BusyError, CrashError, DeadlineError
from gemini_wrapper.models.base import Completer, Completion, Request

CRASH_WAITS_SECONDS = (0.2, 1, 4)


class Retrying:
    def __init__(self, inner: Completer, *, seconds: float) -> None:
        """`inner` is rate limited, and so does the waiting after a refusal."""
        self._inner, self._seconds = inner, seconds
        self._deadline = asyncio.get_running_loop().time() + seconds
        self._refusal: BusyError | None = None
        """The latest, if no call has been answered since."""

    async def complete(self, request: Request) -> Completion:
        waits = iter(CRASH_WAITS_SECONDS)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout_at(self._deadline):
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
        reached = f"The job reached its deadline of {self._seconds:g} s (timeout_ms)"
        if self._refusal:
            raise type(self._refusal)(f"{reached} while it waited. {self._refusal}")
        raise DeadlineError(f"{reached}.")
