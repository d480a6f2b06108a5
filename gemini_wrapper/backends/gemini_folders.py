"""The folders that Gemini CLI runs in, whose settings lock it down, and the traces that it leaves."""

import contextlib
import json
import os
import re
import time
from pathlib import Path

from gemini_wrapper.backends.base import SYSTEM_PROMPT, Source
from gemini_wrapper.disk import make_private_folder, write_atomically
from gemini_wrapper.results import Access, Json
from gemini_wrapper.settings import APP, cache_folder

STALE_SECONDS = 3_600

# Tools, and how many model calls one prompt may make. The API has refused an empty list of tools, so even `none`
# keeps one, which can list only our own empty folder.
PROFILES: dict[Access, tuple[list[str], int]] = {
    "none": (["list_directory"], 3),
    "search": (["google_web_search"], 20),
}


class CliFolders:
    def __init__(self) -> None:
        self._top = cache_folder() / "gemini"
        self.system_prompt = self._top / "system.md"
        self.temporary = self._top / "tmp"

    def profile(self, access: Access) -> Path:
        return self._top / f"{APP}-{access}"

    def set_up(self) -> None:
        for access in PROFILES:
            write_atomically(self.profile(access) / ".gemini" / "settings.json", json.dumps(_settings(access)).encode())
        write_atomically(self.system_prompt, SYSTEM_PROMPT.encode())
        make_private_folder(self.temporary)

    def take_traces(self, session: str, access: Access) -> tuple[Source, ...]:
        """Delete the CLI's copies of a prompt, which it would keep for 30 days.

        Its record of the chat is also the only place that tells which pages a search returned.
        """
        home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
        sources: list[Source] = []

        def collect(node: Json) -> Json:
            sources.extend(_sources(node))
            return node

        for chat in home.glob(f".gemini/tmp/{APP}-*/chats/*"):
            with contextlib.suppress(OSError, ValueError):
                if session[:8] in chat.name or chat.stat().st_mtime < time.time() - STALE_SECONDS:
                    record = chat.read_bytes() if access == "search" and session[:8] in chat.name else b""
                    chat.unlink()
                    for line in record.splitlines():
                        json.loads(line, object_hook=collect)
        for report in self.temporary.glob("gemini-client-error-*"):
            report.unlink(missing_ok=True)
        return tuple(dict.fromkeys(sources))


def _sources(node: Json) -> list[Source]:
    if node.get("name") != "google_web_search" or not isinstance(node.get("response"), dict):
        return []
    _, heading, listed = str(node["response"].get("output")).rpartition("\nSources:\n")
    return [Source(url, title) for title, url in re.findall(r"(?m)^\[\d+\] (.*) \((\S+)\)$", listed) if heading]


def _settings(access: Access) -> Json:
    """The CLI expands `$NAME` in any string here, so no caller's text may ever enter."""
    tools, turns = PROFILES[access]
    return {
        "tools": {"core": tools, "sandbox": False, "useRipgrep": False},
        "hooksConfig": {"enabled": False},
        "skills": {"enabled": False},
        "ide": {"enabled": False},
        "experimental": {"enableAgents": False, "autoMemory": False},
        "context": {"includeDirectoryTree": False},
        "model": {
            "disableLoopDetection": True,
            "compressionThreshold": 10,
            "requestTimeoutMs": 600_000,
            "skipNextSpeakerCheck": True,
            "maxSessionTurns": turns,
        },
        # The engine retries, since it alone knows what the other calls are doing.
        "general": {"maxAttempts": 1, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
    }
