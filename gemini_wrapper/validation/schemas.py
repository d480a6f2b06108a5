"""The JSON Schemas of model answers."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import TYPE_CHECKING, Any

from gemini_wrapper.results import Json, clip
from gemini_wrapper.validation.problems import Problem

if TYPE_CHECKING:
    from jsonschema.protocols import Validator


@dataclass(frozen=True, eq=False)
class Schema:
    """An object's schema. Each of its lists may grow over several calls, and loses only the items that are wrong."""

    definition: Json

    @property
    def members(self) -> Json:
        members: Json = self.definition["properties"]
        return members

    @cached_property
    def lists(self) -> tuple[str, ...]:
        return tuple(name for name, each in self.members.items() if each.get("type") == "array" and name != "receipts")

    def problems(self, answer: Json) -> list[Problem]:
        found = []
        for error in self._validator.iter_errors(answer):
            name, index, *_ = [*error.absolute_path, None, None]
            item = (str(name), index) if name in self.lists and isinstance(index, int) else None
            where = ".".join(map(str, list(error.absolute_path)[2 if item else 0 :]))
            message = error.message if len(error.message) < 300 else f"{clip(error.message, 100)}{error.message[-200:]}"
            found.append(Problem("format", f"{where}: {message}." if where else f"{message}.", item))
        return found

    @cached_property
    def _validator(self) -> "Validator":
        from jsonschema import Draft202012Validator

        return Draft202012Validator(self.definition)


@cache
def load_schema(name: str, *, with_receipts: bool = True) -> Schema:
    """`schemas/<name>.json`, with the files that it refers to written in, as a model must see it."""
    definition = _read(f"{name}.json")
    if not with_receipts and definition["properties"].pop("receipts", None):
        definition["required"].remove("receipts")
    return Schema(definition)


def _read(file: str) -> Json:
    def inline(node: Json) -> Any:
        return _read(node.pop("$ref")) | node if "$ref" in node else node

    text = (resources.files("gemini_wrapper.schemas") / file).read_text(encoding="utf-8")
    schema: Json = json.loads(text, object_hook=inline)
    return schema
