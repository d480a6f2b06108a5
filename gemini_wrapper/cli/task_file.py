"""A delegate's task as Markdown, with its other arguments in YAML front matter."""

import re
from pathlib import Path

import click

from gemini_wrapper.formatting import Json
from gemini_wrapper.project.decoding import decode


def with_task_file(typed: Json, file: Path) -> Json:
    """The body is the task, or its context if there is a task already. What was `typed` wins over the front matter."""
    import yaml

    text = decode(file.read_bytes()).text
    if text is None:
        raise click.BadParameter(f"{file} is not text.", param_hint="--file")
    front = re.match(r"(?s)\s*---[ \t]*\n(.*?)(?m:^(?:---|\.\.\.)[ \t]*$)\n?", text)
    try:
        given = (yaml.safe_load(front[1]) if front else None) or {}
    except yaml.YAMLError as error:
        raise click.BadParameter(f"The front matter of {file} is not YAML: {error}", param_hint="--file") from None
    if not isinstance(given, dict):
        raise click.BadParameter(f"The front matter of {file} must be lines of `name: value`.", param_hint="--file")
    arguments = {str(name).lower().replace("-", "_"): value for name, value in given.items()} | typed
    body = text[front.end() if front else 0 :].strip()
    if "task" not in arguments:
        return arguments | {"task": body}
    return arguments | {"context": "\n\n".join(filter(None, [str(arguments.get("context") or ""), body]))}
