"""The `gemini-wrapper` command."""

import asyncio
import errno
import io
import logging
import sys

import click

from gemini_wrapper import __version__
from gemini_wrapper.cli.running import within_jobs
from gemini_wrapper.cli.setup import doctor, install, key
from gemini_wrapper.cli.tools import command_for, pack
from gemini_wrapper.cli.upkeep import clean, watch
from gemini_wrapper.jobs.running import DETACHED_COMMAND
from gemini_wrapper.jobs.tools import TOOLS


class _Commands(click.Group):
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
    """Answer the prompts of jobs on other hosts, through REDIS_URL."""
    try:
        from gemini_wrapper.jobs.worker import ShardWorker
    except ModuleNotFoundError:
        raise click.ClickException("A worker needs the extra. In a clone: pip install '.[cluster]'") from None
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("gemini_wrapper").setLevel(logging.INFO)
    within_jobs(lambda jobs: ShardWorker(jobs.host.settings, jobs.host.router, backend).run())


@main.command(DETACHED_COMMAND, hidden=True)
@click.argument("session_id")
def run_detached(session_id: str) -> None:
    within_jobs(lambda jobs: jobs.take_over(session_id))
