"""Keeping other people's text harmless wherever it is shown."""

import re

from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.formatting import Json

# Control characters steer a terminal, and direction overrides make code read as something else.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    """With each such character as its escape, which inside a JSON string still means that character."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def place(item: Json) -> str:
    """`path:line`, with the cell or page where there is one."""
    section = next((f" {unit} {item[unit]}" for unit in ("cell", "page") if unit in item), "")
    line = "" if "line" not in item else f", line {item['line']}" if section else f":{item['line']}"
    return f"{item['path']}{section}{line}"


def is_cited(items: list[Json]) -> bool:
    return any("quote" in item or "unquoted" in item for item in items)


def facts(frame: Reply) -> list[tuple[str, str]]:
    """What a reader should know about how a result came about."""
    payload = frame.payload()
    validation = payload.get("validation", {})
    named = {
        "Status": frame.session_id and f"{frame.status} (session {frame.session_id})",
        **{label(name): payload.get(name) for name in ("input", "usage", "progress")},
        "Checks": validation.get("checks"),
        "Rejected": validation.get("rejected"),
    }
    troubles = [("Warning", each) for each in validation.get("warnings", ())]
    troubles += [("Error", frame.error.message)] if frame.error else []
    return [(name, in_words(value)) for name, value in named.items() if value] + troubles


def label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def in_words(value: object) -> str:
    if isinstance(value, dict):
        shown = {
            name: f"({in_words(each)})" if isinstance(each, dict) else in_words(each) for name, each in value.items()
        }
        return ", ".join(f"{name}: {words}" for name, words in shown.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(in_words, value))
    return f"{value:,}" if type(value) is int else str(value)
