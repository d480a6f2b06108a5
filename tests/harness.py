"""Running the product in isolation. The benchmarks use this too."""

import asyncio
import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
from mcp import Client, StdioServerParameters

from gemini_wrapper.server.app import build_server
from gemini_wrapper.service.job_service import JobService

TOOLS = Path(__file__).parent.parent / ".tools"
DJANGO = TOOLS / "django-5.2.1"
COMMAND = [sys.executable, "-P", "-m", "gemini_wrapper"]
_NEEDED = (
    "node",
    "git",
    "sh",
    "sleep",
    "cat",
    "touch",
    "env",
    "basename",
    "sed",
    "uname",
    "redis-server",
    "openssl",
    "tmux",
    "chromium",
)
PROGRAMS = {name: shutil.which(name) for name in _NEEDED}


def cli_path(name):
    return TOOLS / "node_modules" / ".bin" / name


def bare_environment(folder, url):
    """Built from nothing, so that no login, key or CLI of this machine can be reached."""
    home, programs = folder / "home", folder / "bin"
    for each in (home, programs):
        each.mkdir(parents=True)
    for name, path in PROGRAMS.items():
        if path:
            (programs / name).symlink_to(path)
    return {
        "HOME": str(home),
        "PATH": str(programs),
        "LANG": "C.UTF-8",
        "GEMINI_API_KEY": "dummy-key",
        "GOOGLE_GEMINI_BASE_URL": url,
        **{f"{name.upper()}_CMD": str(programs / f"no-{name}") for name in ("gemini", "codex", "claude")},
        "GIT_CONFIG_NOSYSTEM": "1",
        "KF_RULE_CACHE_DIR": str(TOOLS / "secret-rules"),
    }


def vendor_environment(name, home, url):
    """What points the real Claude Code or Codex at a stand-in."""
    if name == "claude":
        variables = {
            "ANTHROPIC_API_KEY": "dummy-key",
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        return variables | {"CLAUDE_CMD": str(cli_path(name))}
    provider = f'name = "Stand-in"\nbase_url = "{url}/v1"\nenv_key = "CODEX_API_KEY"\nwire_api = "responses"\n'
    quiet = "[features]\nplugins = false\napps = false\n[analytics]\nenabled = false\n"
    write(home, {".codex/config.toml": f'model_provider = "local"\n{quiet}[model_providers.local]\n{provider}'})
    return {"CODEX_API_KEY": "dummy-key", "CODEX_CMD": str(cli_path(name))}


class Orchestrator:
    """A real MCP client. Each tool is a method, without its prefix, that returns the reply."""

    def __init__(self, client):
        self.client = client

    def __getattr__(self, name):
        tool = {"scan": "file_scan", "resume": "continue"}.get(name, name)
        return lambda **arguments: self.call(f"gemini_{tool}", arguments)

    async def call(self, tool, arguments, **options):
        result = await self.client.call_tool(tool, arguments, **options)
        reply, (text,) = result.structured_content, result.content
        assert json.loads(text.text) == reply
        assert len(text.text) <= (30_000 if tool == "gemini_status" else 12_000)
        assert result.is_error == (reply["status"] in ("failed", "invalid"))
        assert reply.get("error", {}).get("code") != "internal", reply
        return reply

    async def finish(self, reply):
        while reply["status"] == "running":
            reply = await self.resume(session_id=reply["session_id"])
        return reply

    async def whole(self, reply, **filters):
        """The result with all of its pages joined."""
        result, cursor = {}, None
        while True:
            page = await self.status(session_id=reply["session_id"], cursor=cursor, **filters)
            for name, value in page.get("result", {}).items():
                result[name] = result[name] + value if name in result else value
            if not (cursor := page.get("cursor")):
                return result


@contextlib.asynccontextmanager
async def in_process(**options):
    async with JobService() as jobs, Client(build_server(jobs), **options) as client:
        yield Orchestrator(client)


@contextlib.asynccontextmanager
async def on_stdio(project, env=None, command=None, **options):
    before = set(psutil.Process().children())
    # The SDK adds a few of our own variables to the server's, which `env -i` takes away again.
    variables = [f"{name}={value}" for name, value in (env or os.environ).items()]
    command = command or [*COMMAND, "serve"]
    server = StdioServerParameters(command=PROGRAMS["env"], args=["-i", *variables, *command], cwd=project)
    async with Client(server, **options) as client:
        orchestrator = Orchestrator(client)
        (orchestrator.process,) = set(psutil.Process().children()) - before
        yield orchestrator


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=100, check=False, **options)


def git(folder, *arguments):
    identity = ("-c", "user.name=Tests", "-c", "user.email=tests@example.com", "-c", "protocol.file.allow=always")
    return subprocess.run(
        ["git", "-C", folder, *identity, *arguments], capture_output=True, text=True, check=True
    ).stdout


def write(folder, files):
    for path, content in files.items():
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())


def copy_python_files(source, target):
    write(target, {file.relative_to(source): file.read_bytes() for file in source.rglob("*.py")})


def module(name, *, functions=20, flaws=(3,)):
    """Python source in which the given functions hold a line that the stand-in model reports."""
    return "".join(
        f"def {name}_{n}(request):\n    value = request.get({n}){'  # FLAW' * (n in flaws)}\n"
        f"    value += len('{name}')\n    return value * {n}\n\n\n"
        for n in range(functions)
    )


def package(count=24, **options):
    return {f"src/part{n % 4}/module{n}.py": module(f"f{n}", **options) for n in range(count)}


def flaws_in(files):
    return {(path, n) for path, text in files.items() for n, line in enumerate(text.split("\n"), 1) if "FLAW" in line}


def places(findings):
    return {(each["path"], each.get("line")) for each in findings}


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def descendants(detail, parent=None):
    """Each running one, with what psutil's method of that name says of it. Any may end while we look."""
    found = {}
    for each in psutil.Process(parent).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            found[each] = getattr(each, detail)()
    return {each: value for each, value in found.items() if is_running(each)}


def stored_text(*folders):
    return "\n".join(
        file.read_bytes().decode(errors="replace") for each in folders for file in each.rglob("*") if file.is_file()
    )


async def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "The condition never held."
        await asyncio.sleep(0.01)
