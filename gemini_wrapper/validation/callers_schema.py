"""A JSON Schema that the caller brought."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gemini_wrapper.errors import InputError
from gemini_wrapper.formatting import MAX_DEPTH, Json, clip, is_too_deep
from gemini_wrapper.validation.problems import Problem
from gemini_wrapper.validation.schemas import Schema, identity, load_schema

if TYPE_CHECKING:
    from jsonschema.protocols import Validator


@dataclass(frozen=True, eq=False)
class CallersSchema(Schema):
    """An object with named members is asked for as it is, so that its lists can be continued. Else it is `data`."""

    validator: "Validator"
    is_wrapped: bool

    @property
    def enforced(self) -> None:
        """APIs take only a part of JSON Schema."""

    def tidied(self, members: Json) -> Json:
        return members

    def new_items(self, kept: list[Any], more: list[Any]) -> list[Any]:
        """A caller's list may hold one value many times, so only items at the start can have been given again."""
        old, new = list(map(identity, kept)), list(map(identity, more))
        if new[: len(old)] == old:
            return more[len(old) :]
        if len(set(old)) < len(old) or len(set(new)) < len(new):
            return more
        return more[len(list(itertools.takewhile(set(old).__contains__, new))) :]

    def data(self, answer: Json) -> Any:
        return answer.get("data") if self.is_wrapped else answer

    def problems(self, answer: Json) -> list[Problem]:
        if self.is_wrapped and "data" not in answer:
            return [Problem("format", "'data' is a required property.")]
        return self._described(self.validator.iter_errors(self.data(answer)), within=("data",) * self.is_wrapped)


def callers_schema(schema: Json, *, with_receipts: bool) -> CallersSchema:
    """Raises if it is no schema, or refers to anything outside itself: nothing is ever fetched."""
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if is_too_deep(schema):
        raise InputError(f"output_schema is nested more than {MAX_DEPTH} deep.")
    kind = validators.validator_for(schema, default=Draft202012Validator)
    try:
        kind.check_schema(schema)
        resolver = Registry().resolver_with_root(Resource.from_contents(schema, default_specification=DRAFT202012))
        for reference in _references(schema):
            resolver.lookup(reference)
    except SchemaError as error:
        raise InputError(f"output_schema is not a JSON Schema: {error.json_path}: {clip(error.message, 300)}") from None
    except Unresolvable as error:
        raise InputError(
            f"output_schema refers to {clip(error.ref, 200)}, which is not in it. Nothing is fetched."
        ) from None

    members = schema.get("properties", {})
    is_wrapped = schema.get("type") != "object" or not members or "receipts" in members
    shown = schema
    if is_wrapped:
        shared: Json = {name: schema[name] for name in ("$defs", "definitions") if name in schema}
        data = {name: value for name, value in schema.items() if name not in shared}
        shown = {"type": "object", "properties": {"data": data}, "required": ["data"], **shared}
    if with_receipts:
        members = {"receipts": load_schema("audit").members["receipts"], **shown["properties"]}
        shown = shown | {"properties": members, "required": ["receipts", *shown.get("required", ())]}
    return CallersSchema({"type": "object", **shown}, kind(schema, registry=Registry()), is_wrapped)


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[key] for key in ("$ref", "$dynamicRef") if isinstance(node.get(key), str))
    for member in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _references(member)
