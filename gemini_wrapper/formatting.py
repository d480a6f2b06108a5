"""Making JSON and text small."""

import json
from typing import Any

MAX_DEPTH = 64
"""Of JSON from a caller or a model."""

Json = dict[str, Any]


def without_empty(fields: Json) -> Json:
    """`data` fits a caller's own schema, under which null or an empty list is an answer too."""
    return {name: value for name, value in fields.items() if name == "data" or value not in (None, "", [], {}, ())}


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [member for members in nested for member in members]):
            return False
    return True


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def clip_strings(value: Any, limit: int) -> Any:
    if isinstance(value, dict):
        return {name: clip_strings(member, limit) for name, member in value.items()}
    if isinstance(value, list):
        return [clip_strings(member, limit) for member in value]
    return clip(value, limit) if isinstance(value, str) else value


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
