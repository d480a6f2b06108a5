"""A small job of every tool, on every backend and both stores, through MCP and as a command."""

import statistics

from benchmarks.models import able_to_search, answers_every_tool
from benchmarks.rig import EARLIER, add_pytest, after, commit_all, completed, timed, timed_command
from gemini_wrapper.service.tools import TASKS, TOOLS
from tests.harness import module, on_stdio, write

JOBS = {
    "gemini_analyze": {"path": "app.py", "fresh": True},
    "gemini_file_scan": {"path": "app.py", "fresh": True},
    "gemini_review": {"fresh": True},
    "gemini_delegate": {"task": "Say something."},
    "gemini_dialogue": {"topic": "A cache.", "questions": ["Where?"]},
    "gemini_research": {"query": "What is new?"},
    "gemini_generate": {"spec": "Notes.", "files": [{"path": "notes.txt"}]},
    "gemini_status": {"session_id": EARLIER},
    "gemini_apply": {"session_id": EARLIER},
    "gemini_continue": {"session_id": EARLIER, "message": "Again."},
    "gemini_cancel": {"session_id": EARLIER, "forget": True},
    "gemini_document": {"scope": "app.py", "format": "api", "fresh": True},
    "gemini_test": {"scope": "app.py"},
}


def _set_up(project):
    add_pytest(project)
    test = "import app\n\ndef test_one():\n    assert app.app_1({1: 1}) == 4\n"
    write(project, {"app.py": module("app", flaws=()), "test_app.py": test})
    commit_all(project)
    write(project, {"app.py": module("app")})


async def _one_round(rig, call):
    """The seconds of each call in turn."""
    shared = able_to_search(rig)
    times, reply = [], {}
    for name, arguments in JOBS.items():
        seconds, reply = await call(name, after(reply, arguments) | (shared if name in TASKS else {}))
        times.append(seconds)
    (rig.project / "notes.txt").unlink()
    return times


async def every_tool(rig):
    _set_up(rig.project)
    answers_every_tool(rig.api)
    async with on_stdio(rig.project, rig.env) as tools:
        rounds = [await _one_round(rig, lambda *call: timed(completed(tools, tools.call(*call)))) for _ in range(5)]
    commands = await _one_round(rig, lambda *call: timed_command(rig, *call))
    for name, *warm, command in zip(JOBS, *rounds, commands, strict=True):
        yield f"`{TOOLS[name].command}`, one file", f"{statistics.median(warm) * 1000:.0f} ms; {command:.1f} s"


ALL = (every_tool,)
