"""The `gemini-wrapper` command."""

import asyncio
import logging
import signal
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from gemini_wrapper import __version__
from gemini_wrapper.cli.display import show
from gemini_wrapper.cli.options import given, parameters
from gemini_wrapper.cli.progress import ProgressLine
from gemini_wrapper.cli.task_file import read_task_file
from gemini_wrapper.errors import WrapperError
from gemini_wrapper.jobs.running import DETACHED_COMMAND
from gemini_wrapper.jobs.service import Jobs
from gemini_wrapper.jobs.tools import TOOLS, Tool
from gemini_wrapper.reports.plain import visible
from gemini_wrapper.results import Reply, compact
from gemini_wrapper.settings import Settings

EXIT_CODES = {"failed": 1, "partial": 3, "invalid": 4}
INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="gemini-wrapper")
def main() -> None:
    """Hand token-heavy work to Gemini and get back a short answer whose evidence has been checked."""


@main.command()
def serve() -> None:
    """Run the MCP server on standard input and output."""
    from gemini_wrapper.server.stdio import serve

    asyncio.run(serve())


@main.command(params=parameters(TOOLS["gemini_analyze"], without=("fresh", "dry_run", "timeout_ms")))
def pack(**values: Any) -> None:
    """Print the prompts that analyze would send, exactly, and send nothing."""

    def write(prompt: str) -> None:
        sys.stdout.buffer.write((visible(prompt) if sys.stdout.isatty() else prompt).encode())

    reply = _run(lambda jobs: jobs.pack("gemini_analyze", given(values), write))
    sys.stdout.flush()
    show(Reply(status=reply.status, input=reply.input, error=reply.error))
    sys.exit(EXIT_CODES.get(reply.status, 0))


@main.command()
@click.option("--backend", help="What answers the prompts here.  [default: auto]")
def worker(backend: str | None) -> None:
    """Answer the prompts of jobs on other hosts, through REDIS_URL."""
    try:
        from gemini_wrapper.jobs.worker import ShardWorker
    except ModuleNotFoundError:
        raise click.ClickException("A worker needs the extra: install gemini-wrapper[cluster].") from None
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("gemini_wrapper").setLevel(logging.INFO)

    async def work() -> None:
        await ShardWorker(Settings.load(), backend).run()

    try:
        asyncio.run(work())
    except WrapperError as error:
        raise click.ClickException(str(error)) from None


@main.command(DETACHED_COMMAND, hidden=True)
@click.argument("session_id")
def run_detached(session_id: str) -> None:
    _run(lambda jobs: jobs.take_over(session_id))


def _call(tool: Tool, /, as_json: bool, file: Path | None = None, **values: Any) -> None:
    arguments = (read_task_file(file) if file else {}) | given(values)
    progress = ProgressLine()
    try:
        with progress:
            reply = _run(lambda jobs: jobs.call(tool.name, arguments, progress.update))
    except KeyboardInterrupt:
        resume = f" To resume: gemini-wrapper continue {progress.session_id}" if progress.session_id else ""
        click.echo(f"Interrupted.{resume}", err=True)
        sys.exit(INTERRUPTED)
    if as_json:
        click.echo(visible(compact(reply.payload())))
    else:
        show(reply)
    sys.exit(EXIT_CODES.get(reply.status, 0))


def _run(action: Callable[[Jobs], Awaitable[Reply]]) -> Reply:
    async def within_jobs() -> Reply:
        async with Jobs(at_terminal=True) as jobs:
            return await action(jobs)

    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    return asyncio.run(within_jobs())


for _tool in TOOLS.values():
    _json = click.Option(["--json", "as_json"], is_flag=True, help="Print the reply as the MCP tool gives it.")
    main.add_command(
        click.Command(
            _tool.command, params=[*parameters(_tool), _json], callback=partial(_call, _tool), help=_tool.description
        )
    )
main.commands["delegate"].params.append(
    click.Option(["--file"], type=click.Path(exists=True, dir_okay=False, path_type=Path), help="The task as Markdown.")
)
