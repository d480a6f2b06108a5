"""A small job of every tool, on every backend and both stores, through MCP and as a command."""

from functools import partial

from benchmarks.models import every_backend
from benchmarks.rig import add_pytest, command_seconds, commit_all, completed, median_seconds, words_for
from gemini_wrapper.jobs.tools import TASKS
from tests.harness import module, on_stdio, write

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
    add_pytest(project)
    test = "import app\n\ndef test_one():\n    assert app.app_1({1: 1}) == 4\n"
    write(project, {"app.py": module("app", flaws=()), "test_app.py": test})
    commit_all(project)
    write(project, {"app.py": module("app")})


async def _timings(rig, env, shared):
    async def job(tools, name):
        await completed(tools, tools.call(name, JOBS[name] | shared))

    async with on_stdio(rig.project, env) as tools:
        warm = [await median_seconds(partial(job, tools, name), 5) for name in JOBS]
    return warm, [await command_seconds(rig, env, *words_for(name, JOBS[name] | shared)) for name in JOBS]


async def every_tool(rig):
    _set_up(rig.project)
    yield "Each row below gives, in turn", ", ".join(TASKS[name].command for name in JOBS)
    with every_backend(rig) as environments:
        for (backend, store), env in environments.items():
            shared = {"model": "gpt-5.5"} if backend == "codex" else {}  # Only some of its models can search.
            warm, commands = await _timings(rig, env, shared)
            yield f"`{backend}`, {store}: warm through MCP, in ms", ", ".join(f"{each * 1000:.0f}" for each in warm)
            yield "As a command, in s", ", ".join(f"{each:.1f}" for each in commands)


ALL = (every_tool,)
