"""Keeping other people's text harmless wherever it is shown."""

import re

from gemini_wrapper.results import Json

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


def label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def in_words(value: object) -> str:
    if isinstance(value, dict):
        nested = any(isinstance(member, dict | list) for member in value.values())
        return ("; " if nested else ", ").join(f"{name}: {in_words(member)}" for name, member in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(in_words, value))
    return f"{value:,}" if type(value) is int else str(value)
