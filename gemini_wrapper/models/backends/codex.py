"""Codex, one process a call, with every tool but web search taken away.

With its shell on, even its read-only sandbox reads the whole disk, so it is never given a workspace.
"""

import asyncio
import json
import os
import re
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from gemini_wrapper.disk import write_atomically
from gemini_wrapper.errors import (
    AuthError,
    BlockedError,
    CrashError,
    OverloadError,
    QuotaError,
    RateLimitError,
    RefusedError,
    SettingsError,
    TooLargeError,
    WrapperError,
)
from gemini_wrapper.formatting import Json, clip
from gemini_wrapper.models.backends.program import ProgramBackend
from gemini_wrapper.models.base import OWN_DEFAULT, SYSTEM_PROMPT, Completion, Request
from gemini_wrapper.models.registry import register
from gemini_wrapper.settings import Settings, cache_folder, codex_config_file

SIGN_IN = "Run codex login, or set CODEX_API_KEY."
ARGUMENTS = ("exec", "--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules", "--ephemeral")
_FEATURES_OFF = (
    "shell_tool view_image image_generation sleep_tool goals hooks plugins apps unbounded_connection_retries"
)
# An unknown key is fatal.
CONFIG = {
    **{f"features.{name}": False for name in _FEATURES_OFF.split()},
    **dict.fromkeys(
        ("agents.enabled", "analytics.enabled", "skills.bundled.enabled", "skills.include_instructions"), False
    ),
    **dict.fromkeys(("include_permissions_instructions", "include_environment_context"), False),
    "approval_policy": "never",
    "project_doc_max_bytes": 0,
}
# No option turns apply_patch off, and its errors tell what any file on the disk holds. A model's entry does.
NO_TOOLS: Json = {
    "apply_patch_tool_type": None,
    "tool_mode": "direct",
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
# --ignore-user-config drops the user's hooks and MCP servers, but also these.
USERS_OWN = (
    "model",
    "model_provider",
    "model_reasoning_effort",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
)


@register(rank=3)
class Codex(ProgramBackend):
    name = "codex"
    title = "Codex"
    package = "@openai/codex"
    max_prompt_tokens = 220_000  # It takes 1,048,576 characters at most.
    attachment_types = ("image/",)
    login_variables = ("CODEX_HOME", "CODEX_API_KEY", "CODEX_CA_CERTIFICATE", "OPENAI_*")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.codex_cmd)
        self._own_files: dict[str, str] = {}
        self._writing = asyncio.Lock()

    async def login_problem(self) -> str | None:
        has_key = os.environ.get("CODEX_API_KEY") or (await asyncio.to_thread(_users_config))[1]
        return None if has_key or await self.succeeds("login", "status") else f"not signed in. {SIGN_IN}"

    async def complete(self, request: Request) -> Completion:
        users, env = await asyncio.to_thread(_users_config)
        config = (
            CONFIG | users | await self._files() | {"web_search": "live" if request.access == "search" else "disabled"}
        )
        config |= {} if request.model == OWN_DEFAULT else {"model": request.model}
        arguments = [
            *ARGUMENTS,
            "-s",
            "read-only",
            *(f"--config={key}={_toml(value)}" for key, value in config.items()),
        ]
        with tempfile.TemporaryDirectory() as folder:
            for number, (mime_type, data) in enumerate(request.attachments):
                write_atomically(image := Path(folder) / f"{number}.{mime_type.partition('/')[2]}", data)
                arguments.append(f"--image={image}")
            async with self.running(
                [*arguments, "--", "-"], cwd=self.empty_folder(), env=env, stdin=request.prompt.encode()
            ) as child:
                # It prints only whole messages, so its silence is no sign of a hang.
                events = [event async for event in self.events(child, silence_seconds=None)]
        items = [event["item"] for event in events if event["type"] == "item.completed"]
        texts = [item["text"] for item in items if item["type"] == "agent_message"]
        ending: Json = events[-1] if events else {"type": ""}
        was_cut = "max_output_tokens" in ending.get("error", {}).get("message", "")
        if ending["type"] != "turn.completed" and not was_cut:
            said = (
                ending.get("error", {}).get("message") or f"It exited with code {child.exit_code}. {child.last_words}"
            )
            raise _explain(said, (await self.details()).get("version"))
        request.monitor.hear("".join(texts[-1:]))
        return Completion(
            text="".join(texts[-1:]),
            model=str(config.get("model", OWN_DEFAULT)),
            input_tokens=ending.get("usage", {}).get("input_tokens", 0),
            output_tokens=ending.get("usage", {}).get("output_tokens", 0),
            finished=not was_cut,
            searches=sum(item["type"] == "web_search" for item in items),
            session_id=events[0].get("thread_id"),
        )

    async def _files(self) -> dict[str, str]:
        """The settings that name files of ours: a short system prompt, and its list of models without tools."""
        async with self._writing:
            if not all(map(os.path.exists, self._own_files.values())) or not self._own_files:
                async with self.running(
                    ["debug", "models", "--bundled"], cwd=self.empty_folder(), env={}, stdin=b""
                ) as child:
                    printed = await child.stdout.read()
                try:
                    models = [model | NO_TOOLS for model in json.loads(printed)["models"]]
                except (ValueError, KeyError):
                    raise RefusedError(
                        f"This Codex cannot list its models, so its tools cannot be turned off. {child.last_words}"
                    ) from None
                contents = {
                    "model_catalog_json": json.dumps({"models": models}),
                    "model_instructions_file": SYSTEM_PROMPT,
                }
                for key, text in contents.items():
                    write_atomically(file := cache_folder() / self.name / key, text.encode())
                    self._own_files[key] = str(file)
        return self._own_files


