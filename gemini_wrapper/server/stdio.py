"""Serving on standard input and output until the client leaves."""

import asyncio
import contextlib
import os
import signal
from typing import NoReturn

from mcp.server.stdio import stdio_server

from gemini_wrapper.project.secret_spans import load_scanner
from gemini_wrapper.server.app import build_server
from gemini_wrapper.service.job_service import JobService

# Claude Code follows SIGTERM with SIGKILL after half a second.
SHUTDOWN_SECONDS = 0.4
# By then the handshake is over, and the first job will find the secret rules loaded.
WARM_UP_SECONDS = 0.1


async def serve() -> NoReturn:
    service, leaving = JobService(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(number, leaving.set)

    asyncio.get_running_loop().call_later(WARM_UP_SECONDS, load_scanner)

    async def talk() -> None:
        server = build_server(service)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    talking = asyncio.create_task(talk())
    talking.add_done_callback(lambda _: leaving.set())
    await leaving.wait()
    await asyncio.wait([asyncio.create_task(service.close())], timeout=SHUTDOWN_SECONDS)
    if talking.done():
        talking.result()
    # The SDK's thread that reads standard input cannot be stopped. Sessions and children cope as with a kill.
    os._exit(0)
