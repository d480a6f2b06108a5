"""The commands for getting started: `install` and `doctor`."""

import os
import sys
from pathlib import Path

import click

from gemini_wrapper.cli.clients import CLIENTS, registration
from gemini_wrapper.cli.running import within_jobs
from gemini_wrapper.jobs.checkup import check_up
from gemini_wrapper.jobs.service import Jobs
from gemini_wrapper.reports.plain import visible

_MARKS = {"ok": ("ok", "green"), "absent": ("--", None), "problem": ("!!", "red")}


@click.command()
@click.argument("client", type=click.Choice(list(CLIENTS), case_sensitive=False))
@click.option(
    "--root",
    "roots",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder that it may read besides the client's project. May be repeated.",
)
@click.option("--backend", help="The default backend.  [default: auto]")
@click.option("--print", "only_print", is_flag=True, help="Only show the configuration.")
def install(client: str, roots: tuple[Path, ...], backend: str | None, only_print: bool) -> None:
    """Register the server with an MCP client."""
    if client == "claude-desktop" and not roots:
        raise click.UsageError(
            "Claude Desktop starts outside any project. Name the folders that it may read with --root."
        )
    chosen = CLIENTS[client]

    async def act(jobs: Jobs) -> None:
        if backend and backend != "auto":
            jobs.host.router.backend(backend)
        server = registration(chosen, roots, backend)
        if only_print or chosen.register is None:
            click.echo(chosen.snippet(server))
            return
        chosen.register(server)
        click.echo(f"Registered with {client}. Restart it, and check the rest with: gemini-wrapper doctor")

    within_jobs(act)
    if client == "claude-desktop":
        click.echo(
            "It passes on none of your variables. Sign in to Gemini CLI, or keep its key in ~/.gemini/.env.", err=True
        )
    if client == "gemini" and not (backend or os.environ.get("GEMINI_API_KEY")):
        click.echo("It will not call itself. Run this again with GEMINI_API_KEY set, or with --backend.", err=True)


@click.command()
@click.option("--live", is_flag=True, help="Also make one tiny call to the default backend.")
def doctor(live: bool) -> None:
    """Check the settings, roots, sessions and backends, and say how to mend what is wrong."""

    async def examine(jobs: Jobs) -> bool:
        states = set()
        async for subject, state, words in check_up(jobs, live=live):
            mark, colour = _MARKS[state]
            click.echo(f"{click.style(mark, fg=colour, bold=True)} {subject:<16}{visible(words)}")
            states.add(state)
        return "problem" in states

    sys.exit(within_jobs(examine))
