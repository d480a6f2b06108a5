"""What the Gemini API refuses of each kind of account. `minute` shortens the service's time for a test."""

import time
from collections import defaultdict

from tests.standin import google_errors as errors
from tests.standin.google_rules import FLASH, HYDROGEN, LITE, MODELS


class Unlimited:
    def refusal(self, call):
        return None


class _Window:
    """At most `limit` in any `seconds`."""

    def __init__(self, limit, seconds):
        self.limit, self.seconds, self.used = limit, seconds, []

    def wait_for(self, amount):
        now, total = time.monotonic(), amount
        for when, size in [*reversed(self.used), (now, self.limit * (amount > self.limit))]:
            total += size * (when > now - self.seconds)
            if total > self.limit:
                return when + self.seconds - now
        return None

    def take(self, amount):
        self.used.append((time.monotonic(), amount))


class Metered:
    """Each model has its calls and tokens a minute, and its calls a day."""

    def __init__(self, limits, *, minute, free=False):
        self.limits, self.minute, self.free = limits, minute, free
        self.today, self._windows = defaultdict(int), {}

    def refusal(self, call):
        calls, tokens, daily = self.limits(call.model)
        if self.today[call.model] >= daily:
            return errors.daily_quota(daily, model=call.model, free=self.free)
        windows = self._windows.setdefault(call.model, (_Window(calls, self.minute), _Window(tokens, self.minute)))
        for name, window, amount in zip(("calls", "tokens"), windows, (1, call.tokens), strict=True):
            if wait := window.wait_for(amount):
                return errors.rate_limit(wait, model=call.model, free=self.free, **{name: window.limit})
        self.today[call.model] += 1
        for window, amount in zip(windows, (1, call.tokens), strict=True):
            window.take(amount)
        return None


def limited(tokens, *, minute):
    return Metered(lambda model: (10**9, tokens, 10**9), minute=minute)


class Free(Metered):
    LIMITS = {HYDROGEN: (5, 250_000, 20), FLASH: (5, 250_000, 20), LITE: (15, 250_000, 500)}

    def __init__(self, *, minute=60):
        super().__init__(self.LIMITS.get, minute=minute, free=True)

    def refusal(self, call):
        if call.searches:
            return errors.no_search()
        return super().refusal(call) if call.model in self.LIMITS else errors.never_had(call.model)


class Tier1(Metered):
    """A call is priced as it arrives, as if it wrote `output_tokens`.

    The spending window does not move until it has been full once, so that a slow machine meets the limit too.
    """

    def __init__(self, *, minute=60, dollars=10, output_tokens=8_000):
        super().__init__(lambda model: (1_000, 2_000_000, 10_000), minute=minute)
        self._spending, self._output_tokens = _Window(dollars, 10 * minute), output_tokens
        self._was_full = False

    def refusal(self, call):
        read, written, _ = MODELS[call.model]
        dollars = (call.tokens * read + self._output_tokens * written) / 1e6
        if not self._was_full:
            self._spending.used = [(time.monotonic(), size) for _, size in self._spending.used]
        is_full = bool(self._spending.wait_for(dollars))
        self._was_full |= is_full
        refusal = errors.spending_rate() if is_full else super().refusal(call)
        if not refusal:
            self._spending.take(dollars)
        return refusal


class Overloaded:
    """`account`, with a spell of `seconds` at its first call and again after every `calls` that got through."""

    def __init__(self, account, *, seconds, calls=10**9):
        self.account, self.seconds, self.calls = account, seconds, calls
        self._until, self._passed = None, calls

    def refusal(self, call):
        if self._passed >= self.calls:
            self._until, self._passed = time.monotonic() + self.seconds, 0
        if time.monotonic() < self._until:
            return errors.overloaded()
        refusal = self.account.refusal(call)
        self._passed += not refusal
        return refusal
