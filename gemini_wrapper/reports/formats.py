"""The whole result, in each format that a command can print."""

import json
from collections.abc import Callable

from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.formatting import Json
from gemini_wrapper.reports.html import html
from gemini_wrapper.reports.markdown import markdown
from gemini_wrapper.reports.plain import visible
from gemini_wrapper.reports.repository import Repository
from gemini_wrapper.reports.sarif import sarif


def _as_json(value: object) -> str:
    return visible(json.dumps(value, ensure_ascii=False, indent=1)) + "\n"


def _whole(frame: Reply, result: StoredResult) -> Json:
    lists = {name: listing.items for name, listing in result.lists.items()}
    return frame.model_copy(update={"result": result.head | lists}).payload()


FORMATS: dict[str, Callable[[str, Reply, StoredResult, Repository], str]] = {
    "markdown": lambda title, frame, result, _: markdown(title, frame, result),
    "json": lambda _title, frame, result, _: _as_json(_whole(frame, result)),
    "sarif": lambda _title, frame, result, repository: _as_json(sarif(frame, result, repository)),
    "html": lambda title, frame, result, _: html(title, frame, result),
}
