"""Every tool on large inputs of many shapes."""

import shutil

from benchmarks.core import AUDIT
from benchmarks.models import answers_every_tool, every_backend
from benchmarks.rig import add_pytest, command_seconds, commit_all, completed, median_seconds
from benchmarks.watching import EARLIER, both_ways
from tests.harness import DJANGO, copy_python_files, git, module, on_stdio, write
from tests.standin.server import Step
from tests.tasks.test_generate import writes

FRESH = {"path": ".", "fresh": True}
APPLY = ("gemini_apply", {"session_id": EARLIER})


async def large_on_every_backend(rig):
    copy_python_files(DJANGO, rig.project)
    with every_backend(rig) as environments:
        for (backend, store), env in environments.items():
            calls = {f"Audit of Django on `{backend}`, {store}": ("gemini_analyze", AUDIT | FRESH)}
            async for row in both_ways(rig, env, calls):
                yield row


async def ten_djangos(rig):
    for number in range(10):
        copy_python_files(DJANGO, rig.project / f"copy{number}")
    env = rig.on("gemini-api", GEMINI_WRAPPER_MAX_INPUT_TOKENS="100000000")
    rig.api.model.flaw = r"mark_safe\("
    async for row in both_ways(rig, env, {"Audit of ten copies of it": ("gemini_analyze", AUDIT | FRESH)}):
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
    async for row in both_ways(rig, rig.on("gemini-api"), calls):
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
    async for row in both_ways(rig, rig.on("gemini-api"), calls, between=undo):
        yield row


async def large_change(rig):
    copy_python_files(DJANGO, rig.project)
    commit_all(rig.project)
    for file in sorted(rig.project.rglob("*.py"))[:2_500:5]:
        file.write_bytes(file.read_bytes() + b"\nedited = True  # FLAW\n")
    calls = {"Review of a 500-file diff": ("gemini_review", {"fresh": True})}
    async for row in both_ways(rig, rig.on("gemini-api"), calls):
        yield row
    edit = Step(tool=("write_file", {"file_path": "notes.py", "content": "done = True\n"}))
    rig.api.respond = lambda call: None if "functionResponse" in call.tool_results else edit
    calls = {"Write delegate on Django, on `gemini`": ("gemini_delegate", {"task": "Add notes.", "access": "write"})}
    async for row in both_ways(rig, rig.on("gemini"), calls):
        yield row


async def many_files(rig):
    files = {f"p{n % 50}/q{n % 997}/m{n}.py": module(f"f{n}", functions=2, flaws=()) for n in range(50_000)}
    write(rig.project, files)
    calls = {
        "Audit of 50,000 files": ("gemini_analyze", FRESH),
        "Scan of them without content": ("gemini_file_scan", FRESH | {"include_content": False}),
        "A page of that scan": ("gemini_status", {"session_id": EARLIER}),
    }
    async for row in both_ways(rig, rig.on("gemini-api"), calls):
        yield row


async def one_large_file(rig):
    write(rig.project, {"large.py": module("f", functions=110_000)})
    async for row in both_ways(rig, rig.on("gemini-api"), {"Audit of one 12 MB file": ("gemini_analyze", FRESH)}):
        yield row


async def many_findings(rig):
    write(rig.project, {f"m{n}.py": module(f"f{n}", functions=100, flaws=range(0, 100, 10)) for n in range(500)})
    calls = {
        "Audit with 5,000 findings to check": ("gemini_analyze", FRESH),
        "A page of them": ("gemini_status", {"session_id": EARLIER}),
    }
    async for row in both_ways(rig, rig.on("gemini-api"), calls):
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
    async for row in both_ways(
        rig, rig.on("gemini-api"), {"5,000 tests, 125 failing": ("gemini_test", {"scope": "app"})}
    ):
        yield row


async def many_sessions(rig):
    with every_backend(rig) as environments:
        for store in ("files", "Redis"):
            async with on_stdio(rig.project, env := environments["gemini-api", store]) as tools:
                for number in range(1_000):
                    await completed(tools, tools.delegate(task=f"Count to {number}."))
                job = await median_seconds(lambda: completed(tools, tools.delegate(task="One more.")), 9)
                listing = await median_seconds(tools.status, 9)
            command = await command_seconds(rig, env, "status")
            yield (
                f"With 1,000 sessions in {store}: a job; `status`; the command",
                f"{job * 1000:.0f} ms; {listing * 1000:.0f} ms; {command:.2f} s",
            )


ALL = (
    *(large_on_every_backend, ten_djangos, reading_django, changing_django, large_change),
    *(many_files, one_large_file, many_findings, many_tests, many_sessions),
)
