"""A small job of every tool, on every backend and both stores, through MCP and as a command."""

import itertools
import shlex
import venv
from functools import partial
from pathlib import Path

from benchmarks.core import completed
from benchmarks.rig import command_seconds, commit_all, median_seconds
from gemini_wrapper.jobs.tools import TASKS, command_line, parse
from tests.harness import TOOLS, module, on_stdio, vendor_environment, write
from tests.redis_server import RedisServer
from tests.standin.anthropic import AnthropicStandIn
from tests.standin.openai import OpenAiStandIn
from tests.tasks.test_dialogue import converses

JOBS = {
    "gemini_analyze": {"path": "app.py", "fresh": True},
    "gemini_file_scan": {"path": "app.py", "fresh": True},
    "gemini_review": {"fresh": True},
    "gemini_delegate": {"task": "Say something."},
    "gemini_dialogue": {"topic": "A cache.", "questions": ["Where?"]},
    "gemini_research": {"query": "What is new?"},
    "gemini_generate": {"spec": "Notes.", "files": [{"path": "notes.txt"}]},
    "gemini_document": {"scope": "app.py", "format": "api", "fresh": True},
    "gemini_test": {"scope": "app.py"},
}


def _set_up(project):
    venv.create(project / ".venv", symlinks=True)
    write(next(project.glob(".venv/lib/*/site-packages")), {"tools.pth": str(TOOLS / "pytest")})
    test = "import app\n\ndef test_one():\n    assert app.app_1({1: 1}) == 4\n"
    write(project, {"app.py": module("app", flaws=()), "test_app.py": test, ".gitignore": ".venv\n"})
    commit_all(project)
    write(project, {"app.py": module("app")})


def _prepare(stand_in):
    converses(stand_in)
    stand_in.pages, model = ["python.org"], stand_in.model
    fact = {"title": "Fact", "content": "A fact.", "sources": ["S1"]}
    model.prose = lambda prompt: "A fact (https://python.org/page).\n"
    model.members |= {"confidence": "low", "failures": [], "gaps": []}
    model.members["findings"] = lambda prompt: model.findings(prompt) if prompt.files else [fact]


async def _timings(rig, env, shared):
    async def job(tools, name):
        await completed(tools, tools.call(name, JOBS[name] | shared))

    async with on_stdio(rig.project, env) as tools:
        warm = [await median_seconds(partial(job, tools, name), 5) for name in JOBS]
    lines = [command_line(TASKS[name], parse(TASKS[name], arguments | shared)) for name, arguments in JOBS.items()]
    return warm, [await command_seconds(rig, env, *shlex.split(line)[1:]) for line in lines]


async def every_tool(rig):
    _set_up(rig.project)
    home = Path(rig.env["HOME"])
    yield "Each row below gives, in turn", ", ".join(TASKS[name].command for name in JOBS)
    with AnthropicStandIn() as anthropic, OpenAiStandIn() as openai, RedisServer(rig.project.parent) as redis:
        vendors = vendor_environment("claude", home, anthropic.url) | vendor_environment("codex", home, openai.url)
        for each in (rig.api, anthropic, openai):
            _prepare(each)
        stores = {"files": {}, "Redis": {"REDIS_URL": redis.url}}
        for backend, store in itertools.product(("gemini-api", "gemini", "codex", "claude"), stores):
            shared = {"model": "gpt-5.5"} if backend == "codex" else {}  # Only some of its models can search.
            warm, commands = await _timings(rig, rig.on(backend, **vendors, **stores[store]), shared)
            yield f"`{backend}`, {store}: warm through MCP, in ms", ", ".join(f"{each * 1000:.0f}" for each in warm)
            yield "As a command, in s", ", ".join(f"{each:.1f}" for each in commands)


ALL = (every_tool,)
