"""Large inputs of other shapes than Django's."""

import asyncio

from benchmarks.core import AUDIT, completed
from benchmarks.rig import command_seconds, commit_all, median_seconds, peak_megabytes, timed
from tests.harness import DJANGO, copy_python_files, module, on_stdio, write
from tests.redis_server import RedisServer
from tests.standin.server import Step


async def _both_ways(rig, env, tool, *words, **arguments):
    """Through a running server, with the slowest `status` meanwhile, and then as a command."""
    async with on_stdio(rig.project, env) as tools:
        await tools.status()
        job, waits = asyncio.create_task(timed(completed(tools, getattr(tools, tool)(**arguments)))), [0]
        while not (await asyncio.wait([job], timeout=0.05))[0]:
            waits.append((await timed(tools.status()))[0])
        peak = peak_megabytes(tools.process)
    command = await command_seconds(rig, env, tool, *words)
    return f"{job.result()[0]:.1f} s in {peak} MB, `status` within {max(waits) * 1000:.0f} ms; {command:.1f} s"


async def ten_djangos(rig):
    env = rig.on("gemini-api", GEMINI_WRAPPER_MAX_INPUT_TOKENS="100000000")
    rig.api.model.flaw = r"mark_safe\("
    for copies, label in ((1, "Django"), (10, "ten copies of it")):
        for number in range(copies):
            copy_python_files(DJANGO, rig.project / f"copy{number}")
        words = (".", "--focus", "security", "--fresh")
        yield (
            f"Audit of {label}",
            await _both_ways(rig, env, "analyze", *words, **AUDIT, fresh=True),
        )
        rig.api.calls.clear()


async def many_files(rig):
    files = {f"p{n % 50}/q{n % 997}/m{n}.py": module(f"f{n}", functions=2, flaws=()) for n in range(50_000)}
    write(rig.project, files)
    env = rig.on("gemini-api")
    yield "Audit of 50,000 files", await _both_ways(rig, env, "analyze", ".", "--fresh", path=".", fresh=True)
    yield (
        "Scan of them without content",
        await _both_ways(rig, env, "scan", ".", "--no-include-content", path=".", include_content=False),
    )


async def many_findings(rig):
    write(rig.project, {f"m{n}.py": module(f"f{n}", functions=100, flaws=range(0, 100, 10)) for n in range(500)})
    yield (
        "Audit with 5,000 findings to check",
        await _both_ways(rig, rig.on("gemini-api"), "analyze", ".", "--fresh", path=".", fresh=True),
    )


async def large_change(rig):
    copy_python_files(DJANGO, rig.project)
    commit_all(rig.project)
    for file in sorted(rig.project.rglob("*.py"))[:2_500:5]:
        file.write_bytes(file.read_bytes() + b"\nedited = True  # FLAW\n")
    yield "Review of a 500-file diff", await _both_ways(rig, rig.on("gemini-api"), "review", "--fresh", fresh=True)
    edit = Step(tool=("write_file", {"file_path": "notes.py", "content": "done = True\n"}))
    rig.api.respond = lambda call: None if "functionResponse" in call.tool_results else edit
    words = ("Add notes.", "--access", "write")
    yield (
        "Write delegate on Django, on `gemini`",
        await _both_ways(rig, rig.on("gemini"), "delegate", *words, task=words[0], access="write"),
    )


async def many_sessions(rig):
    with RedisServer(rig.project.parent) as redis:
        for store, more in (("files", {}), ("Redis", {"REDIS_URL": redis.url})):
            env = rig.on("gemini-api", **more)
            async with on_stdio(rig.project, env) as tools:
                for number in range(1_000):
                    await completed(tools, tools.delegate(task=f"Count to {number}."))
                job = await median_seconds(lambda: completed(tools, tools.delegate(task="One more.")), 9)
                listing = await median_seconds(tools.status, 9)
            command = await command_seconds(rig, env, "status")
            yield (
                f"With 1,000 sessions in {store}: a job; `status`; the command",
                f"{job * 1000:.0f} ms; {listing * 1000:.0f} ms; {command:.2f} s",
            )


ALL = (ten_djangos, many_files, many_findings, large_change, many_sessions)
