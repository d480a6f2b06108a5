"""Saying that Redis failed without saying its password."""

import re
from urllib.parse import unquote

from gemini_wrapper.errors import StorageError


def redis_failure(url: str, error: BaseException) -> StorageError:
    message = f"Cannot use Redis at {url}: {error}" + (f" ({error.__cause__})" if error.__cause__ else "")
    for password in re.findall(r"(?<=://)[^:/]*:(.+)@", url) + re.findall(r"password=([^&]+)", url):
        for spelling in {password, unquote(password), *re.split(r"[/?#@]", password)} - {""}:
            message = re.sub(rf"(?<![A-Za-z0-9]){re.escape(spelling)}(?![A-Za-z0-9])", "***", message)
    return StorageError(f"{message.rstrip('.')}. Check REDIS_URL, or unset it to keep sessions in files.")
