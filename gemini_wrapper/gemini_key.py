"""The Gemini API key: from the environment, or stored once for clients that pass no variables on."""

import contextlib
import os
import re
import time
from pathlib import Path

from gemini_wrapper.disk import write_atomically
from gemini_wrapper.errors import InputError, StorageError
from gemini_wrapper.hashing import digest
from gemini_wrapper.settings import cache_folder, config_file

FREE_MARK_SECONDS = 86_400


def key_file() -> Path:
    """Its name is one of those that are never sent to a model."""
    return config_file().with_name("credentials")


def key_in_environment() -> str:
    return (os.environ.get("GEMINI_API_KEY") or os.environ.get("GOOGLE_API_KEY") or "").strip()


def find_key() -> str:
    with contextlib.suppress(OSError):
        return key_in_environment() or key_file().read_text(encoding="utf-8-sig", errors="replace").strip()
    return ""


def is_well_formed(key: str) -> bool:
    return bool(re.fullmatch(r"[!#-&(-~]+", key))


def store_key(key: str | None) -> Path:
    """None deletes the stored key."""
    if key is not None and not is_well_formed(key):
        raise InputError("That is empty, or holds quotes, spaces or other characters that no key has.")
    try:
        key_file().unlink(missing_ok=True) if key is None else write_atomically(key_file(), f"{key}\n".encode())
    except OSError as error:
        raise StorageError(f"Cannot change {key_file()}: {error}") from None
    return key_file()


def mark_as_free() -> None:
    with contextlib.suppress(OSError):
        write_atomically(_free_mark(), b"")


def is_marked_as_free() -> bool:
    with contextlib.suppress(OSError):
        return time.time() - _free_mark().stat().st_mtime < FREE_MARK_SECONDS
    return False


def _free_mark() -> Path:
    return cache_folder() / "free-keys" / digest(find_key())[:8]
