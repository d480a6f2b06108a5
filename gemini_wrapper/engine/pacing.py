"""One limit per backend, shared fairly by all jobs: calls at once, and tokens and calls a minute."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from gemini_wrapper.errors import RateLimitError, TooLargeError

MINUTE = 60.0
MARGIN = 1.03
FORGET_AFTER_SECONDS = 600
LONGEST_BACKOFF_SECONDS = 30


@dataclass(eq=False)
class Share:
    """One job's standing with a pacer."""

    in_flight: int = 0
    served: int = 0
    throttled: bool = False


@dataclass(eq=False)
class Call:
    share: Share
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


class Pacer:
    _width: float
    _real_per_estimated: float

    def __init__(self, *, concurrency: int, tokens_per_minute: int | None = None) -> None:
        self.concurrency, self._set_tokens = concurrency, tokens_per_minute
        self.successes = 0
        self._waiting: list[Call] = []
        self._history: deque[Call] = deque()
        self._in_flight = 0
        self._paused_until = self._last_used = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._forget()

    @property
    def largest_call(self) -> int | None:
        """In estimated tokens."""
        return None if self._tokens.limit is None else int(self._tokens.limit / self._real_per_estimated)

    @contextlib.asynccontextmanager
    async def admit(self, share: Share, estimate: int) -> AsyncIterator[Call]:
        if not self._in_flight and time.monotonic() - self._last_used > FORGET_AFTER_SECONDS:
            self._forget()
        call = Call(share, estimate)
        self._waiting.append(call)
        self._dispatch()
        try:
            await call.admitted
            yield call
        except RateLimitError as refusal:
            self._learn(call, refusal)
            raise
        finally:
            if call in self._waiting:
                self._waiting.remove(call)
            if call.started:
                self._in_flight -= 1
                share.in_flight -= 1
            self._dispatch()

    def resize(self, concurrency: int | None) -> None:
        if concurrency and concurrency != self.concurrency:
            self._width = self.concurrency = concurrency
            self._dispatch()

    def succeeded(self, call: Call, real_tokens: int) -> None:
        self.successes += 1
        self._blind_refusals = 0
        self._width = min(self.concurrency, self._width + 1 / self._width)
        if real_tokens:
            call.tokens = real_tokens
            if call.estimate > 5_000:
                self._real_per_estimated = (self._real_per_estimated + real_tokens / call.estimate) / 2

    def _forget(self) -> None:
        """Limits change with the user's plan and with who else uses the key."""
        self._tokens = _Meter(lambda call: call.tokens, self._set_tokens, MINUTE if self._set_tokens else 0)
        self._calls = _Meter(lambda _: 1)
        self._width = float(self.concurrency)
        self._real_per_estimated = 1.0
        self._blind_refusals = 0

    def _learn(self, call: Call, refusal: RateLimitError) -> None:
        now = time.monotonic()
        with contextlib.suppress(ValueError):
            self._history.remove(call)
        if self._tokens.limit and call.tokens * 2 > self._tokens.limit and not self._history and refusal.tokens:
            self._real_per_estimated *= 1.25  # Refused with nothing else counting: it is larger than we think.
        wait = refusal.retry_after or min(2.0**self._blind_refusals, LONGEST_BACKOFF_SECONDS)
        for meter, stated in ((self._tokens, refusal.tokens), (self._calls, refusal.calls)):
            if stated:
                meter.limit = min(stated, meter.limit or stated)
                blocker = meter.blocker(self._history, call) or next(iter(self._history), call)
                seen = now + wait - blocker.started if refusal.retry_after else MINUTE
                meter.period = min(MINUTE, max(meter.period, seen))
        # Calls that were already under way when we paused tell us nothing new.
        if now >= self._paused_until and not (refusal.tokens or refusal.calls):
            self._blind_refusals += 1
            self._width = max(1, self._width / 2)
        if call.estimate <= (self.largest_call or call.estimate):
            self._paused_until = max(self._paused_until, now + wait)

    def _dispatch(self) -> None:
        if self._timer:
            self._timer.cancel()
        now = self._last_used = time.monotonic()
        while self._history and self._history[0].started < now - MINUTE * MARGIN:
            self._history.popleft()
        while self._waiting and self._in_flight < int(self._width):
            call = self._next(now)
            if call.admitted.done():
                pass
            elif call.estimate > (self.largest_call or call.estimate):
                call.admitted.set_exception(TooLargeError(f"The limit is {self._tokens.limit:,} tokens a minute."))
            elif (ready := self._ready_at(call)) > now:
                for each in self._waiting:
                    each.share.throttled = True
                self._timer = asyncio.get_running_loop().call_later(ready - now, self._dispatch)
                return
            else:
                self._start(call, now)
            self._waiting.remove(call)

    def _next(self, now: float) -> Call:
        """The job that has had least goes first, so a small one never waits long; of its calls, one that fits."""
        for call in self._waiting:
            call.tokens = int(call.estimate * self._real_per_estimated)
        return min(self._waiting, key=lambda c: (c.share.in_flight, c.share.served, max(now, self._ready_at(c))))

    def _ready_at(self, call: Call) -> float:
        blockers = [(meter.blocker(self._history, call), meter.period) for meter in (self._tokens, self._calls)]
        return max([self._paused_until, *(each.started + period * MARGIN for each, period in blockers if each)])

    def _start(self, call: Call, now: float) -> None:
        call.started = now
        self._history.append(call)
        self._in_flight += 1
        call.share.in_flight += 1
        call.share.served += call.estimate
        call.share.throttled = False
        call.admitted.set_result(None)
