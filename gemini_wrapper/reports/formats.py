"""The whole result, in each format that a command can print."""

import json
from collections.abc import Callable

from gemini_wrapper.reports.html import html
from gemini_wrapper.reports.markdown import markdown
from gemini_wrapper.reports.plain import visible
from gemini_wrapper.reports.sarif import sarif
from gemini_wrapper.results import Reply, Result


def _as_json(value: object) -> str:
    return visible(json.dumps(value, ensure_ascii=False, indent=1)) + "\n"


def _whole(_title: str, frame: Reply, result: Result) -> str:
    lists = {name: listing.items for name, listing in result.lists.items()}
    return _as_json(frame.model_copy(update={"result": result.head | lists}).payload())


FORMATS: dict[str, Callable[[str, Reply, Result], str]] = {
    "markdown": markdown,
    "json": _whole,
    "sarif": lambda _title, frame, result: _as_json(sarif(frame, result)),
    "html": html,
}
