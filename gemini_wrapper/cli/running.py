"""Running a command's work."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

import click

from gemini_wrapper.errors import WrapperError
from gemini_wrapper.jobs.service import Jobs
from gemini_wrapper.reports.plain import visible

T = TypeVar("T")


def within_jobs(action: Callable[[Jobs], Awaitable[T]]) -> T:
    async def run() -> T:
        async with Jobs(at_terminal=True) as jobs:
            return await action(jobs)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A script's background job starts with it ignored.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        return asyncio.run(run())
    except WrapperError as error:
        raise click.ClickException(visible(str(error))) from None
