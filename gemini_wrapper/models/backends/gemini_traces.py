"""What Gemini CLI leaves on disk after a call."""

import contextlib
import json
import re
import time

from gemini_wrapper.domain.base import Access
from gemini_wrapper.formatting import Json
from gemini_wrapper.models.backends.gemini_folders import CliFolders
from gemini_wrapper.models.base import Source

STALE_SECONDS = 3_600


def take_traces(session: str, access: Access, folders: CliFolders) -> tuple[Source, ...]:
    """Delete the CLI's copies of a prompt, which it would keep for 30 days. A workspace's stay, to be resumed.

    Its record of the chat is also the only place that tells which pages a search returned.
    """
    sources: list[Source] = []

    def collect(node: Json) -> Json:
        sources.extend(_sources(node))
        return node

    for chat in folders.chats():
        with contextlib.suppress(OSError, ValueError):
            if session[:8] in chat.name or chat.stat().st_mtime < time.time() - STALE_SECONDS:
                record = chat.read_bytes() if access == "search" and session[:8] in chat.name else b""
                chat.unlink()
                for line in record.splitlines():
                    json.loads(line, object_hook=collect)
    for report in folders.temporary.glob("gemini-client-error-*"):
        report.unlink(missing_ok=True)
    return tuple(dict.fromkeys(sources))


def _sources(node: Json) -> list[Source]:
    if node.get("name") != "google_web_search" or not isinstance(node.get("response"), dict):
        return []
    _, heading, listed = str(node["response"].get("output")).rpartition("\nSources:\n")
    return [Source(url, title) for title, url in re.findall(r"(?m)^\[\d+\] (.*) \((\S+)\)$", listed) if heading]
