"""A tool's command-line options, from the model of its arguments."""

import types
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gemini_wrapper.formatting import Json
from gemini_wrapper.service.tools import SHARED_ARGUMENTS, Tool, option_name

_METAVARS = {int: "N", float: "N", dict[str, str]: "JSON", dict[str, Any]: "JSON"}


def parameters(tool: Tool, *, without: tuple[str, ...] = ()) -> list[click.Parameter]:
    """Values stay text here: the model checks them, so that both front ends give the same errors."""
    fields = tool.arguments.model_fields
    # A command waits to the end, since its job ends with it.
    names = sorted(
        fields.keys() - {"wait_seconds", *without},
        key=lambda name: (name in SHARED_ARGUMENTS, list(fields).index(name)),
    )
    return [_parameter(name, fields[name], positional=name == tool.positional) for name in names]


def given(values: Json) -> Json:
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in values.items()
        if value not in (None, ())
    }


def _parameter(name: str, field: FieldInfo, *, positional: bool) -> click.Parameter:
    kind = _plain(field.annotation)
    repeats = get_origin(kind) is tuple
    if positional:
        return click.Argument(
            [name], nargs=-1 if repeats else 1, required=False, metavar=name.upper() if field.is_required() else None
        )
    option, text = f"--{option_name(name)}", field.description or ""
    if kind is bool:
        return click.Option(
            [f"{option}/--no-{option[2:]}" if field.default else option], is_flag=True, default=None, help=text
        )
    kind = _plain(get_args(kind)[0]) if repeats else kind
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        text += f" Each as '{': '.join(kind.model_fields)}'."
    metavar = f"[{'|'.join(get_args(kind))}]" if get_origin(kind) is Literal else _METAVARS.get(kind, "TEXT")
    notes = ["May be repeated."] * repeats + [f"[default: {field.default}]"] * bool(
        not field.is_required() and field.default
    )
    return click.Option(
        [option], multiple=repeats, metavar=metavar, required=field.is_required(), help=" ".join([text, *notes])
    )


def _plain(annotation: Any) -> Any:
    """Without `Annotated` and `| None`."""
    while get_origin(annotation) in (Annotated, Union, types.UnionType):
        annotation = get_args(annotation)[0]
    return annotation
