"""Side by side with gemini-mcp-tool and repomix, on the same CLI and stand-in."""

import ast
import asyncio
import json
import os
import random
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from mcp.types import TextContent

from benchmarks.core import AUDIT
from benchmarks.rig import completed, peak_megabytes, timed
from tests.harness import COMMAND, DJANGO, TOOLS, cli_path, copy_python_files, on_stdio, write
from tests.standin.server import Step

PEERS = TOOLS / "peers/node_modules/.bin"
TASK = "Name one prime number."
BARE_SERVER = [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('bare').run()"]
PEER_SERVER = ["sh", "-c", 'exec "$0" 2>/dev/null', str(PEERS / "gemini-mcp")]
RUNS = 5


def beside(ours, theirs, unit, digits=2):
    return f"{ours:,.{digits}f} {unit}; {theirs:,.{digits}f} {unit} ({ours / theirs:.3g} of it)"


async def _ask_peer(tools):
    (said,) = (await tools.client.call_tool("ask-gemini", {"prompt": TASK, "model": "flash"})).content
    assert isinstance(said, TextContent) and "Seven." in said.text, said


def _ask_ours(tools):
    return completed(tools, tools.delegate(task=TASK))


async def _small_calls(rig, env, ask, command=None):
    """Seconds to the first answer, seconds for a later one, and the bytes of one request."""
    firsts, warms = [], []
    for _ in range(RUNS):
        started = time.perf_counter()
        async with on_stdio(rig.project, env, command=command) as tools:
            await ask(tools)
            firsts.append(time.perf_counter() - started)
            warms += [(await timed(ask(tools)))[0] for _ in range(3)]
    return statistics.median(firsts), statistics.median(warms), rig.api.calls[-1].size


async def small_call(rig):
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    write(Path(rig.env["HOME"]), {".gemini/settings.json": json.dumps(settings)})
    (Path(rig.env["PATH"]) / "gemini").symlink_to(cli_path("gemini"))
    rig.api.model.sloppy, rig.api.model.prose = False, lambda prompt: "Seven.\n"
    rig.api.respond = lambda call: None if call.prompt.markers else Step(text="Seven.")
    env = rig.env | {"GEMINI_MCP_BACKEND": "gemini", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    first, warm, size = await _small_calls(rig, env, _ask_peer, PEER_SERVER)
    for backend in ("gemini", "gemini-api"):
        ours = await _small_calls(rig, rig.on(backend), _ask_ours)
        yield f"Warm one-line task on `{backend}`; gemini-mcp-tool", beside(ours[1] * 1000, warm * 1000, "ms", 0)
        yield "The first, with server start", beside(ours[0], first, "s")
        yield "Bytes sent", beside(ours[2], size, "B", 0)


async def start(rig):
    async def listed(command):
        started = time.perf_counter()
        async with on_stdio(rig.project, rig.env, command=command) as server:
            tools = (await server.client.list_tools()).tools
            return time.perf_counter() - started, tools

    runs = [(await listed(None), await listed(BARE_SERVER)) for _ in range(2 * RUNS)]
    ours, bare = (statistics.median(seconds for seconds, _ in own) for own in zip(*runs, strict=True))
    yield "Start to `tools/list`; a bare `mcp` server", beside(ours, bare, "s")
    sizes = [
        f"{sum(len(each.model_dump_json(by_alias=True, exclude_none=True)) for each in tools):,} B for {len(tools)}"
        for tools in (runs[0][0][1], (await listed(PEER_SERVER))[1])
    ]
    yield "Size of `tools/list`; gemini-mcp-tool", "; ".join(sizes)


def _whole_process(rig, command, output):
    """Median seconds and peak megabytes."""
    runs = []
    for _ in range(RUNS):
        started = time.perf_counter()
        with output.open("wb") as file:
            process = subprocess.Popen(command, cwd=rig.project, env=rig.env, stdout=file, stderr=subprocess.DEVNULL)
            _, process.returncode, usage = os.wait4(process.pid, 0)
        assert process.returncode == 0
        runs.append((time.perf_counter() - started, usage.ru_maxrss / 1024))
    return [statistics.median(each) for each in zip(*runs, strict=True)]


async def packing(rig):
    copy_python_files(DJANGO, rig.project)
    source, output = sum(file.stat().st_size for file in rig.project.rglob("*.py")), rig.project.parent / "packed"
    repomix = [PEERS / "node", PEERS / "repomix", "--include", "**/*.py", "--stdout"]
    seconds, megabytes = _whole_process(rig, repomix, output)
    ours, _ = _whole_process(rig, [*COMMAND, "pack", ".", "--pattern", "**/*.py", "--focus", "security"], output)
    yield "Django: `pack`, whole process; repomix", beside(ours, seconds, "s")
    our_share = output.stat().st_size / source
    _whole_process(rig, [*repomix, "--output-show-line-numbers"], output)
    yield (
        "Prompt bytes ÷ source bytes; repomix with line numbers",
        f"{our_share:.3f}; {output.stat().st_size / source:.3f}",
    )

    runs = []
    for _ in range(RUNS):
        async with on_stdio(rig.project, rig.env) as tools:
            await asyncio.sleep(1)
            first, again = [(await timed(tools.analyze(**AUDIT, dry_run=True)))[0] for _ in range(2)]
            runs.append((first, again, peak_megabytes(tools.process)))
    first, again, peak = map(statistics.median, zip(*runs, strict=True))
    yield "Django: first dry run in a running server; repomix", beside(first, seconds, "s")
    yield "The repeat", beside(again, seconds, "s")
    yield "Peak memory", beside(peak, megabytes, "MB", 0)


async def after_an_edit(rig):
    copy_python_files(DJANGO, rig.project)
    shares = []
    async with on_stdio(rig.project, rig.on("gemini-api")) as tools:

        async def bytes_sent():
            rig.api.calls.clear()
            await completed(tools, tools.analyze(**AUDIT, depth="medium"))
            return sum(call.size for call in rig.api.calls)

        whole = await bytes_sent()
        for file, line in random.Random(1).sample(_function_bodies(rig.project), 21):
            lines = file.read_text().split("\n")
            indent = re.match(" *", lines[line - 1])[0]
            lines[line - 1] = f"{indent}edited = True; {lines[line - 1].lstrip()}"
            file.write_text("\n".join(lines))
            shares.append(await bytes_sent() / whole)
    yield (
        "Django: share sent again after a one-function edit outside tests, median; worst of 21",
        f"{statistics.median(shares):.1%}; {max(shares):.1%}",
    )


def _function_bodies(project):
    """For each function outside the tests that ends in `return`, its file and that line."""
    return [
        (file, node.body[-1].lineno)
        for file in sorted((project / "django").rglob("*.py"))
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.FunctionDef) and isinstance(node.body[-1], ast.Return)
    ]


ALL = (small_call, start, packing, after_an_edit)
