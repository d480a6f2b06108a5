"""Claude Code, one process a call."""

import base64
import contextlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from gemini_wrapper.disk import write_atomically
from gemini_wrapper.domain.base import Access
from gemini_wrapper.errors import (
    AuthError,
    CrashError,
    OverloadError,
    QuotaError,
    RateLimitError,
    RefusedError,
    TooLargeError,
    WrapperError,
)
from gemini_wrapper.formatting import Json, clip
from gemini_wrapper.models.backends.program import ProgramBackend
from gemini_wrapper.models.base import OWN_DEFAULT, SYSTEM_PROMPT, Completion, Request, Source
from gemini_wrapper.models.registry import register
from gemini_wrapper.settings import Settings, cache_folder

ARGUMENTS = (
    *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
    *("--include-partial-messages", "--safe-mode", "--strict-mcp-config", "--system-prompt", SYSTEM_PROMPT),
)
_ONE_CALL = ("--setting-sources", "user", "--permission-mode", "dontAsk", "--no-session-persistence")
# --restricted confines the file tools to the working folder.
_IN_WORKSPACE = ("--restricted", "--permission-prompts", "none")
TOOLS: dict[Access, tuple[str, ...]] = {
    "none": (*_ONE_CALL, "--tools", ""),
    "search": (*_ONE_CALL, "--tools", "WebSearch", "--allowedTools", "WebSearch"),
    "read": (*_IN_WORKSPACE, "--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"),
    "write": (*_IN_WORKSPACE, "--permission-mode", "acceptEdits", "--tools", "Read,Grep,Glob,Edit,Write"),
}
SIGN_IN = "Run claude once to sign in, or set ANTHROPIC_API_KEY."
LOGIN_SETTINGS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "env", "forceLoginMethod", "model")


