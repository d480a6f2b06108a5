"""One prompt to an ACP agent: what it says, and what it is allowed to do."""

import asyncio
import re
from dataclasses import dataclass, field
from pathlib import Path

from gemini_wrapper.errors import OverloadError, RateLimitError
from gemini_wrapper.formatting import Json
from gemini_wrapper.models.base import Completion, Request
from gemini_wrapper.programs import is_agent_configuration

REFUSAL = {"outcome": "cancelled"}
# How Gemini CLI tells, as a thought, that Google refused a call and that it will try again.
_RETRY = re.compile(r'(?s)\[Retry \d+/\d+\] (.*"code":\s*(429|503)\b.*)\. Retrying in (\d+)s\.\.\.')


@dataclass
class Turn:
    session: str
    request: Request
    silence: asyncio.Timeout
    silence_seconds: float
    chunks: list[str] = field(default_factory=list)
    searches: int = 0
    response: Json = field(default_factory=dict)
    refusal: tuple[int, str] | None = None
    """The status and body of a refusal for which the turn was ended, so that our wrappers do the waiting."""

    def hear(self, update: Json) -> None:
        if not (self.silence.expired() or self.refusal):
            self.silence.reschedule(asyncio.get_running_loop().time() + self.silence_seconds)
        kind = update.get("sessionUpdate")
        # Text before a retry is void, and text before a tool call is not yet the answer.
        if kind == "tool_call" or (update.get("_meta") or {}).get("retry"):
            self.chunks.clear()
        if update.get("status") == "completed" and update.get("kind") == "search":
            self.searches += 1
        if kind == "agent_message_chunk":
            self.chunks.append(update["content"].get("text", ""))
            self.request.monitor.hear(self.chunks[-1])
        if kind == "agent_thought_chunk" and (retry := _RETRY.fullmatch(update["content"].get("text", ""))):
            self._hear_retry(int(retry[2]), retry[1], int(retry[3]))

    def _hear_retry(self, status: int, body: str, seconds: int) -> None:
        if self.request.workspace:  # An agent's run is too long to repeat.
            self.request.monitor.wait((OverloadError if status == 503 else RateLimitError).cause, seconds)
        elif not self.silence.expired():
            self.refusal = status, body
            self.silence.reschedule(0)

    def decide(self, asked: Json) -> Json:
        """Only a `write` delegate's edits inside its copy are allowed, and none to an agent's own configuration."""
        call, workspace = asked["toolCall"], self.request.workspace
        paths = [each["path"] for each in (*call.get("locations", ()), *call.get("content", ())) if "path" in each]
        is_edit = self.request.access == "write" and call.get("kind") == "edit"
        if (
            is_edit
            and workspace
            and paths
            and all(_is_editable((workspace / path).resolve(), workspace) for path in paths)
        ):
            for option in asked["options"]:
                if option["kind"] == "allow_once":
                    return {"outcome": "selected", "optionId": option["optionId"]}
        return REFUSAL

    def completion(self, model: str) -> Completion:
        """A cut answer may be reported as an ordinary end."""
        usage = self.response.get("usage") or {}
        outputs = (usage.get("outputTokens") or 0) + (usage.get("thoughtTokens") or 0)
        searches = self.searches if self.request.access == "search" else 0
        return Completion(
            "".join(self.chunks), model, usage.get("inputTokens") or 0, outputs, None, searches, session_id=self.session
        )


def _is_editable(file: Path, workspace: Path) -> bool:
    return file.is_relative_to(workspace) and not is_agent_configuration(file.relative_to(workspace).as_posix())
