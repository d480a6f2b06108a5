"""Connecting to Redis, and saying that it failed without saying its password."""

import re
from urllib.parse import unquote

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from gemini_wrapper.errors import StorageError

TIMEOUT_SECONDS = 3


def open_redis(url: str) -> Redis:
    """It connects on first use, and again if it finds the connection broken."""
    try:
        return Redis.from_url(
            url, retry=Retry(NoBackoff(), 1), socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS
        )
    except ValueError as error:
        raise redis_failure(url, error) from None


def redis_failure(url: str, error: BaseException) -> StorageError:
    message = f"Cannot use Redis at {url}: {error}" + (f" ({error.__cause__})" if error.__cause__ else "")
    for password in re.findall(r"(?<=://)[^:/]*:(.+)@", url) + re.findall(r"password=([^&]+)", url):
        for spelling in {password, unquote(password), *re.split(r"[/?#@]", password)} - {""}:
            message = re.sub(rf"(?<![A-Za-z0-9]){re.escape(spelling)}(?![A-Za-z0-9])", "***", message)
    return StorageError(
        f"{message.rstrip('.')}. Check REDIS_URL, or set GEMINI_WRAPPER_STORE=files to keep sessions in files."
    )
