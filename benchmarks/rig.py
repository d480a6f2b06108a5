"""A throwaway home, project and model API for one benchmark."""

import asyncio
import contextlib
import json
import re
import statistics
import tempfile
import time
import venv
from dataclasses import dataclass
from pathlib import Path

from gemini_wrapper.service.tools import TOOLS as TOOLS_BY_NAME
from gemini_wrapper.service.tools import command_words, parse
from tests.harness import TOOLS, bare_environment, cli_path, git, run, write
from tests.standin.gemini import GeminiStandIn

EARLIER = "the session of the call before"


@dataclass
class Rig:
    api: GeminiStandIn
    project: Path
    env: dict

    def on(self, backend, **more):
        return self.env | {"GEMINI_WRAPPER_BACKEND": backend, **more}


@contextlib.contextmanager
def rig():
    with tempfile.TemporaryDirectory() as name, GeminiStandIn() as api:
        (project := Path(name) / "project").mkdir()
        yield Rig(api, project, bare_environment(Path(name), api.url) | {"GEMINI_CMD": str(cli_path("gemini"))})


def commit_all(project):
    for words in (("init", "-q"), ("add", "."), ("commit", "-qm", "Start")):
        git(project, *words)


def add_pytest(project):
    venv.create(project / ".venv", symlinks=True)
    write(next(project.glob(".venv/lib/*/site-packages")), {"tools.pth": str(TOOLS / "pytest")})
    write(project, {".gitignore": ".venv\n"})


async def completed(tools, call):
    reply = await tools.finish(await call)
    assert reply["status"] == "complete" or reply.get("result") == {"forgotten": True}, reply
    return reply


def after(reply, arguments):
    return {name: reply["session_id"] if value == EARLIER else value for name, value in arguments.items()}


def words_for(tool, arguments):
    """The command that does the same as this call."""
    return command_words(TOOLS_BY_NAME[tool], parse(TOOLS_BY_NAME[tool], arguments))


async def run_command(rig, env, *words):
    done = await asyncio.to_thread(run, *words, cwd=rig.project, env=env)
    assert done.returncode == 0, done.stderr or done.stdout
    return done


async def timed_command(rig, tool, arguments):
    """Seconds, and the reply."""
    seconds, done = await timed(run_command(rig, rig.env, *words_for(tool, arguments), "--json"))
    return seconds, json.loads(done.stdout)


async def command_seconds(rig, env, *words):
    return (await timed(run_command(rig, env, *words)))[0]


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1024


async def timed(awaitable):
    started = time.perf_counter()
    value = await awaitable
    return time.perf_counter() - started, value


async def median_seconds(action, times):
    return statistics.median([(await timed(action()))[0] for _ in range(times)])
