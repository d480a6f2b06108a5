"""A reply for a person."""

import json
import re
import textwrap
from collections.abc import Iterator

import click

from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.formatting import Json
from gemini_wrapper.reports.plain import facts, in_words, label, place, visible
from gemini_wrapper.service.tools import TOOLS

_COLOURS = {"critical": "magenta", "high": "red", "medium": "yellow", "low": "cyan", "info": "blue"}
_HEADINGS = ("title", "claim", "question", "test", "criterion", "url", "session_id", "name", "path")
_IN_HEADING = ("severity", "id", "path", "cell", "page", "line", "category")


def show(reply: Reply) -> None:
    """The result goes to standard output and the rest to standard error. click drops the colours from a pipe."""
    result = reply.payload().get("result", {})
    if blocks := [block for name, value in result.items() for block in _section(name, value)]:
        click.echo("\n\n".join(blocks) + "\n")
    show_facts(reply)


def show_facts(reply: Reply) -> None:
    more = {"Not shown": in_words(reply.omitted), "Report": reply.report, "Next": reply.next}
    for name, value in facts(reply) + [(name, value) for name, value in more.items() if value]:
        heading = click.style(f"{name}:", fg={"Error": "red", "Warning": "yellow"}.get(name), bold=True)
        click.echo(f"{heading} {visible(as_commands(value) if name in ('Error', 'Next') else value)}", err=True)


def as_commands(text: str) -> str:
    """Advice is worded for a model. Here each tool call in it becomes the command that does the same."""

    def command(call: re.Match[str]) -> str:
        if call[1] not in TOOLS:
            return call[0]
        pairs = re.findall(r'(\w+)="([^"]*)"', call[2] or "")
        words = [value if name == "session_id" else f"--{name} {value}" for name, value in pairs]
        return f"`{' '.join(['gemini-wrapper', TOOLS[call[1]].command, *words])}`"

    return re.sub(r"\b(gemini_\w+)(\([^)]*\))?", command, text)


def _section(name: str, value: object) -> Iterator[str]:
    heading = click.style(label(name), bold=True, underline=True)
    if name != "data" and isinstance(value, list) and all(isinstance(item, dict) for item in value):
        items = [_item(item) for item in value]
        yield f"{heading}\n" + ("\n\n" if any("\n" in item for item in items) else "\n").join(items)
    elif name == "data":
        yield f"{heading}\n{visible(json.dumps(value, ensure_ascii=False, indent=2))}"
    else:
        yield f"{heading}\n{visible(in_words(value))}"


def _item(item: Json) -> str:
    key = next((name for name in _HEADINGS if name in item), None)
    parts = (
        [click.style(item["severity"].upper(), fg=_COLOURS[item["severity"]], bold=True)] if "severity" in item else []
    )
    parts += [click.style(visible(" ".join(item[key].split())), bold=True)] if key else []
    parts += [click.style(visible(place(item)), fg="green")] if "path" in item and key != "path" else []
    parts += [click.style(visible(item["id"]), dim=True)] if "id" in item else []
    lines = []
    for name, value in item.items():
        if name == "quote":
            lines.append(click.style(textwrap.indent(visible(value), "│ ", lambda _: True), dim=True))
        elif name == "second_opinion":
            lines.append(f"second opinion: {visible(value['reason'])}")
        elif name == "related":
            lines.append(f"related: {visible(', '.join(map(place, value)))}")
        elif name != key and name not in _IN_HEADING:
            lines.append(f"{'' if name in ('description', 'summary') else f'{name}: '}{visible(in_words(value))}")
    return "\n".join(["  ".join(parts), *(textwrap.indent(line, "  ") for line in lines)])
