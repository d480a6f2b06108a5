"""The `gemini-wrapper` command."""

import asyncio
import errno
import io
import logging
import sys

import click

from gemini_wrapper import __version__
from gemini_wrapper.cli.running import run_with_service
from gemini_wrapper.cli.setup import doctor, install, key
from gemini_wrapper.cli.tools import command_for, pack
from gemini_wrapper.cli.upkeep import clean, watch
from gemini_wrapper.service.job_runner import DETACHED_COMMAND
from gemini_wrapper.service.tools import TOOLS


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # On Windows a redirect has a legacy encoding, which lacks much of what source files and models hold.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            sys.stdout = io.StringIO()  # Or Python tries again as it exits.
            raise click.ClickException(f"{error.strerror}. gemini-wrapper status lists what was saved.") from None


@click.group(
    cls=_Commands,
    commands=[*map(command_for, TOOLS.values()), pack, watch, clean, install, key, doctor],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="gemini-wrapper")
def main() -> None:
    """Hand token-heavy work to Gemini and get back a short answer whose evidence has been checked."""


@main.command()
def serve() -> None:
    """Run the MCP server on standard input and output."""
    from gemini_wrapper.server.stdio import serve

    asyncio.run(serve())


@main.command()
@click.option("--backend", help="What answers the prompts here.  [default: auto]")
def worker(backend: str | None) -> None:
    """Answer the prompts of jobs on other hosts, through the Redis at REDIS_URL."""
    try:
        from gemini_wrapper.service.worker import ShardWorker
    except ModuleNotFoundError:
        raise click.ClickException("A worker needs the extra. In a clone: pip install '.[cluster]'") from None
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("gemini_wrapper").setLevel(logging.INFO)
    run_with_service(lambda service: ShardWorker(service.runtime.settings, service.runtime.router, backend).run())


@main.command(DETACHED_COMMAND, hidden=True)
@click.argument("session_id")
def run_detached(session_id: str) -> None:
    run_with_service(lambda service: service.take_over(session_id))
