"""What Python and JavaScript modules import and export, which their grammars alone do not tell."""

import re

from ast_grep_py import SgNode

_BINDINGS = ("identifier", "shorthand_property_identifier_pattern", "shorthand_property_identifier")


def python_imports(node: SgNode) -> list[tuple[str, tuple[str, ...]]]:
    names = tuple((each.field("name") or each).text() for each in node.field_children("name"))
    if module := node.field("module_name"):
        return [(module.text(), names)]
    return [(name, ()) for name in names]


def python_all(root: SgNode) -> list[str]:
    statements = [node for node in root.named_children() if node.kind() == "expression_statement"]
    return [
        name.text()
        for statement in statements
        if statement.text().startswith("__all__")
        for name in statement.find_all(kind="string_content")
    ]


def script_imported_names(node: SgNode) -> tuple[str, ...]:
    if node.kind() == "call_expression":
        return ()
    specifiers = node.find_all(any=[{"kind": "import_specifier"}, {"kind": "export_specifier"}])
    clause = node.find(kind="import_clause")
    default = ["default"] if clause and clause.named_children()[0].kind() == "identifier" else []
    return (*default, *(_specified(each)[1] for each in specifiers))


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
