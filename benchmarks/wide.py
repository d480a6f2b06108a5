"""Every tool on large inputs of many shapes."""

import shutil

from benchmarks.core import AUDIT
from benchmarks.models import able_to_search, answers_every_tool
from benchmarks.rig import EARLIER, add_pytest, command_seconds, commit_all, completed, median_seconds
from benchmarks.watching import add_sessions, both_ways
from tests.harness import DJANGO, copy_python_files, git, module, on_stdio, write
from tests.standin.server import Step
from tests.tasks.test_generate import writes

FRESH = {"path": ".", "fresh": True}
WRITING_TOOLS = {"gemini": "write_file", "claude": "Write"}
"""The other backends are sent the files, and write whole ones back."""
APPLY = ("gemini_apply", {"session_id": EARLIER})


async def one_django(rig):
    copy_python_files(DJANGO, rig.project)
    answers_every_tool(rig.api)
    async for row in both_ways(rig, {"Audit of Django": ("gemini_analyze", AUDIT | FRESH)}):
        yield row


async def ten_djangos(rig):
    for number in range(10):
        copy_python_files(DJANGO, rig.project / f"copy{number}")
    rig.env["GEMINI_WRAPPER_MAX_INPUT_TOKENS"] = "100000000"
    rig.api.model.flaw = r"mark_safe\("
    async for row in both_ways(rig, {"Audit of ten copies of it": ("gemini_analyze", AUDIT | FRESH)}):
        yield row


async def reading_django(rig):
    copy_python_files(DJANGO, rig.project)
    answers_every_tool(rig.api)
    calls = {
        "Django: architecture audit": ("gemini_analyze", FRESH | {"focus": "architecture"}),
        "A follow-up on it": ("gemini_continue", {"session_id": EARLIER, "message": "And the ORM?"}),
        "Django: scan": ("gemini_file_scan", FRESH),
        "Django: dialogue": ("gemini_dialogue", {"topic": "Caches.", "questions": ["Where?"], "context_files": ["."]}),
        "Django: delegate": ("gemini_delegate", {"task": "Sum it up.", "context_files": ["."]}),
        "Django: guide": ("gemini_document", {"scope": "django", "fresh": True}),
        "Django: API reference": ("gemini_document", {"scope": "django", "format": "api", "fresh": True}),
    }
    async for row in both_ways(rig, calls):
        yield row


async def changing_django(rig):
    def undo():
        git(rig.project, "checkout", "-q", ".")
        shutil.rmtree(rig.project / "django/new")

    copy_python_files(DJANGO, rig.project)
    commit_all(rig.project)
    files = writes(rig.api, {f"django/new/m{n}.py": module(f"f{n}", flaws=()) for n in range(200)})
    calls = {
        "Django: docstrings": ("gemini_document", {"scope": "django", "format": "jsdoc", "fresh": True}),
        "Applying them": APPLY,
        "Django: 200 new files": ("gemini_generate", {"spec": "Handlers.", "files": files}),
        "Applying those": APPLY,
    }
    async for row in both_ways(rig, calls, between=undo):
        yield row


async def large_change(rig):
    copy_python_files(DJANGO, rig.project)
    commit_all(rig.project)
    for file in sorted(rig.project.rglob("*.py"))[:2_500:5]:
        file.write_bytes(file.read_bytes() + b"\nedited = True  # FLAW\n")
    calls = {"Review of a 500-file diff": ("gemini_review", {"fresh": True})}
    async for row in both_ways(rig, calls):
        yield row


async def write_delegate(rig):
    copy_python_files(DJANGO, rig.project)
    commit_all(rig.project)
    answers_every_tool(rig.api)
    rig.api.model.members["edits"] = [{"path": "notes.txt", "action": "write", "instructions": "Add notes."}]
    if tool := WRITING_TOOLS.get(rig.env["GEMINI_WRAPPER_BACKEND"]):
        edit = Step(tool=(tool, {"file_path": "notes.txt", "content": "Done.\n"}))
        rig.api.respond = lambda call: None if "notes.txt" in call.tool_results else edit
    calls = {
        "Write delegate on Django": ("gemini_delegate", {"task": "Add notes.", "access": "write"}),
        "Applying its file": APPLY,
    }
    async for row in both_ways(rig, calls, between=(rig.project / "notes.txt").unlink):
        yield row


async def many_files(rig):
    files = {f"p{n % 50}/q{n % 997}/m{n}.py": module(f"f{n}", functions=2, flaws=()) for n in range(50_000)}
    write(rig.project, files)
    calls = {
        "Audit of 50,000 files": ("gemini_analyze", FRESH),
        "Scan of them without content": ("gemini_file_scan", FRESH | {"include_content": False}),
        "A page of that scan": ("gemini_status", {"session_id": EARLIER}),
        "Forgetting that scan": ("gemini_cancel", {"session_id": EARLIER, "forget": True}),
    }
    async for row in both_ways(rig, calls):
        yield row


async def one_large_file(rig):
    write(rig.project, {"large.py": module("f", functions=110_000)})
    async for row in both_ways(rig, {"Audit of one 12 MB file": ("gemini_analyze", FRESH)}):
        yield row


async def many_findings(rig):
    write(rig.project, {f"m{n}.py": module(f"f{n}", functions=100, flaws=range(0, 100, 10)) for n in range(500)})
    calls = {
        "Audit with 5,000 findings to check": ("gemini_analyze", FRESH),
        "A page of them": ("gemini_status", {"session_id": EARLIER}),
    }
    async for row in both_ways(rig, calls):
        yield row


async def many_tests(rig):
    add_pytest(rig.project)
    answers_every_tool(rig.api)
    for n in range(250):
        tests = "".join(f"def test_{k}():\n    assert m{n}.f_{k}({{{k}: 1}}) == {2 * k or n % 2}\n" for k in range(20))
        write(
            rig.project, {f"app/m{n}.py": module("f", functions=30), f"test_m{n}.py": f"from app import m{n}\n{tests}"}
        )
    commit_all(rig.project)
    async for row in both_ways(rig, {"5,000 tests, 125 failing": ("gemini_test", {"scope": "app"})}):
        yield row


async def many_sources(rig):
    answers_every_tool(rig.api)
    rig.api.pages = sites = [f"site{n}.example" for n in range(500)]
    rig.api.model.prose = lambda prompt: "".join(f"A fact (https://{site}/page).\n" for site in sites)
    rig.api.model.members["questions"] = [f"What is new in part {n}?" for n in range(5)]
    rig.api.model.members["findings"] = [
        {"title": f"Fact {n}", "content": "A fact.", "sources": [f"S{n}"]} for n in range(1, 201)
    ]
    arguments = {"query": "What is new?", "depth": "deep", "max_results": 200} | able_to_search(rig)
    async for row in both_ways(rig, {"Deep research: 500 sources, 200 findings": ("gemini_research", arguments)}):
        yield row


async def many_sessions(rig):
    await add_sessions(rig, 1_000)
    async with on_stdio(rig.project, rig.env) as tools:
        job = await median_seconds(lambda: completed(tools, tools.delegate(task="One more.")), 9)
        listing = await median_seconds(tools.status, 9)
    command = await command_seconds(rig, rig.env, "status")
    figures = f"{job * 1000:.0f} ms; {listing * 1000:.0f} ms; {command:.2f} s"
    yield "With 1,000 sessions: a job; `status`; the command", figures


ON_EVERY_BACKEND = (
    *(one_django, reading_django, changing_django, large_change, write_delegate),
    *(many_files, one_large_file, many_findings, many_tests, many_sources, many_sessions),
)
