"""What Python and JavaScript modules import and export, which their grammars alone do not tell."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from gemini_wrapper.syntax.languages import SCRIPTS

_BINDINGS = ("identifier", "shorthand_property_identifier_pattern", "shorthand_property_identifier")


class Import(NamedTuple):
    module: str
    names: tuple[str, ...] = ()
    bound: tuple[tuple[str, str], ...] = ()
    """Each name that it gives the file, with the name in the module, or "" for the module itself."""


def python_imports(node: SgNode) -> list[Import]:
    listed = [((each.field("name") or each).text(), each.field("alias")) for each in node.field_children("name")]
    bound = tuple((alias.text() if alias else name.rpartition(".")[2], name) for name, alias in listed)
    if module := node.field("module_name"):
        return [Import(module.text(), tuple(name for name, _ in listed), bound)]
    return [Import(name, (), ((local, ""),)) for local, name in bound]


def other_import(node: SgNode, module: str, language: str) -> Import:
    if language in SCRIPTS:
        bound = tuple(_script_bindings(node))
        return Import(module, () if node.kind() == "call_expression" else tuple(n for _, n in bound if n), bound)
    last = re.split(r"[./\\]|::", re.sub(r"[./]v\d+$", "", module))[-1]
    if language == "go":
        return Import(module, (), ((alias.text() if (alias := node.field("name")) else last, ""),))
    is_named = language in ("java", "kotlin", "scala", "php") and not re.search(r"[*{\"']|\._", node.text())
    return Import(module, (), ((last, last),) if is_named else ())


def python_all(root: SgNode) -> list[str]:
    statements = [node for node in root.named_children() if node.kind() == "expression_statement"]
    return [
        name.text()
        for statement in statements
        if statement.text().startswith("__all__")
        for name in statement.find_all(kind="string_content")
    ]


def _script_bindings(node: SgNode) -> Iterator[tuple[str, str]]:
    if node.kind() == "call_expression":
        yield from _required(node)
        return
    clause = node.find(kind="import_clause")
    for each in clause.named_children() if clause else ():
        if each.kind() in ("identifier", "namespace_import"):
            yield each.text().split()[-1], "default" if each.kind() == "identifier" else ""
    yield from map(_specified, node.find_all(any=[{"kind": "import_specifier"}, {"kind": "export_specifier"}]))


def _required(call: SgNode) -> Iterator[tuple[str, str]]:
    """As in `const a = require(…)`, `const { a, b: c } = require(…)` and `const a = require(…).b`."""
    parent = call.parent()
    member = parent and parent.field("property")
    declarator = parent.parent() if parent and (member or parent.kind() == "await_expression") else parent
    name = declarator.field("name") if declarator and declarator.kind() == "variable_declarator" else None
    if name and name.kind() == "identifier":
        yield name.text(), member.text() if member else ""
    for each in name.named_children() if name else ():
        yield (each.field("value") or each).text(), (each.field("key") or each).text()


def _specified(specifier: SgNode) -> tuple[str, str]:
    """`a as b` gives b and a. Either may be `default`, which is no named node."""
    words = [each.text() for each in specifier.children() if each.kind() not in ("comment", "type", "typeof")]
    return words[-1], words[0]


def script_exports(node: SgNode) -> list[tuple[str, str]]:
    """For a top-level statement: each name that it exports, with the name that the thing has inside the file."""
    if node.kind() == "expression_statement":
        return _commonjs_exports(node)
    if node.kind() != "export_statement":
        return []
    declaration = node.field("declaration")
    if any(child.kind() == "default" for child in node.children()):
        value = declaration or node.field("value") or node
        return [("default", (value.field("name") or value).text())]
    if declaration:
        return [(name, name) for name in _declared(declaration)]
    clauses = node.find_all(any=[{"kind": "export_specifier"}, {"kind": "namespace_export"}])
    return list(map(_specified, clauses)) or ([("*", "*")] if node.field("source") else [])


def _declared(node: SgNode) -> list[str]:
    name = node.field("name")
    if name is None:
        return [each for child in node.named_children() for each in _declared(child)]
    if "pattern" in name.kind():
        return [each.text() for each in name.find_all(any=[{"kind": kind} for kind in _BINDINGS])]
    return [name.text()]


def _commonjs_exports(statement: SgNode) -> list[tuple[str, str]]:
    assignment = statement.named_children()[0]
    left, right = assignment.field("left"), assignment.field("right")
    if not (left and right and (target := re.fullmatch(r"(?:module\.)?exports(?:\.([\w$]+))?", left.text()))):
        return []
    if target[1] or right.kind() != "object":
        return [(target[1] or "default", right.text())]
    members = [each for each in right.named_children() if each.kind() not in ("comment", "spread_element")]
    return [
        ((each.field("key") or each.field("name") or each).text().strip("\"'"), (each.field("value") or each).text())
        for each in members
    ]


def script_assigned_functions(root: SgNode) -> Iterator[tuple[str, SgNode, SgNode]]:
    """The name, node and body of each function that is assigned to `exports`, a prototype or another top-level name."""
    for statement in (each for each in root.children() if each.kind() == "expression_statement"):
        assignment = statement.named_children()[0]
        left, right = assignment.field("left"), assignment.field("right")
        if not (left and right and re.fullmatch(r"[\w$.]+", left.text())):
            continue
        name = re.sub(r"^(module\.)?exports\b\.?|\.prototype\b", "", left.text())
        if body := right.field("body"):
            yield name or (own.text() if (own := right.field("name")) else "default"), statement, body
        for member in right.named_children() if right.kind() == "object" else ():
            key, body = member.field("key") or member.field("name"), (member.field("value") or member).field("body")
            if key and body and re.fullmatch(r"[\w$]+", key.text()):
                yield f"{name}.{key.text()}".removeprefix("."), member, body
