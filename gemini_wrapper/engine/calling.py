"""One call to a model: paced, retried, counted, and rerouted when its target gives out."""

import asyncio
import contextlib
import itertools
from dataclasses import replace

from gemini_wrapper.backends.base import Backend, Completion, Request
from gemini_wrapper.engine.ledger import Ledger
from gemini_wrapper.engine.pacing import Share
from gemini_wrapper.engine.prompts import Prompt
from gemini_wrapper.engine.routing import Target
from gemini_wrapper.errors import (
    BlockedError,
    CrashError,
    DeadlineError,
    IneligibleError,
    NoBackendError,
    QuotaError,
    RateLimitError,
    RefusedError,
    StopError,
    TooLargeError,
)

CRASH_WAITS_SECONDS = (0.2, 1, 4)
MOST_FRUITLESS_REFUSALS = 7
MOST_REPLY_CHARACTERS = 10_000_000


class ReroutedError(Exception):
    """The job has moved to its next target, whose cache may already hold the answer."""


class Caller:
    def __init__(self, route: list[Target], ledger: Ledger, *, seconds: float) -> None:
        self._route, self._ledger, self._seconds = route, ledger, seconds
        self._deadline = asyncio.get_running_loop().time() + seconds
        self.share = Share()
        self._refusal: RateLimitError | None = None
        """The latest, if no model has said anything since."""

    @property
    def target(self) -> Target:
        return self._route[0]

    @property
    def room(self) -> int:
        """The most tokens of files for a prompt that cannot be halved, with a third left for the rest of it."""
        most = self.target.backend.max_prompt_tokens
        return min(most, self.target.pacer.largest_call or most) * 2 // 3

    async def width(self) -> int:
        """How many prompts to work on at once: a few more than can be sent, and more where workers may yet join."""
        capacity = await self.target.backend.capacity()
        return self.target.pacer.concurrency + 2 if capacity is None else max(2 * capacity, 64)

    async def call(self, prompt: Prompt, target: Target) -> Completion:
        if target.obstacle:
            raise NoBackendError(f"No model can be reached: {target.obstacle}.")
        if prompt.tools.workspace and not target.backend.offers(prompt.tools.access):
            raise NoBackendError(f"{target.backend.name} cannot take over an agent's run. Name it as backend.")
        try:
            async with asyncio.timeout_at(self._deadline):
                return await self._call_until_answered(prompt, target)
        except TimeoutError:
            raise DeadlineError(f"The job reached its deadline of {self._seconds:g} s (timeout_ms).") from None
        except (QuotaError, IneligibleError) as error:
            self._reroute(target, error)
            raise ReroutedError from None

    async def _call_until_answered(self, prompt: Prompt, target: Target) -> Completion:
        if prompt.tokens > target.backend.max_prompt_tokens:
            raise TooLargeError(f"{target.backend.name} takes {target.backend.max_prompt_tokens:,} tokens at most.")
        waits = iter(CRASH_WAITS_SECONDS)
        refusals = itertools.count(1)
        while True:
            successes = target.pacer.successes
            try:
                return await self._call_once(prompt, target)
            except RateLimitError as refusal:
                self._refusal = refusal
                if target.pacer.successes > successes:
                    refusals = itertools.count(1)
                if next(refusals) >= MOST_FRUITLESS_REFUSALS:
                    raise
            except CrashError:
                if (wait := next(waits, None)) is None:
                    raise
                await asyncio.sleep(wait)

    async def _call_once(self, prompt: Prompt, target: Target) -> Completion:
        request = Request(
            prompt=prompt.text,
            model=target.model,
            schema=prompt.schema.enforced if prompt.schema else None,
            attachments=prompt.attachments,
            access=prompt.tools.access,
            workspace=prompt.tools.workspace,
            resume=prompt.tools.resume,
        )
        self._ledger.activity = "model"
        target.pacer.resize(await target.backend.capacity())
        async with target.pacer.admit(self.share, prompt.tokens) as call:
            if self._ledger.stop:
                raise self._ledger.stop
            if target is not self.target:
                raise ReroutedError
            completion = await self._listen(target.backend, request)
            target.pacer.succeeded(call, completion.input_tokens)
        self._ledger.count_call(target.backend.name, completion)
        if completion.text.strip():
            self._refusal = None
        elif self._refusal:
            raise BlockedError(f"Answers are empty since a rate limit, so wait a minute and continue. {self._refusal}")
        return completion

    async def _listen(self, backend: Backend, request: Request) -> Completion:
        """Hangs up on a reply that does not end."""
        heard = 0

        def hear(text: str) -> None:
            nonlocal heard
            if heard <= MOST_REPLY_CHARACTERS < heard + len(text):
                listening.reschedule(0)
            heard += len(text)
            self._ledger.hear(text)

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None) as listening:
                completion = await backend.complete(replace(request, on_text=hear))
                if len(completion.text) <= MOST_REPLY_CHARACTERS:
                    return completion
        raise RefusedError(f"The model's reply ran past {MOST_REPLY_CHARACTERS:,} characters, the limit for one call.")

    def _reroute(self, failed: Target, error: StopError) -> None:
        if failed is not self.target:
            return
        if isinstance(error, IneligibleError):
            rest = [each for each in self._route if each.backend is not failed.backend]
        else:
            rest = [each for each in self._route[1:] if each.backend is failed.backend or not each.only_if_ineligible]
        if not rest:
            raise error
        self._route = rest
        cause = "the account may not use it" if isinstance(error, IneligibleError) else "its quota is spent"
        self._ledger.warn(f"Switched from {failed} to {self.target}: {cause}.")
