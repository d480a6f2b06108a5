"""Serving on standard input and output until the client leaves."""

import asyncio
import contextlib
import gc
import os
import signal
import sys
from typing import NoReturn

from mcp.server.stdio import stdio_server

from gemini_wrapper.context.secret_spans import load_scanner
from gemini_wrapper.jobs.service import Jobs
from gemini_wrapper.server.app import build_server

# Claude Code follows SIGTERM with SIGKILL after half a second.
SHUTDOWN_SECONDS = 0.4
# By then the handshake is over, and the first job will find the secret rules loaded.
WARM_UP_SECONDS = 0.1


async def serve() -> NoReturn:
    _keep_pauses_short()
    jobs, leaving = Jobs(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(number, leaving.set)

    asyncio.get_running_loop().call_later(WARM_UP_SECONDS, load_scanner)

    async def talk() -> None:
        server = build_server(jobs)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    talking = asyncio.create_task(talk())
    talking.add_done_callback(lambda _: leaving.set())
    await leaving.wait()
    await asyncio.wait([asyncio.create_task(jobs.close())], timeout=SHUTDOWN_SECONDS)
    if talking.done():
        talking.result()
    # The SDK's thread that reads standard input cannot be stopped. Sessions and children cope as with a kill.
    os._exit(0)


def _keep_pauses_short() -> None:
    # A request waits this long for a busy thread at each of its many small steps. The default is 25 times as long.
    sys.setswitchinterval(0.0002)
    # A garbage collection stops every thread, for as long as it has objects to go through.
    gc.freeze()
    gc.set_threshold(10_000, 1, 150)
