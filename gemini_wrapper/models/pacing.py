"""Limits that all jobs share fairly: calls at once for a backend, and tokens and calls a minute for each model."""

import asyncio
import contextlib
import random
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from gemini_wrapper.errors import BusyError, RateLimitError, StopError, TooLargeError
from gemini_wrapper.models.monitor import Monitor

MINUTE = 60.0
MARGIN = 1.03
FORGET_AFTER_SECONDS = 600
FIRST_BACKOFF_SECONDS = 1.0
LONGEST_BACKOFF_SECONDS = 30.0


@dataclass(eq=False)
class JobQueue:
    """One job's standing with a pacer, for one model."""

    model: str
    monitor: Monitor = field(default_factory=Monitor)
    in_flight: int = 0
    served: int = 0


@dataclass(eq=False)
class Call:
    share: JobQueue
    estimate: int
    tokens: int = 0
    started: float = 0
    admitted: asyncio.Future[None] = field(default_factory=lambda: asyncio.get_running_loop().create_future())


@dataclass
class _Meter:
    cost: Callable[[Call], int]
    limit: int | None = None
    period: float = 0
    """How long a call counts against the limit. Learned from the waits that the service asks for."""

    def blocker(self, history: deque[Call], call: Call) -> Call | None:
        """The latest call that must stop counting before `call` fits."""
        if self.limit is None:
            return None
        used = self.cost(call)
        for earlier in reversed(history):
            used += self.cost(earlier)
            if used > self.limit:
                return earlier
        return None


class ModelLimits:
    """What one model's refusals have taught."""

    def __init__(self, tokens_per_minute: int | None) -> None:
        self.tokens = _Meter(lambda call: call.tokens, tokens_per_minute, MINUTE if tokens_per_minute else 0)
        self.calls = _Meter(lambda _: 1)
        self.history: deque[Call] = deque()
        self.real_per_estimated = 1.0
        self.paused_until = 0.0
        self.cause = RateLimitError.cause
        self.backoff = FIRST_BACKOFF_SECONDS

    @property
    def largest_call(self) -> int | None:
        """In estimated tokens."""
        return None if self.tokens.limit is None else int(self.tokens.limit / self.real_per_estimated)

    def ready_at(self, call: Call) -> float:
        blockers = [(meter.blocker(self.history, call), meter.period) for meter in (self.tokens, self.calls)]
        return max([self.paused_until, *(each.started + period * MARGIN for each, period in blockers if each)])

    def learn(self, call: Call, refusal: BusyError, now: float) -> None:
        with contextlib.suppress(ValueError):
            self.history.remove(call)
        # The jitter keeps several processes on one key from coming back together.
        wait = refusal.retry_after or self.backoff * random.uniform(0.8, 1.2)
        if isinstance(refusal, RateLimitError):
            self._learn_rates(call, refusal, now + wait)
        if now >= self.paused_until:  # Calls that were already under way when we paused tell nothing new.
            self.backoff = min(2 * self.backoff, LONGEST_BACKOFF_SECONDS)
        elif not refusal.retry_after:
            return
        if call.estimate <= (self.largest_call or call.estimate):
            self.paused_until, self.cause = max(self.paused_until, now + wait), refusal.cause

    def _learn_rates(self, call: Call, refusal: RateLimitError, free_at: float) -> None:
        if self.tokens.limit and call.tokens * 2 > self.tokens.limit and not self.history and refusal.tokens:
            self.real_per_estimated *= 1.25  # Refused with nothing else counting: it is larger than we think.
        for meter, stated in ((self.tokens, refusal.tokens), (self.calls, refusal.calls)):
            if stated:
                meter.limit = min(stated, meter.limit or stated)
                blocker = meter.blocker(self.history, call) or next(iter(self.history), call)
                seen = free_at - blocker.started if refusal.retry_after else MINUTE
                meter.period = min(MINUTE, max(meter.period, seen))


