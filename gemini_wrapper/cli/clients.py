"""Registering the server with an MCP client. No key is ever written: a client passes variables on by name."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from gemini_wrapper.errors import InputError, SettingsError
from gemini_wrapper.formatting import Json
from gemini_wrapper.programs import environment_for, find_program
from gemini_wrapper.settings import APP, Settings, codex_config_file, variable
from gemini_wrapper.transaction import replace_all

_LOGINS = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "ANTHROPIC_API_KEY", "CODEX_API_KEY")
_STORE_BUILD = re.compile(r"(Claude|Anthropic\w*\.Claude\w*)_\w+")
_PASSED_IF_SET = re.compile(
    r"(GOOGLE|GEMINI_CLI|CLOUDSDK|ANTHROPIC|OPENAI|XDG|SSL_CERT)_\w+|(CODEX_HOME|CLAUDE_CONFIG_DIR|NODE_EXTRA_CA_CERTS)"
    r"|(?i:(https?|all|no)_proxy)|DBUS_SESSION_BUS_ADDRESS|KF_RULE_CACHE_DIR"
)


@dataclass(frozen=True)
class Registration:
    command: list[str]
    env: dict[str, str]
    passed: list[str]
    """Names of the user's variables that the server needs, for a client that would hold them back."""

    def entry(self, reference: str | None = None) -> Json:
        """`reference` is how the client spells a variable of its own environment."""
        passed = {name: reference.format(name) for name in self.passed if reference and _is_wanted(name)}
        return {"command": self.command[0], "args": self.command[1:], "env": passed | self.env}


@dataclass(frozen=True)
class Client:
    wait_seconds: int
    """Safely below its timeout for a tool call."""
    snippet: Callable[[Registration], str]
    register: Callable[[Registration], None] | None = None
    itself: str | None = None
    """The backend that would be the client calling itself."""
    project: str | None = None
    """How it spells the open folder, if it starts servers elsewhere."""
    snippet_goes: str | None = None


def registration(client: Client, roots: Sequence[Path], backend: str | None) -> Registration:
    if backend and backend == client.itself:
        raise InputError(f"{backend} is the client itself. Choose another backend.")
    env = {
        variable("wait_seconds"): str(client.wait_seconds),
        variable("client"): client.itself,
        variable("backend"): backend,
        variable("project"): client.project,
        variable("roots"): os.pathsep.join(str(root.resolve()) for root in roots),
    }
    chosen = {name: value for name, value in env.items() if value}
    own = [variable(name) for name in Settings.model_fields]
    passed = {
        *_LOGINS,
        variable("depth"),
        *(name for name in os.environ if name in own or _PASSED_IF_SET.fullmatch(name)),
    }
    # -P keeps a project's own files off the server's import path.
    return Registration([sys.executable, "-P", "-m", "gemini_wrapper", "serve"], chosen, sorted(passed - chosen.keys()))


def _is_wanted(name: str) -> bool:
    """A client may leave a reference to an unset variable as it is, which would pass for a key."""
    return bool(os.environ.get(name))


def _json(top: str, reference: str | None = None, **more: str) -> Callable[[Registration], str]:
    return lambda server: json.dumps({top: {APP: more | server.entry(reference)}}, indent=2)


def _run(name: str, *arguments: str, check: bool = True) -> None:
    program = find_program(os.environ.get(f"{name.upper()}_CMD") or name)
    if program is None:
        raise SettingsError(f"{name} is not installed. --print shows what to add to its configuration.")
    env = os.environ | {"PATH": environment_for(program)["PATH"]}
    # Not in the current folder, whose settings the client might load.
    done = subprocess.run(
        [program, "mcp", *arguments],
        env=env,
        cwd=Path.home(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if check and done.returncode:
        raise SettingsError(f"{name} mcp {arguments[0]} failed: {(done.stderr or done.stdout).strip()[-600:]}")


def _claude_code(server: Registration) -> None:
    _run("claude", "remove", "--scope", "user", APP, check=False)
    _run("claude", "add-json", "--scope", "user", APP, json.dumps(server.entry()))


def _gemini(server: Registration) -> None:
    variables = [f"--env={name}={value}" for name, value in server.entry("${}")["env"].items()]
    _run(
        "gemini",
        "add",
        "--scope",
        "user",
        "--timeout=600000",
        *variables,
        APP,
        server.command[0],
        "--",
        *server.command[1:],
    )


def _codex(server: Registration) -> None:
    _run("codex", "add", APP, *(f"--env={name}={value}" for name, value in server.env.items()), "--", *server.command)
    # Its command has no option for env_vars.
    file, heading = codex_config_file(), f"[mcp_servers.{APP}]"
    text = file.read_bytes().decode()
    replace_all(
        {file.resolve(): text.replace(heading, f"{heading}\nenv_vars = {json.dumps(server.passed)}", 1).encode()}
    )


def _codex_snippet(server: Registration) -> str:
    values = {"command": server.command[0], "args": server.command[1:], "env_vars": server.passed}
    tables: dict[str, Mapping[str, object]] = {f"mcp_servers.{APP}": values, f"mcp_servers.{APP}.env": server.env}
    return "\n\n".join(
        "\n".join([f"[{name}]", *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items())])
        for name, table in tables.items()
    )


def _claude_desktop(server: Registration) -> None:
    usual = platformdirs.user_config_path("Claude", appauthor=False, roaming=True) / "claude_desktop_config.json"
    # Windows gives the Store build a copy of that folder, whose file hides the usual one once it exists.
    packages = Path(os.environ["LOCALAPPDATA"], "Packages").glob("*Claude*_*") if "LOCALAPPDATA" in os.environ else ()
    files = [each / "LocalCache/Roaming/Claude" / usual.name for each in packages if _STORE_BUILD.fullmatch(each.name)]
    contents: dict[Path, bytes | None] = {}
    try:
        for file in [*files, usual] if usual.exists() or not files else files:
            start = next(filter(Path.exists, (file, usual)), None)
            config = json.loads((start and start.read_bytes().strip()) or b"{}")
            config.setdefault("mcpServers", {})[APP] = server.entry()
            contents[file.resolve()] = f"{json.dumps(config, indent=2, ensure_ascii=False)}\n".encode()
        replace_all(contents)
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise SettingsError(f"{file} was left as it is, since it cannot be updated: {error}") from None


def _editor(top: str, snippet_goes: str) -> Client:
    return Client(45, _json(top, "${{env:{}}}", type="stdio"), project="${workspaceFolder}", snippet_goes=snippet_goes)


CLIENTS = {
    "claude-code": Client(300, _json("mcpServers"), _claude_code, itself="claude"),
    "claude-desktop": Client(45, _json("mcpServers"), _claude_desktop, itself="claude"),
    "codex": Client(240, _codex_snippet, _codex, itself="codex"),
    "gemini": Client(300, _json("mcpServers", "${}"), _gemini, itself="gemini"),
    "cursor": _editor("mcpServers", "~/.cursor/mcp.json"),
    "vscode": _editor(
        "servers",
        "the file that MCP: Open User Configuration opens, or to .vscode/mcp.json. Without one open folder, VS Code "
        "cannot fill in ${workspaceFolder}: write the path there",
    ),
}