def _users_config() -> tuple[Json, dict[str, str]]:
    """The user's provider and model, and the variables that this provider reads."""
    file = codex_config_file()
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read {file}: {error}") from None
    config = {key: table[key] for key in USERS_OWN if key in table}
    name = table.get("model_provider")
    provider = dict(table.get("model_providers", {}).get(name, {}))
    if not provider:
        return config, {}
    variables = [provider.get("env_key"), *provider.get("env_http_headers", {}).values()]
    env = {each: os.environ[each] for each in variables if each and each in os.environ}
    # Any user of the machine can read a command line, so a token goes by the environment.
    if token := provider.pop("experimental_bearer_token", None):
        provider["env_key"], env["CODEX_PROVIDER_TOKEN"] = "CODEX_PROVIDER_TOKEN", token
    for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
        provider.setdefault("env_http_headers", {})[header] = variable = f"CODEX_PROVIDER_HEADER_{number}"
        env[variable] = value
    return config | {"model_providers": {name: provider | {"request_max_retries": 0, "stream_max_retries": 0}}}, env


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}={_toml(member)}" for key, member in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _explain(message: str, version: str | None) -> WrapperError:
    said = f"Codex says: {clip(' '.join(message.split()), 400)}"
    kinds: list[tuple[str, WrapperError]] = [
        (
            r"\b401\b|unauthorized|log ?in|environment variable",
            AuthError(f"{said} {SIGN_IN}"),
        ),
        (r"usage limit|quota exceeded", QuotaError(said)),
        (r"\b429\b|rate limit", RateLimitError(said)),
        (r"\b503\b|overloaded|at capacity", OverloadError(said)),
        (r"ran out of room|input_too_large", TooLargeError(said)),
        (r"content_filter|flagged", BlockedError(said)),
        (
            r"unknown configuration|unexpected argument",
            RefusedError(f"{said} This is Codex {version}; 0.177 is known to work."),
        ),
        (r"does not exist|not supported|\b40[034]\b|invalid_request", RefusedError(said)),
    ]
    return next((error for pattern, error in kinds if re.search(pattern, message, re.IGNORECASE)), CrashError(said))
