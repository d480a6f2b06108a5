"""The folders that Gemini CLI runs in, whose settings lock it down."""

import contextlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

from gemini_wrapper.disk import make_private_folder, write_atomically
from gemini_wrapper.domain.base import Access
from gemini_wrapper.errors import CrashError
from gemini_wrapper.formatting import Json
from gemini_wrapper.models.base import SYSTEM_PROMPT
from gemini_wrapper.settings import APP, cache_folder

_READING = ["list_directory", "read_file", "glob", "grep_search"]
_EDITING = ["write_file", "replace"]
_NO_MODEL = {"model": "none", "isLastResort": True, "actions": {}, "stateTransitions": {}}

# Tools, and how many model calls one prompt may make. The API has refused an empty list of tools, so even `none`
# keeps one, which can list only our own empty folder.
PROFILES: dict[Access, tuple[list[str], int]] = {
    "none": (["list_directory"], 3),
    "search": (["google_web_search"], 20),
    "read": (_READING, 200),
    "write": ([*_READING, *_EDITING], 200),
}


class CliFolders:
    def __init__(self) -> None:
        self._top = cache_folder() / "gemini"
        self.system_prompt = self._top / "system.md"
        self.temporary = self._top / "tmp"
        self._linked = self._top / "home" / ".gemini"

    def locked_down(self, access: Access, workspace: Path | None = None) -> Path:
        """The folder for a session. It is checked each time, as the CLI would run with all its tools without it."""
        folder = workspace or self._top / f"{APP}-{access}"
        files = {folder / ".gemini/settings.json": json.dumps(_settings(access)), self.system_prompt: SYSTEM_PROMPT}
        try:
            make_private_folder(self.temporary)
            for file, text in files.items():
                if not file.exists() or file.read_text() != text:
                    write_atomically(file, text.encode())
        except OSError as error:
            raise CrashError(f"Cannot set up Gemini CLI's folder: {error}") from None
        return folder

    def home(self) -> Path:
        """The CLI adds the Markdown files of its home to every prompt, unmasked, and no setting stops that.

        So a user who has any gets another home, with links to their login, settings and chats.
        """
        theirs, ours = users_folder(), self._linked
        if not any(theirs.glob("*.md")):
            return theirs.parent
        try:
            make_private_folder(ours)
            for stale in {each.name for each in ours.glob("*.json")} - {each.name for each in theirs.glob("*.json")}:
                (ours / stale).unlink(missing_ok=True)
            for file in (*theirs.glob("*.json"), *theirs.glob(".env"), *theirs.glob("installation_id")):
                link = ours / secrets.token_hex(8)
                # Windows lets only some users make symbolic links.
                (link.hardlink_to if os.name == "nt" else link.symlink_to)(file)
                link.replace(ours / file.name)
            with contextlib.suppress(OSError):
                (theirs / "tmp").mkdir(exist_ok=True)
                (ours / "tmp").symlink_to(theirs / "tmp")
        except OSError as error:
            raise CrashError(f"Cannot set up Gemini CLI's folder: {error}") from None
        return ours.parent

    def chats(self) -> Iterator[Path]:
        """The CLI's records of our prompts, in either home."""
        for folder in (users_folder(), self._linked):
            yield from folder.glob(f"tmp/{APP}-*/chats/*")

    def user_adds_folders(self) -> bool:
        """Whether the user's own settings open further folders to every session, which ours cannot take back."""
        with contextlib.suppress(OSError):
            return bool(
                re.search(rb'"includeDirectories"\s*:\s*\[\s*"', (users_folder() / "settings.json").read_bytes())
            )
        return False


def users_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


def _settings(access: Access) -> Json:
    """The CLI expands `$NAME` in any string here, so no caller's text may ever enter."""
    tools, turns = PROFILES[access]
    return {
        "tools": {
            "core": tools,
            "confirmationRequired": _EDITING if access == "write" else [],
            "sandbox": False,
            "useRipgrep": False,
        },
        "hooksConfig": {"enabled": False},
        "skills": {"enabled": False},
        "ide": {"enabled": False},
        # A model in one of the CLI's chains is retried ten times whatever `maxAttempts` says, or silently swapped.
        # Replacing the chains needs this experiment, under which the CLI's search calls lose their search tool.
        "experimental": {"enableAgents": False, "autoMemory": False, "dynamicModelConfiguration": access != "search"},
        "modelConfigs": {"modelChains": {name: [_NO_MODEL] for name in ("lite", "default", "preview")}},
        "context": {"includeDirectoryTree": False},
        "model": {
            "disableLoopDetection": True,
            "compressionThreshold": 10,
            "requestTimeoutMs": 600_000,
            "skipNextSpeakerCheck": True,
            "maxSessionTurns": turns,
        },
        # We retry, since only we know what the other calls are doing. An agent's run is too long to repeat.
        "general": {
            "maxAttempts": 5 if access in ("read", "write") else 1,
            "enableAutoUpdate": False,
            "enableAutoUpdateNotification": False,
        },
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
    }