class Pacer:
    def __init__(self, *, concurrency: int, tokens_per_minute: int | None = None) -> None:
        self.concurrency, self._set_tokens = concurrency, tokens_per_minute
        self._width = float(concurrency)
        self._limits: dict[str, ModelLimits] = {}
        self._waiting: list[Call] = []
        self._in_flight = 0
        self._last_used = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def limits(self, model: str) -> ModelLimits:
        if model not in self._limits:
            self._limits[model] = ModelLimits(self._set_tokens)
        return self._limits[model]

    @contextlib.asynccontextmanager
    async def admit(self, share: JobQueue, estimate: int) -> AsyncIterator[Call]:
        # Limits change with the user's plan and with who else uses the key.
        if not self._in_flight and time.monotonic() - self._last_used > FORGET_AFTER_SECONDS:
            self._limits, self._width = {}, float(self.concurrency)
        call = Call(share, estimate)
        self._waiting.append(call)
        self._dispatch()
        try:
            await call.admitted
            yield call
        except BusyError as refusal:
            if call.started:
                self._refused(call, refusal)
            raise
        finally:
            if call in self._waiting:
                self._waiting.remove(call)
            if call.started:
                self._in_flight -= 1
                share.in_flight -= 1
            self._dispatch()

    def dismiss(self, share: JobQueue, error: StopError) -> None:
        """The share's waiting calls fail at once."""
        for call in self._waiting:
            if call.share is share and not call.admitted.done():
                call.admitted.set_exception(error)

    def resize(self, concurrency: int | None) -> None:
        if concurrency and concurrency != self.concurrency:
            self._width = self.concurrency = concurrency
            self._dispatch()

    def succeeded(self, call: Call, real_tokens: int) -> None:
        limits = self.limits(call.share.model)
        limits.backoff = FIRST_BACKOFF_SECONDS
        self._width = min(self.concurrency, self._width + 1 / self._width)
        if real_tokens:
            call.tokens = real_tokens
            if call.estimate > 5_000:
                limits.real_per_estimated = (limits.real_per_estimated + real_tokens / call.estimate) / 2

    def _refused(self, call: Call, refusal: BusyError) -> None:
        limits, now = self.limits(call.share.model), time.monotonic()
        if isinstance(refusal, RateLimitError) and not (refusal.tokens or refusal.calls) and now >= limits.paused_until:
            self._width = max(1, self._width / 2)
        limits.learn(call, refusal, now)

    def _dispatch(self) -> None:
        if self._timer:
            self._timer.cancel()
        now = self._last_used = time.monotonic()
        for limits in self._limits.values():
            while limits.history and limits.history[0].started < now - MINUTE * MARGIN:
                limits.history.popleft()
        held: dict[str, float] = {}  # For each model whose next call must wait, until when.
        while self._in_flight < int(self._width) and (call := self._next(now, held)):
            limits = self.limits(call.share.model)
            if call.admitted.done():
                pass
            elif call.estimate > (limits.largest_call or call.estimate):
                call.admitted.set_exception(TooLargeError(f"The limit is {limits.tokens.limit:,} tokens a minute."))
            elif (ready := limits.ready_at(call)) > now:
                held[call.share.model] = ready
                continue
            else:
                self._start(call, now)
            self._waiting.remove(call)
        for share in {each.share for each in self._waiting if each.share.model in held}:
            limits = self.limits(share.model)
            cause = limits.cause if limits.paused_until > now else RateLimitError.cause
            share.monitor.wait(cause, held[share.model] - now)
        if held:
            self._timer = asyncio.get_running_loop().call_later(min(held.values()) - now, self._dispatch)

    def _next(self, now: float, held: dict[str, float]) -> Call | None:
        """The job that has had least goes first, so a small one never waits long; of its calls, one that fits."""

        def rank(call: Call) -> tuple[int, int, float]:
            limits = self.limits(call.share.model)
            call.tokens = int(call.estimate * limits.real_per_estimated)
            return call.share.in_flight, call.share.served, max(now, limits.ready_at(call))

        return min((each for each in self._waiting if each.share.model not in held), key=rank, default=None)

    def _start(self, call: Call, now: float) -> None:
        call.started = now
        self.limits(call.share.model).history.append(call)
        self._in_flight += 1
        call.share.in_flight += 1
        call.share.served += call.estimate
        call.admitted.set_result(None)
