"""Inserting documentation comments, so that no model has to retype the code around them."""

import re
import textwrap
from collections.abc import Mapping

from ast_grep_py import SgNode, SgRoot

from gemini_wrapper.syntax.languages import SCRIPTS
from gemini_wrapper.syntax.outline import Definition, definition_nodes

COMMENTABLE = ("python", *SCRIPTS)
_STATEMENTS = ("export_statement", "lexical_declaration", "variable_declaration", "ambient_declaration")


def uncommented(text: str, language: str) -> set[str]:
    """The names of the definitions that can take a comment and have none."""
    return set(_places(text, language))


def with_comments(text: str, language: str, comments: Mapping[str, str]) -> str:
    places = [(*place, comments[name]) for name, place in _places(text, language).items() if name in comments]
    parts, position = [], 0
    for start, end, indent, comment in sorted(places):
        parts += [text[position:start], (_docstring if language == "python" else _jsdoc)(comment, indent)]
        # A body that stood on its definition's own line moves to the next.
        parts += [f"\n{indent}"] * (end > start)
        position = end
    return "".join(parts) + text[position:]


def _places(text: str, language: str) -> dict[str, tuple[int, int, str]]:
    """By name: the stretch of text that the comment replaces, and its indentation."""
    places: dict[str, tuple[int, int, str] | None] = {}
    for definition, node in definition_nodes(SgRoot(text, language).root(), language):
        if language != "python":
            places.setdefault(definition.name, _jsdoc_place(text, node))
        elif not _is_variant(definition, node):
            places.setdefault(definition.name, _docstring_place(text, node))
    return {name: place for name, place in places.items() if place}


def _is_variant(definition: Definition, node: SgNode) -> bool:
    parent = node.parent()
    is_overload = parent is not None and parent.kind() == "decorated_definition" and "overload\n" in parent.text()
    return is_overload or not definition.kind.endswith("_definition")


def _docstring_place(text: str, node: SgNode) -> tuple[int, int, str] | None:
    body = node.field("body")
    first = next((child for child in body.named_children() if child.kind() != "comment"), None) if body else None
    if first is None or re.match(r"""(?i)[ru]?["']""", first.text()):
        return None
    colon = next(child for child in node.children() if child.kind() == ":").range().end
    if first.range().start.line > colon.line:
        end_of_line = text.index("\n", colon.index)
        return end_of_line, end_of_line, _indent_at(text, first)
    own = _indent_at(text, node)
    if first.range().start.index == colon.index:
        return None
    return colon.index, first.range().start.index, own + ("\t" if "\t" in own else "    ")


def _jsdoc_place(text: str, node: SgNode) -> tuple[int, int, str] | None:
    while (parent := node.parent()) and parent.kind() in _STATEMENTS:
        node = parent
    while (previous := node.prev()) and _is_attached(previous, node):
        node = previous
    if previous and previous.kind() == "comment" and previous.text().startswith("/**"):
        return None
    return node.range().start.index, node.range().start.index, _indent_at(text, node)


def _is_attached(before: SgNode, node: SgNode) -> bool:
    """A decorator, or a comment that speaks to a tool about the very next line."""
    is_directive = re.match(r"//\s*(@ts-|\S+-(disable-next|ignore))", before.text())
    return before.kind() == "decorator" or bool(is_directive and before.range().end.line + 1 == node.range().start.line)


def _indent_at(text: str, node: SgNode) -> str:
    start = node.range().start.index
    line = text[text.rfind("\n", 0, start) + 1 : start]
    return line[: len(line) - len(line.lstrip())]


def _docstring(comment: str, indent: str) -> str:
    body = re.sub(r'\A"""|"""\Z', "", comment.strip()).strip().replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    ending = "\n" if "\n" in body or body.endswith('"') else ""
    return "\n" + textwrap.indent(f'"""{body}{ending}"""', indent)


def _jsdoc(comment: str, indent: str) -> str:
    if wrapped := re.fullmatch(r"(?s)/\*\*(.*)\*/", comment.strip()):
        comment = re.sub(r"(?m)^[ \t]*\* ?", "", wrapped[1])
    lines = comment.strip().replace("*/", "*\\/").split("\n")
    if len(lines) == 1:
        return f"/** {lines[0]} */\n{indent}"
    return "/**\n" + "".join(f"{indent} * {line}".rstrip() + "\n" for line in lines) + f"{indent} */\n{indent}"
