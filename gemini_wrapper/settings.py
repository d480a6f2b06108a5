"""The settings, and our folders."""

import getpass
import json
import os
import shlex
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

APP = "gemini-wrapper"
PREFIX = "GEMINI_WRAPPER_"

# Variables whose name is not the prefix plus the setting's.
UNPREFIXED = {
    "session_dir": "SCW_SESSION_DIR",
    "redis_url": "REDIS_URL",
    "gemini_cmd": "GEMINI_CMD",
    "codex_cmd": "CODEX_CMD",
    "claude_cmd": "CLAUDE_CMD",
    "disabled": "DISABLED_DELEGATES",
    "max_depth": "MAX_DELEGATE_DEPTH",
    "flash_model": "GEMINI_MCP_FLASH_MODEL",
    "pro_model": "GEMINI_MCP_PRO_MODEL",
    "silence_seconds": "DELEGATE_TIMEOUT_SECONDS",
}


def _split_at(separator: str) -> BeforeValidator:
    def split(value: object) -> object:
        return [part for part in value.split(separator) if part.strip()] if isinstance(value, str) else value

    return BeforeValidator(split)


_IN_ANY_CASE = BeforeValidator(lambda value: str(value).strip().lower())
Name = Annotated[str, _IN_ANY_CASE]
Command = Annotated[
    tuple[str, ...],
    Field(min_length=1),
    BeforeValidator(lambda line: shlex.split(line) if isinstance(line, str) else line),
]
_JSON_IN_A_VARIABLE = BeforeValidator(lambda table: json.loads(table) if isinstance(table, str) else table)
Commands = Annotated[dict[str, Command], _JSON_IN_A_VARIABLE]


class AcpAgent(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    command: Command
    max_prompt_bytes: int = Field(ge=20_000)
    variables: tuple[str, ...] = ()


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, defer_build=True)

    backend: Name = "auto"
    fallback: Annotated[tuple[Name, ...], _split_at(",")] = ()
    gemini_cmd: str | None = None
    codex_cmd: str | None = None
    claude_cmd: str | None = None
    acp_agents: Annotated[dict[Name, AcpAgent], _JSON_IN_A_VARIABLE] = {}
    second_opinion: Name | None = None
    disabled: Annotated[tuple[Name, ...], _split_at(",")] = ()
    client: Name | None = None
    max_depth: int = Field(1, ge=0)
    depth: int = Field(0, ge=0)
    flash_model: str | None = None
    pro_model: str | None = None
    project: str | None = None
    roots: Annotated[tuple[str, ...], _split_at(os.pathsep)] = ()
    session_dir: str | None = None
    store: Annotated[Literal["files", "redis"], _IN_ANY_CASE] = "files"
    redis_url: str | None = Field(None, repr=False)
    namespace: str | None = Field(None, pattern=r"^[\w.@-]+$")
    lease_seconds: float = Field(20, ge=1)
    retention_days: float = Field(30, gt=0, le=36_500)
    shard_tokens: int | None = Field(None, ge=500)
    max_input_tokens: int = Field(10_000_000, gt=0)
    concurrency: int = Field(8, gt=0)
    tokens_per_minute: int | None = Field(None, ge=5_000)
    wait_seconds: float = Field(45, ge=0)
    lint_commands: Commands = {}
    test_commands: Commands = {}
    test_variables: Annotated[tuple[str, ...], _split_at(",")] = ()
    test_seconds: float = Field(900, gt=0)
    silence_seconds: float = Field(300, gt=0)

    @property
    def user_namespace(self) -> str:
        return self.namespace or getpass.getuser()


def variable(setting: str) -> str:
    return UNPREFIXED.get(setting, PREFIX + setting.upper())


def config_file() -> Path:
    return platformdirs.user_config_path(APP) / "config.toml"


def codex_config_file() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"


def state_folder() -> Path:
    return platformdirs.user_state_path(APP)


def cache_folder() -> Path:
    return platformdirs.user_cache_path(APP)
