"""The main job, small and large."""

import math
import statistics
import time

from benchmarks.rig import command_seconds, completed, median_seconds, timed
from tests.harness import DJANGO, copy_python_files, module, on_stdio, write
from tests.standin.google_accounts import limited
from tests.standin.server import Step

AUDIT = {"path": ".", "pattern": "**/*.py", "focus": "security"}


async def small_job(rig):
    write(rig.project, {"app.py": module("app")})
    rig.api.model.sloppy = False
    for backend in ("gemini", "gemini-api"):
        started = time.perf_counter()
        async with on_stdio(rig.project, rig.on(backend)) as tools:

            def job(tools=tools):
                return completed(tools, tools.analyze(path=".", fresh=True))

            await job()
            first, calls = time.perf_counter() - started, len(rig.api.calls)
            warm = await median_seconds(job, 30)
        assert len(rig.api.calls) - calls == 30
        yield f"One-shard audit on `{backend}`: first, with server start; warm", f"{first:.2f} s; {warm * 1000:.0f} ms"


async def commands(rig):
    write(rig.project, {"app.py": module("app")})
    for words in ("--help", "status", "scan . --no-include-content", "analyze . --fresh"):
        seconds = [await command_seconds(rig, rig.env, *words.split()) for _ in range(5)]
        yield f"`gemini-wrapper {words}`, one file", f"{statistics.median(seconds):.2f} s"


async def django(rig):
    copy_python_files(DJANGO, rig.project)
    rig.api.model.flaw = r"mark_safe\("
    async with on_stdio(rig.project, rig.env) as tools:
        await tools.analyze(**AUDIT, dry_run=True)  # The rows below are for a server that has seen the files.
        seconds, _ = await timed(completed(tools, tools.scan(path=".", include_content=False)))
        yield "Django: scan without content", f"{seconds:.1f} s"

        rig.api.respond = lambda call: Step(delay=2)
        seconds, reply = await timed(completed(tools, tools.analyze(**AUDIT)))
        ideal = 2 * (math.ceil(reply["input"]["shards"] / 8) + 1)
        yield f"Django: audit in {reply['input']['shards']} shards, 2 s a call", f"{seconds:.1f} s (ideal {ideal} s)"
        seconds, reply = await timed(completed(tools, tools.analyze(**AUDIT)))
        yield "Django: the same audit again", f"{seconds:.2f} s, {reply['usage']['calls']} calls"


async def rate_limit(rig):
    copy_python_files(DJANGO, rig.project)
    rig.api.account = limited(250_000, minute=1)
    async with on_stdio(rig.project, rig.env) as tools:
        seconds, reply = await timed(completed(tools, tools.analyze(**AUDIT)))
    refused, least = sum(call.status == 429 for call in rig.api.calls), reply["usage"]["input_tokens"] / 250_000
    result = f'{seconds:.0f} "minutes" (the tokens need {least:.0f}), {refused} of {len(rig.api.calls)} calls refused'
    yield 'Django: audit under 250,000 tokens a "minute" of 1 s', result


ALL = (small_job, commands, django, rate_limit)
