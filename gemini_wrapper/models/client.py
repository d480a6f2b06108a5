"""One job's way to a model: its targets, each inside the wrappers."""

from collections.abc import Sequence
from dataclasses import replace

from gemini_wrapper.errors import JobStoppedError
from gemini_wrapper.models.base import Completer, Completion, Request
from gemini_wrapper.models.monitor import Monitor
from gemini_wrapper.models.routing import Target
from gemini_wrapper.models.wrappers.bounded import Bounded
from gemini_wrapper.models.wrappers.cache import Cached, CallStore
from gemini_wrapper.models.wrappers.daily_limit import DailyLimit
from gemini_wrapper.models.wrappers.fallback import Fallback
from gemini_wrapper.models.wrappers.rate_limit import RateLimited
from gemini_wrapper.models.wrappers.retry import Retrying


class ModelClient:
    def __init__(
        self,
        route: Sequence[Target],
        monitor: Monitor,
        *,
        seconds: float,
        store: CallStore | None = None,
        dry_run: Completer | None = None,
        is_first_run: bool = False,
        is_second_opinion: bool = False,
    ) -> None:
        self.route, self.monitor, self._is_second_opinion = route, monitor, is_second_opinion
        self._limiters = [RateLimited(Bounded(target), target, monitor) for target in route]
        stacks = []
        for index, (target, limiter) in enumerate(zip(route, self._limiters, strict=True)):
            paid = dry_run or Retrying(DailyLimit(limiter, route[index:], stops_early=is_first_run), seconds=seconds)
            stacks.append((target, Cached(paid, store, target) if store else paid))
        self._fallback = Fallback(stacks)
        self.is_closed = False

    @property
    def target(self) -> Target:
        return self._fallback.target

    @property
    def largest_prompt(self) -> int:
        most = self.target.backend.max_prompt_tokens
        return min(most, self.target.pacer.limits(self.target.model.id).largest_call or most)

    @property
    def room(self) -> int:
        """The most tokens of files for a prompt that cannot be halved, with a third left for the rest of it."""
        return self.largest_prompt * 2 // 3

    async def width(self) -> int:
        """How many prompts to work on at once: a few more than can be sent, and more where workers may yet join."""
        capacity = await self.target.backend.capacity()
        return self.target.pacer.concurrency + 2 if capacity is None else max(2 * capacity, 64)

    async def complete(self, request: Request) -> Completion:
        self.monitor.activity = "model"
        completion = await self._fallback.complete(replace(request, monitor=self.monitor))
        if self._is_second_opinion:  # A reply names the job's own backend.
            completion = replace(completion, backend="")
        self.monitor.usage += completion.usage
        return completion

    def close(self) -> None:
        """No more calls are paid for. Those that are stored are still answered."""
        self.is_closed = True
        for limiter in self._limiters:
            limiter.close(JobStoppedError("The job has stopped."))
