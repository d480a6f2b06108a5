"""Reading the JSON object out of a reply that may have words around it, be cut short, or go wrong midway."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from gemini_wrapper.formatting import MAX_DEPTH, Json, compact, is_too_deep

_SPACE = re.compile(r"[\s,]*")


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


# Models put raw line breaks and tabs inside strings.
_DECODER = json.JSONDecoder(strict=False, parse_constant=_refuse)


@dataclass
class PartialJson:
    members: Json = field(default_factory=dict)
    """Each member that is whole, and the whole items of a list that is not."""
    closed: bool = False
    error: str | None = None
    """What was wrong, if the text went on but was not JSON."""


def read_json(reply: str, names: Iterable[str]) -> PartialJson:
    """The longest object in `reply` that has one of `names` among its members."""
    if re.fullmatch(r"\s*(```\w*\s*)?\{\s*\}\s*(```\s*)?", reply):
        return PartialJson(closed=True)
    wanted = set(names)
    best, longest, position = PartialJson(), 0, 0
    for opening in re.finditer(r'\{\s*"', reply):
        if opening.start() >= position:
            reader = _Reader(reply, opening.start() + 1)
            found = reader.read()
            if wanted & found.members.keys():
                position = reader.position
                if position - opening.start() > longest:
                    best, longest = found, position - opening.start()
    # An escape such as \ud800 is valid JSON but not valid text.
    best.members = json.loads(compact(best.members).encode(errors="replace"))
    return best


class _Reader:
    def __init__(self, text: str, position: int) -> None:
        self._text, self.position = text, position

    def read(self) -> PartialJson:
        found = PartialJson()
        try:
            while not self._take("}"):
                name = self._value()
                if not (isinstance(name, str) and self._take(":")):
                    raise json.JSONDecodeError("Expecting a name and ':'", self._text, self.position)
                if self._take("["):
                    items = found.members[name] = []
                    while not self._take("]"):
                        items.append(self._value())
                else:
                    found.members[name] = self._value()
        except json.JSONDecodeError as error:
            if "}" in self._text[error.pos :] and "Unterminated" not in error.msg:
                found.error = f"{error.msg} at: {self._text[max(0, error.pos - 60) : error.pos + 20]}"
        except RecursionError:
            found.error = f"It is nested more than {MAX_DEPTH} deep."
        except ValueError as error:
            found.error = str(error)
        else:
            found.closed = True
        return found

    def _take(self, mark: str) -> bool:
        self._skip()
        taken = self._text.startswith(mark, self.position)
        self.position += taken
        return taken

    def _value(self) -> Any:
        self._skip()
        value, end = _DECODER.raw_decode(self._text, self.position)
        if end == len(self._text) and isinstance(value, int | float):  # More digits may have been coming.
            raise json.JSONDecodeError("Unterminated number", self._text, end)
        if is_too_deep(value):
            raise RecursionError
        self.position = end
        return value

    def _skip(self) -> None:
        self.position = _SPACE.match(self._text, self.position).end()  # type: ignore[union-attr]
