"""Running a command's work."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

import click

from gemini_wrapper.errors import WrapperError
from gemini_wrapper.reports.plain import visible
from gemini_wrapper.service.job_service import JobService

T = TypeVar("T")


def run_with_service(action: Callable[[JobService], Awaitable[T]]) -> T:
    async def run() -> T:
        async with JobService(at_terminal=True) as service:
            return await action(service)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A script's background job starts with it ignored.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        return asyncio.run(run())
    except WrapperError as error:
        raise click.ClickException(visible(str(error))) from None
