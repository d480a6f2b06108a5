"""A file's definitions, exports and imports, read from its syntax tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from ast_grep_py import SgNode, SgRoot

from gemini_wrapper.syntax.languages import GRAMMARS, SCRIPTS, Grammar

_NAME = re.compile(r"[\w$#.:~?!-]+")


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    """A member's name starts with its class's: `Cart.total`."""
    kind: str
    first_line: int
    last_line: int
    public: bool
    member: bool


@dataclass(frozen=True, slots=True)
class Import:
    module: str
    names: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Outline:
    definitions: tuple[Definition, ...] = ()
    exports: tuple[str, ...] = ()
    imports: tuple[Import, ...] = ()


def outline(text: str, language: str | None) -> Outline:
    if language not in GRAMMARS or not text.strip():
        return Outline()
    grammar = GRAMMARS[language]
    root = SgRoot(text, language).root()
    definitions = tuple(_definitions(root, grammar, owner=""))
    exports = [each.name for each in definitions if each.public and not each.member]
    nodes = root.find_all(any=[{"kind": kind} for kind in _kinds(grammar.imports)])
    if language == "python":
        imports = [each for node in nodes for each in _python_imports(node)]
        exports = _python_all(root) or exports
    else:
        imports = [Import(found[1]) for node in nodes if (found := re.search(grammar.imported, node.text()))]
    if language in SCRIPTS:
        exports = [name for node in root.children() for name in _script_exports(node, grammar)]
    return Outline(definitions, tuple(dict.fromkeys(exports)), tuple(dict.fromkeys(imports)))


@cache
def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


def _definitions(parent: SgNode, grammar: Grammar, *, owner: str) -> Iterator[Definition]:
    for node in parent.named_children():
        kind = node.kind()
        if kind in _kinds(grammar.wrappers):
            yield from _definitions(node, grammar, owner=owner)
            continue
        defines, holds_members = kind in _kinds(grammar.definitions), kind in _kinds(grammar.classes)
        name = _name_of(node) if defines or holds_members else None
        if name is None:
            continue
        if defines and _NAME.fullmatch(name.text()):
            span = node.range()
            heading = node.text()[: name.range().end.index - span.start.index]
            yield Definition(
                name=owner + name.text(),
                kind=kind,
                first_line=span.start.line + 1,
                last_line=span.end.line + 1,
                public=not re.search(grammar.private, heading),
                member=bool(owner),
            )
        if holds_members:
            yield from _definitions(node, grammar, owner=f"{owner}{name.text()}.")


def _name_of(node: SgNode) -> SgNode | None:
    if node.kind() == "impl_item":
        return node.field("type")
    if declarator := node.field("declarator"):  # C nests the name inside pointers and parameter lists.
        return _name_of(declarator) or declarator
    if left := node.field("left"):
        return None if left.kind() == "attribute" else left
    return node.field("name") or next((c for c in node.named_children() if c.kind().endswith("identifier")), None)


def _python_imports(node: SgNode) -> list[Import]:
    names = tuple((each.field("name") or each).text() for each in node.field_children("name"))
    if module := node.field("module_name"):
        return [Import(module.text(), names)]
    return [Import(name) for name in names]


def _python_all(root: SgNode) -> list[str]:
    statements = [node for node in root.named_children() if node.kind() == "expression_statement"]
    return [
        name.text()
        for statement in statements
        if statement.text().startswith("__all__")
        for name in statement.find_all(kind="string_content")
    ]


def _script_exports(node: SgNode, grammar: Grammar) -> list[str]:
    if node.kind() == "expression_statement":
        return _commonjs_exports(node)
    if node.kind() != "export_statement":
        return []
    if any(child.kind() == "default" for child in node.children()):
        return ["default"]
    if declaration := node.field("declaration"):
        names = [each.name for each in _definitions(node, grammar, owner="") if not each.member]
        patterns = [p for each in declaration.named_children() if (p := each.field("name")) and "pattern" in p.kind()]
        bound = [
            p.find_all(any=[{"kind": "identifier"}, {"kind": "shorthand_property_identifier_pattern"}])
            for p in patterns
        ]
        return names + [name.text() for each in bound for name in each]
    clauses = node.find_all(any=[{"kind": "export_specifier"}, {"kind": "namespace_export"}])
    return [clause.named_children()[-1].text() for clause in clauses] or (["*"] if node.field("source") else [])


def _commonjs_exports(statement: SgNode) -> list[str]:
    assignment = statement.named_children()[0]
    left, right = assignment.field("left"), assignment.field("right")
    if not (left and right and (target := re.fullmatch(r"(?:module\.)?exports(?:\.([\w$]+))?", left.text()))):
        return []
    if target[1]:
        return [target[1]]
    if right.kind() != "object":
        return ["default"]
    keys = (each.field("key") or each.field("name") or each for each in right.named_children())
    return [key.text().strip("\"'") for key in keys if key.kind() not in ("comment", "spread_element")]
