"""The JSON Schemas of model answers."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import TYPE_CHECKING, Any

from gemini_wrapper.formatting import Json, clip, compact
from gemini_wrapper.validation.problems import Problem

if TYPE_CHECKING:
    from jsonschema import ValidationError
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
        return tuple(
            name
            for name, each in self.members.items()
            if isinstance(each, dict) and each.get("type") == "array" and name != "receipts"
        )

    @property
    def enforced(self) -> Json | None:
        """What an API that can enforce a schema is given."""
        return self.definition

    def blank(self) -> Json:
        """What stands in for the members that a cut answer never reached."""
        return {name: [] if name in self.lists else "…" for name in self.members if name != "receipts"}

    def tidied(self, members: Json) -> Json:
        """Models add members of their own, and write null for one that they should have left out."""
        return {
            name: _without_nulls(value) for name, value in members.items() if name in self.members and value is not None
        }

    def new_items(self, kept: list[Any], more: list[Any]) -> list[Any]:
        """What the continuation of a cut list adds. Models give some of its items again."""
        known = set(map(identity, kept))
        return [item for item in more if identity(item) not in known]

    def problems(self, answer: Json) -> list[Problem]:
        # Receipts are checked as each reply arrives, and are never kept: no later prompt may give them away.
        return self._described(
            self._validator.iter_errors(answer | ({"receipts": []} if "receipts" in self.members else {}))
        )

    def _described(self, errors: "Iterable[ValidationError]", *, within: tuple[str, ...] = ()) -> list[Problem]:
        found = []
        for error in errors:
            path = [*within, *error.absolute_path]
            name, index, *_ = [*path, None, None]
            item = (str(name), index) if name in self.lists and isinstance(index, int) else None
            where = ".".join(map(str, path[2 if item else 0 :]))
            message = error.message if len(error.message) < 300 else f"{clip(error.message, 100)}{error.message[-200:]}"
            found.append(Problem("format", f"{where}: {message}." if where else f"{message}.", item))
        return found

    @cached_property
    def _validator(self) -> "Validator":
        from jsonschema import Draft202012Validator

        return Draft202012Validator(self.definition)


@cache
def load_schema(name: str, *, with_receipts: bool = True, without: tuple[str, ...] = ()) -> Schema:
    """`schemas/<name>.json`, with the files that it refers to written in, as a model must see it."""
    definition = _read(f"{name}.json")
    if not with_receipts and definition["properties"].pop("receipts", None):
        definition["required"].remove("receipts")
    for member in without:
        definition["properties"].pop(member, None)
    return Schema(definition)


def identity(item: object) -> str:
    """The same for an item that is given again with other whitespace."""
    return "".join(compact(item).replace("\\n", "").replace("\\t", "").split())


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(member) for name, member in value.items() if member is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _read(file: str) -> Json:
    def inline(node: Json) -> Any:
        return _read(node.pop("$ref")) | node if "$ref" in node else node

    text = (resources.files("gemini_wrapper.schemas") / file).read_text(encoding="utf-8")
    schema: Json = json.loads(text, object_hook=inline)
    return schema
