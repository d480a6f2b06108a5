"""Telling a job that the day's calls cannot finish it, as soon as a refusal shows that."""

from collections.abc import Sequence
from dataclasses import dataclass

from gemini_wrapper.errors import QuotaError, RateLimitError, TooManyCallsError
from gemini_wrapper.models.backends.gemini_models import LITE
from gemini_wrapper.models.base import Completer, Completion, Request
from gemini_wrapper.models.routing import Target

NARROWING = "Narrow it with path or pattern, or with depth shallow, or use a paid key."


def free_calls_a_day(route: Sequence[Target]) -> int | None:
    """On the first target and those that would take over from it. None if any has no known limit."""
    later = [each for each in route[1:] if not (each.model.is_last_resort or each.only_if_ineligible)]
    limits = [each.model.free_daily_calls for each in (route[0], *later)]
    return None if None in limits else sum(filter(None, limits))


def too_many_calls(needed: int, allowed: int) -> str:
    lite = LITE.free_daily_calls or 0
    weaker = f" The weaker model {LITE.id} allows about {lite} a day." if allowed < needed <= lite else ""
    return (
        f"This job needs about {needed:,} more calls, and this free key has at most {allowed:,} today. "
        f"{NARROWING}{weaker}"
    )


@dataclass(frozen=True)
class DailyLimit:
    inner: Completer
    route: Sequence[Target]
    """The target that `inner` calls, and those after it."""
    stops_early: bool
    """False for a job that was resumed, whose caller has been told."""

    async def complete(self, request: Request) -> Completion:
        try:
            return await self.inner.complete(request)
        except (QuotaError, RateLimitError) as refusal:
            monitor, allowed = request.monitor, free_calls_a_day(self.route)
            needed = monitor.steps_total - monitor.steps_done
            is_spent = isinstance(refusal, QuotaError)
            if allowed is not None and is_spent:
                allowed -= self.route[0].model.free_daily_calls or 0
            # With a cache in play, the steps that are left may cost nothing.
            may_stop = self.stops_early and refusal.is_free and not monitor.usage.cached_calls
            if may_stop and allowed and needed > allowed:
                advice = "To spread it over several days, resume it: that uses what each day allows."
                raise TooManyCallsError(f"{too_many_calls(needed, allowed)} {advice}") from None
            if isinstance(refusal, QuotaError) and not refusal.is_for_all_models and needed > 1:
                raise QuotaError(f"{refusal} This job needs about {needed:,} more calls. {NARROWING}") from None
            raise
