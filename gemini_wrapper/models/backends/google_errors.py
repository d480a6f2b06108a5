"""What an error from Google's API means, whether it came through the CLI or directly."""

import re

from gemini_wrapper.errors import (
    AuthError,
    CrashError,
    IneligibleError,
    ModelUnavailableError,
    NoSearchError,
    OverloadError,
    QuotaError,
    RateLimitError,
    RefusedError,
    SpendingRateError,
    TooLargeError,
    WrapperError,
)
from gemini_wrapper.formatting import clip

SHORTEST_WAIT_SECONDS = 0.05
"""The service rounds a wait down, as far as 0."""
LONGEST_WAIT_SECONDS = 300
BILLING = "https://aistudio.google.com/billing"
_UNIT_SECONDS = {"h": 3_600, "m": 60, "s": 1, "ms": 0.001}


def classify(status: int, text: str, *, model: str, is_first_search: bool = False) -> WrapperError:
    """`text` is the message, or the whole JSON body, whose details may be all that tells a day from a minute."""
    inner = re.search(r'"message":\s*"((?:[^"\\]|\\.)*)"', text)
    said = clip(" ".join((inner[1].replace("\\n", " ") if inner else text).split()), 400)
    if re.search(r"(?i)IneligibleTier|not eligible|no longer supported for", text):
        return IneligibleError(
            f"This Google account may not use Gemini CLI: {said} Set GEMINI_API_KEY to call the API directly."
        )
    if status in (503, 529) or re.search(r"(?i)high demand|is overloaded|no capacity available", text):
        return OverloadError(f"Google's service is overloaded: {said}")
    if status in (402, 429) or re.search(r"(?i)spend(ing)? cap|TerminalQuotaError", text):
        return _limit(text, said, model, is_first_search=is_first_search)
    if status in (401, 403) or re.search(r"(?i)API[ _]key", text):
        return AuthError(f"Google refused the login: {said} Set a valid GEMINI_API_KEY, or run gemini once to sign in.")
    if re.search(r"(?i)input token count.*exceeds|payload size exceeds", text) or status == 413:
        return TooLargeError(said)
    # The CLI reports an unknown model as a 500.
    if status == 404 or re.search(
        r"(?i)models/\S+ is (not found|no longer)|entity was not found|model not found", text
    ):
        message = f"Google does not offer {model}: {said} Pass flash, pro or a current id as model."
        return ModelUnavailableError(message, why="Google does not offer it (404)")
    if 400 <= status < 499 and status != 408:
        return RefusedError(f"Google refused the request: {said}")
    return CrashError(f"Google's service failed ({status}): {said}")


def _limit(text: str, said: str, model: str, *, is_first_search: bool) -> WrapperError:
    is_free = bool(re.search(r"(?i)free[ _]?tier", text))
    limits = {
        "tokens" if "token" in metric else "calls": int(limit)
        for metric, limit in re.findall(r"metric: (\S+), limit: (\d+)", text)
    }
    seconds = _retry_seconds(text)
    # Google's own words for this one speak of an exceeded quota and a time to retry, and neither is true.
    if re.search(r"limit: 0\b", text):
        why = "it needs a paid key, and this one is free" if is_free else "this key's limit for it is 0"
        return ModelUnavailableError(
            f"{model} cannot be used: {why}. Leave model at auto, or turn on billing at {BILLING}.", why=why
        )
    if re.search(r"(?i)spend-based|spending rate", text):
        return SpendingRateError(f"Google limits what this account spends in ten minutes: {said}", retry_after=seconds)
    if re.search(r"(?i)spend(ing)? cap|credits", text):
        return QuotaError(f"The account's budget is spent: {said}", is_for_all_models=True)
    if re.search(r"(?i)daily|per[ _]?day", text):
        calls = limits.get("calls")
        amount = f" of {calls:,} calls" if calls else ""
        return QuotaError(
            f"Today's quota{amount} for {model} is spent. It resets at midnight Pacific time.",
            daily_calls=calls,
            is_free=is_free,
        )
    if "TerminalQuotaError" in text or (seconds or 0) > LONGEST_WAIT_SECONDS:
        return QuotaError(f"The quota is spent: {said}")
    if is_first_search and not (limits or seconds):
        return NoSearchError(
            f"Web search needs a paid key, and Google refused it for this one. Turn on billing at {BILLING}, or pass "
            "backend claude or codex. If the key is paid, its searches are used up for now."
        )
    return RateLimitError(
        f"Google refuses calls as too frequent: {said}", retry_after=seconds, is_free=is_free, **limits
    )


def _retry_seconds(text: str) -> float | None:
    """From a duration such as 14h40m7.3s."""
    wait = re.search(r'(?i)(?:retry in |retry after |reset after |"retryDelay":\s*")((?:[\d.]+(?:ms|[hms]))+)', text)
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|[hms])", wait[1] if wait else "")
    seconds = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)
    return max(seconds, SHORTEST_WAIT_SECONDS) if parts else None
