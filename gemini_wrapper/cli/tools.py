"""The commands that mirror the MCP tools."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from gemini_wrapper.cli.display import as_commands, show, show_facts
from gemini_wrapper.cli.options import given, parameters
from gemini_wrapper.cli.progress import ProgressLine
from gemini_wrapper.cli.running import run_with_service
from gemini_wrapper.cli.task_file import with_task_file
from gemini_wrapper.domain.findings import SEVERITIES, Severity
from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.formatting import compact
from gemini_wrapper.reports.formats import FORMATS
from gemini_wrapper.reports.plain import visible
from gemini_wrapper.service.gate import GateState, gate
from gemini_wrapper.service.job_service import JobService
from gemini_wrapper.service.tools import TOOLS, Tool

EXIT_CODES = {"failed": 1, "partial": 3, "invalid": 4}
TOO_SEVERE = 5
INTERRUPTED = 130
_WITH_FINDINGS = ("analyze", "review", "continue", "status")


def command_for(tool: Tool) -> click.Command:
    options = [click.Option(["--json", "as_json"], is_flag=True, help="Print the reply as the MCP tool gives it.")]
    # document has a format of its own, and status prints its report.
    if tool.command not in ("cancel", "apply", "document"):
        options.append(
            click.Option(
                ["--format", "report"],
                type=click.Choice(list(FORMATS), case_sensitive=False),
                help="Print the whole result so.",
            )
        )
    if tool.command in _WITH_FINDINGS:
        text = f"Exit with {TOO_SEVERE} if a finding is this severe or worse."
        options.append(click.Option(["--fail-on"], type=click.Choice(SEVERITIES, case_sensitive=False), help=text))
    if tool.command == "delegate":
        options.append(
            click.Option(
                ["--file"], type=click.Path(exists=True, dir_okay=False, path_type=Path), help="The task as Markdown."
            )
        )
    description = as_commands(tool.description).replace("`gemini-wrapper ", "`")
    return click.Command(
        tool.command,
        params=[*parameters(tool), *options],
        callback=partial(_call, tool),
        help=description,
        short_help=tool.gist,
    )


@click.command(params=parameters(TOOLS["gemini_analyze"], without=("fresh", "dry_run", "timeout_ms", "since")))
def pack(**values: Any) -> None:
    """Print the prompts that analyze would send, and send nothing."""

    def write(prompt: str) -> None:
        sys.stdout.buffer.write((visible(prompt) if sys.stdout.isatty() else prompt).encode())

    reply = run_with_service(lambda service: service.pack("gemini_analyze", given(values), write))
    sys.stdout.flush()
    show_facts(Reply(status=reply.status, input=reply.input, error=reply.error))
    sys.exit(EXIT_CODES.get(reply.status, 0))


def _call(
    tool: Tool,
    /,
    as_json: bool,
    report: str | None = None,
    fail_on: Severity | None = None,
    file: Path | None = None,
    **values: Any,
) -> None:
    arguments = with_task_file(given(values), file) if file else given(values)
    progress = ProgressLine()
    if report and (as_json or values.get("dry_run") or (tool.command == "status" and not values["session_id"])):
        raise click.UsageError("--format prints a session's result, so it goes with neither --json nor --dry-run.")

    async def call(service: JobService) -> tuple[Reply, str | None, GateState]:
        reply = await service.call(tool.name, arguments, progress.update)
        if not (reply.session_id and (report or fail_on)):
            return reply, None, "unsettled" if fail_on else "passed"
        session = await service.runtime.sessions.get(reply.session_id)
        state = gate(reply.status, await service.runtime.sessions.result(session), fail_on) if fail_on else "passed"
        return reply, await service.runtime.report(session, report) if report else None, state

    try:
        with progress:
            reply, whole, state = run_with_service(call)
    except KeyboardInterrupt:
        resume = f" To resume: gemini-wrapper continue {progress.session_id}" if progress.session_id else ""
        click.echo(f"Interrupted.{resume}", err=True)
        sys.exit(INTERRUPTED)
    if as_json:
        click.echo(visible(compact(reply.payload())))
    elif whole:
        click.echo(whole.encode(errors="replace"), nl=False)
        show_facts(
            reply.model_copy(
                update={"omitted": {}, "cursor": None, "next": None if reply.status == "complete" else reply.next}
            )
        )
    else:
        show(reply)
    if state == "unsettled" and reply.status == "complete":
        why = "a file in scope was not read or only searched, or a serious finding could not be located"
        click.echo(f"--fail-on: {why}.", err=True)
    sys.exit(EXIT_CODES.get(reply.status) or {"passed": 0, "too_severe": TOO_SEVERE}.get(state, EXIT_CODES["partial"]))
