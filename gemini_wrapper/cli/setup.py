"""The commands for getting started: `install`, `key` and `doctor`."""

import sys
from pathlib import Path

import click

from gemini_wrapper.cli.clients import CLIENTS, registration
from gemini_wrapper.cli.running import run_with_service
from gemini_wrapper.errors import WrapperError
from gemini_wrapper.gemini_key import find_key, key_file, store_key
from gemini_wrapper.reports.plain import visible
from gemini_wrapper.service.doctor import check_up
from gemini_wrapper.service.job_service import JobService
from gemini_wrapper.transaction import transaction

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

    async def act(service: JobService) -> None:
        if backend and backend != "auto":
            service.runtime.router.backend(backend)
        server = registration(chosen, roots, backend)
        if only_print or chosen.register is None:
            click.echo(chosen.snippet(server))
            return
        with transaction():
            chosen.register(server)
        click.echo(f"Registered with {client}. Restart it, and check the rest with: gemini-wrapper doctor")

    run_with_service(act)
    if chosen.snippet_goes:
        click.echo(f"Add that to {chosen.snippet_goes}.", err=True)
    if client == "claude-desktop" and not key_file().exists():
        click.echo("It passes on none of your variables. Store your API key once with: gemini-wrapper key", err=True)
    if client == "gemini" and not (backend or find_key()):
        click.echo("It will not call itself. Run this again with GEMINI_API_KEY set, or with --backend.", err=True)


@click.command()
@click.option("--forget", is_flag=True, help="Delete the stored key.")
def key(forget: bool) -> None:
    """Store a Gemini API key in a private file, for clients that pass no variables on.

    It is asked for, or read from standard input. GEMINI_API_KEY wins over it.
    """
    if forget:
        typed = None
    else:
        typed = click.prompt("Gemini API key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()
    try:
        file = store_key(typed and typed.lstrip("\ufeff").strip())
    except WrapperError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Deleted {file}." if forget else f"Stored in {file}. Try it with: gemini-wrapper doctor --live")


@click.command()
@click.option("--live", is_flag=True, help="Also try text, a schema, each default model and search, a tiny call each.")
def doctor(live: bool) -> None:
    """Check the settings, roots, sessions and backends, and say how to mend what is wrong."""

    async def examine(service: JobService) -> bool:
        states = set()
        async for subject, state, words in check_up(service, live=live):
            mark, colour = _MARKS[state]
            click.echo(f"{click.style(mark, fg=colour, bold=True)} {subject:<15} {visible(words)}")
            states.add(state)
        return "problem" in states

    sys.exit(run_with_service(examine))
