"""What an error from Google's API means, whether it came through the CLI or directly."""

import re

from gemini_wrapper.errors import (
    AuthError,
    CrashError,
    IneligibleError,
    QuotaError,
    RateLimitError,
    RefusedError,
    TooLargeError,
    WrapperError,
)
from gemini_wrapper.results import clip

LONGEST_WAIT_SECONDS = 300


def classify(status: int, text: str) -> WrapperError:
    """`text` is the message, or the whole JSON body, in which only the details tell a day's limit from a minute's."""
    inner = re.search(r'"message":\s*"((?:[^"\\]|\\.)*)"', text)
    said = clip(" ".join((inner[1].replace("\\n", " ") if inner else text).split()), 400)
    if re.search(r"(?i)IneligibleTier|not eligible|no longer supported for", text):
        return IneligibleError(
            f"This Google account may not use Gemini CLI: {said} Set GEMINI_API_KEY to call the API directly."
        )
    if status in (401, 403) or re.search(r"(?i)API[ _]key", text):
        return AuthError(f"Google refused the login: {said} Set a valid GEMINI_API_KEY, or run gemini once to sign in.")
    if re.search(r"(?i)input token count.*exceeds|payload size exceeds", text) or status == 413:
        return TooLargeError(said)
    if status == 429 or re.search(r"(?i)spend(ing)? cap|TerminalQuotaError", text):
        return _limit(text, said)
    # The CLI reports an unknown model as a 500.
    if status == 404 or re.search(r"(?i)models/\S+ is not found|entity was not found|model not found", text):
        return RefusedError(f"The model is unknown: {said} Pass flash, pro or a current id as model.")
    if 400 <= status < 499 and status != 408:
        return RefusedError(f"Google refused the request: {said}")
    return CrashError(f"Google's service failed ({status}): {said}")


def _limit(text: str, said: str) -> WrapperError:
    wait = re.search(r'(?i)(?:retry in |retry after |reset after |"retryDelay":\s*")([\d.]+)(ms|s)', text)
    seconds = float(wait[1]) / (1000 if wait[2] == "ms" else 1) if wait else None
    if re.search(r"(?i)daily|per[ _]?day", text):
        return QuotaError(f"The quota is spent: {said} Daily quotas reset at midnight Pacific time.")
    if re.search(r"(?i)limit: 0\b|spend(ing)? cap|credits|TerminalQuotaError|reset after \d+[hm]", text) or (
        seconds and seconds > LONGEST_WAIT_SECONDS
    ):
        return QuotaError(f"The quota is spent: {said}")
    limits = {
        "tokens" if "token" in metric else "calls": int(limit)
        for metric, limit in re.findall(r"metric: (\S+), limit: (\d+)", text)
    }
    return RateLimitError(f"Google keeps refusing calls as too frequent: {said}", retry_after=seconds, **limits)
