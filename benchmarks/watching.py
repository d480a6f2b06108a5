"""Timing large calls through a server, with the median and slowest `status` meanwhile, and then as commands."""

import asyncio
import gc
import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor

from benchmarks.rig import after, completed, peak_megabytes, timed, timed_command
from gemini_wrapper.service.job_service import RECENT_SESSIONS
from tests.harness import on_stdio


async def both_ways(rig, calls, *, between=lambda: None):
    """`calls` gives each row's tool and arguments. `between` undoes what they did to the project."""
    await add_sessions(rig, RECENT_SESSIONS)  # `status` reads each one that it lists.
    # The stand-in is busy in this process, and would hold up the client that is timed.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        served = await asyncio.wrap_future(pool.submit(_serve, rig.project, rig.env, list(calls.values())))
    between()
    reply = {}
    for (label, (tool, arguments)), figures in zip(calls.items(), served, strict=True):
        seconds, reply = await timed_command(rig, tool, after(reply, arguments))
        yield label, f"{figures}; {seconds:.1f} s"
    rig.api.calls.clear()


async def add_sessions(rig, count):
    (file := rig.project / "earlier.txt").write_text("Earlier work.\n")
    async with on_stdio(rig.project, rig.env) as tools:
        for _ in range(count):
            await completed(tools, tools.call("gemini_file_scan", {"path": file.name, "include_content": False}))
    file.unlink()


def _serve(project, env, calls):
    async def serve():
        rows, reply = [], {}
        async with on_stdio(project, env) as tools:
            await tools.status()
            for tool, arguments in calls:
                job = asyncio.create_task(timed(completed(tools, tools.call(tool, after(reply, arguments)))))
                waits = []
                while not (await asyncio.wait([job], timeout=0.02))[0]:
                    waits.append((await timed(tools.status()))[0])
                seconds, reply = job.result()
                status = f"{statistics.median(waits) * 1000:.0f}, {max(waits) * 1000:.0f} ms" if waits else "none made"
                rows.append(f"{seconds:.1f} s; {peak_megabytes(tools.process)} MB; {status}")
        return rows

    gc.disable()  # The client's own pauses are not the server's.
    return asyncio.run(serve())
