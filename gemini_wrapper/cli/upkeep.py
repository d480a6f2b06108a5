"""The commands for looking after sessions: `watch` and `clean`."""

import asyncio
import contextlib
import sys
from typing import TYPE_CHECKING

import click

from gemini_wrapper.cli.progress import describe
from gemini_wrapper.cli.running import run_with_service
from gemini_wrapper.formatting import counted
from gemini_wrapper.reports.plain import visible
from gemini_wrapper.service import cleanup
from gemini_wrapper.service.job_service import JobService

if TYPE_CHECKING:
    from rich.console import RenderableType

REFRESH_SECONDS = 0.5
_COLOURS = {"running": "cyan", "complete": "green", "partial": "yellow", "failed": "red", "invalid": "red"}


@click.command()
def watch() -> None:
    """Show this project's running jobs live, with what each model is writing. Ctrl-C ends it."""
    from rich.live import Live

    async def follow(service: JobService) -> None:
        with Live(screen=sys.stdout.isatty(), auto_refresh=False) as live:
            while True:
                live.update(await _picture(service, live.console.height), refresh=True)
                if not sys.stdout.isatty():
                    return
                await asyncio.sleep(REFRESH_SECONDS)

    with contextlib.suppress(KeyboardInterrupt):
        run_with_service(follow)


async def _picture(service: JobService, height: int) -> "RenderableType":
    from rich.console import Group
    from rich.text import Text

    def line(*parts: tuple[str, str]) -> Text:
        safe = [(visible(text).expandtabs(4), style) for text, style in parts]
        return Text.assemble(*safe, no_wrap=True, overflow="ellipsis")

    sessions = await service.runtime.sessions.recent(100)
    running = [each for each in sessions if each.status == "running"]
    rows = [line((f"{counted(len(running), 'job')} running", "bold"))]
    tail_lines = min(6, (height - 1) // max(1, len(running)) - 2)
    for session in sorted(running, key=lambda each: each.id) + [each for each in sessions if each not in running][:5]:
        task = session.task.removeprefix("gemini_")
        rows.append(
            line(
                (f"{session.status:<10}", _COLOURS.get(session.status, "")),
                (f"{session.id} ", "dim"),
                (f"{task} {session.title}", ""),
            )
        )
        if session in running and session.progress and session.usage:
            rows.append(line((f"  {describe(session.progress, session.usage)}", "cyan")))
            tail = [each for each in (session.tail or "").splitlines() if each.strip()]
            rows += [
                line((f"  │ {each[-200:]}", "dim")) for each in tail[len(tail) - min(len(tail), max(0, tail_lines)) :]
            ]
    return Group(*rows)


@click.command()
@click.option(
    "--older-than",
    type=click.FloatRange(0, 36_500),
    default=0,
    metavar="DAYS",
    help="Only those that ended this long ago.",
)
@click.option("--delete", is_flag=True, help="Keep no archive of their results.")
def clean(older_than: float, delete: bool) -> None:
    """Archive this project's finished sessions. Resumable ones and unapplied files stay."""
    tally = run_with_service(
        lambda service: cleanup.clean(service.runtime, older_than_days=older_than, archive=not delete)
    )
    removed = counted(tally.pop("removed"), "session")
    click.echo(f"Deleted {removed}." if delete else f"Archived {removed} in {cleanup.archive_folder()}.")
    if kept := ", ".join(f"{count} {reason}" for reason, count in tally.items() if count):
        click.echo(f"Kept: {kept}. To delete one of those: gemini-wrapper cancel ID --forget")