@register(rank=4)
class Claude(ProgramBackend):
    name = "claude"
    title = "Claude Code"
    package = "@anthropic-ai/claude-code"
    max_prompt_tokens = 160_000  # Some of its models have a window of 200,000.
    login_variables: Sequence[str] = (
        *("ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*"),
        *("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLOUD_ML_REGION"),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.claude_cmd)
        for variable, needed in (("BEDROCK", "AWS_*"), ("VERTEX", "GOOGLE_APPLICATION_CREDENTIALS")):
            if os.environ.get(f"CLAUDE_CODE_USE_{variable}"):
                self.login_variables = (*self.login_variables, needed)

    def offers(self, access: Access) -> bool:
        return True

    async def login_problem(self) -> str | None:
        return None if await self.succeeds("auth", "status") else f"not signed in. {SIGN_IN}"

    async def complete(self, request: Request) -> Completion:
        arguments = [*ARGUMENTS, *TOOLS[request.access]]
        arguments += [] if request.model == OWN_DEFAULT else [f"--model={request.model}"]
        arguments += [f"--settings={_login_settings()}"] if request.workspace else []
        arguments += [f"--resume={request.resume}"] if request.resume else []
        # An agent's run is long and cannot be repeated for free, so there the CLI retries by itself.
        env = {"CLAUDE_CODE_MAX_RETRIES": "4" if request.workspace else "0", "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
        heard = _Heard(request)
        async with self.running(
            arguments, cwd=request.workspace or self.empty_folder(), env=env, stdin=_message(request)
        ) as child:
            async for event in self.events(child, silence_seconds=self.settings.silence_seconds):
                heard.take(event)
                if heard.was_cut and not request.workspace:
                    return heard.completion()
        if request.resume and "No conversation found" in f"{child.last_words} {heard.result.get('errors')}":
            return await self.complete(replace(request, resume=None))
        if not heard.result:
            raise CrashError(f"Claude Code exited with code {child.exit_code}. {child.last_words}")
        if heard.result.get("is_error") and heard.error != "max_output_tokens" and not heard.was_refused:
            raise heard.explanation()
        return heard.completion()


@dataclass
class _Heard:
    """The CLI carries on after a cut by itself, with no anchor to join at, so we stop it there and continue our way."""

    request: Request
    texts: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    usage: Json = field(default_factory=dict)
    result: Json = field(default_factory=dict)
    model: str | None = None
    session_id: str | None = None
    error: str | None = None
    resets_at: float | None = None
    searches: int = 0
    was_cut: bool = False
    was_refused: bool = False

    def take(self, event: Json) -> None:
        self.session_id = event.get("session_id", self.session_id)
        match event:
            case {"type": "stream_event", "event": {"delta": {"text": str(text)}}}:
                self.request.monitor.hear(text)
            case {"type": "stream_event", "event": {"type": "message_delta", "delta": {"stop_reason": reason}}}:
                self.usage |= event["event"].get("usage", {})
                self.was_cut = reason == "max_tokens" and bool(self.texts)
                self.was_refused = reason == "refusal"
            case {"type": "assistant", "error": str(error)}:
                self.error = error
            case {"type": "assistant", "parent_tool_use_id": None, "message": {"content": blocks} as message}:
                self.model, self.usage = message["model"], message["usage"]
                self.texts += [block["text"] for block in blocks if block["type"] == "text"]
                if any(block["type"] == "tool_use" for block in blocks):
                    self.texts.clear()
            case {"type": "user", "tool_use_result": {"query": _, "results": results}}:
                self.searches += 1
                pages = [page for each in results if isinstance(each, dict) for page in each.get("content", ())]
                self.sources += [Source(page["url"], page.get("title", "")) for page in pages]
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": resets_at}}:
                self.resets_at = resets_at
            case {"type": "result"}:
                self.result, self.usage = event, event.get("usage", self.usage)

    def completion(self) -> Completion:
        inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return Completion(
            text="".join(self.texts),
            model=self.model or self.request.model,
            input_tokens=sum(self.usage.get(name) or 0 for name in inputs),
            output_tokens=self.usage.get("output_tokens") or 0,
            finished=not self.was_cut,
            searches=self.searches,
            sources=tuple(self.sources),
            session_id=self.session_id,
            obstacle="filter" if self.was_refused else None,
            reason="refusal" if self.was_refused else "",
        )

    def explanation(self) -> WrapperError:
        words = str(self.result.get("result") or self.result.get("errors")).split()
        said = f"Claude Code says: {clip(' '.join(words), 400)}"
        if self.error == "authentication_failed":
            return AuthError(f"{said} {SIGN_IN}")
        if self.resets_at:
            reset = datetime.fromtimestamp(self.resets_at, UTC)
            return QuotaError(f"{said} The limit resets at {reset:%Y-%m-%d %H:%M} UTC.")
        if self.error == "billing_error" or re.search(r"(?i)hit your .*limit|usage limit", said):
            return QuotaError(said)
        if self.error == "rate_limit":
            return RateLimitError(said)
        if re.search(r"(?i)\b(503|529)\b|overloaded", said):
            return OverloadError(said)
        if re.search(r"(?i)too (long|large)", said):
            return TooLargeError(said)
        return RefusedError(said) if self.error in ("invalid_request", "model_not_found") else CrashError(said)


def _message(request: Request) -> bytes:
    blocks: list[Json] = [
        {
            "type": "image" if mime_type.startswith("image/") else "document",
            "source": {"type": "base64", "media_type": mime_type, "data": base64.b64encode(data).decode()},
        }
        for mime_type, data in request.attachments
    ]
    content = [*blocks, {"type": "text", "text": request.prompt}]
    # Without client_composed, `@/any/path` in a prompt attaches that file.
    return (
        json.dumps({"type": "user", "client_composed": True, "message": {"role": "user", "content": content}}).encode()
        + b"\n"
    )


def _login_settings() -> Path:
    """--restricted drops the user's settings, of which we need those that sign in."""
    own: Json = {}
    with contextlib.suppress(OSError, ValueError):
        own = json.loads(
            (Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json").read_bytes()
        )
    file = cache_folder() / "claude" / "settings.json"
    write_atomically(file, json.dumps({name: own[name] for name in LOGIN_SETTINGS if name in own}).encode())
    return file
