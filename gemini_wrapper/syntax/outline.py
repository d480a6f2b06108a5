"""A file's definitions, exports and imports, read from its syntax tree."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from gemini_wrapper.syntax.languages import GRAMMARS, SCRIPTS, Grammar
from gemini_wrapper.syntax.modules import (
    Import,
    other_import,
    python_all,
    python_imports,
    script_assigned_functions,
    script_exports,
)

LAST_COLUMN = 20_000

_NAME = re.compile(r"[\w$#.:~?!-]+")
_VARIABLES = ("assignment", "variable_declarator", "variable_declaration", "const_spec", "var_spec", "const_item")
_CLASSES = frozenset(kind for grammar in GRAMMARS.values() for kind in grammar.classes.split())


class Definition(NamedTuple):
    name: str
    """A member's name starts with its class's: `Cart.total`."""
    kind: str
    first_line: int
    last_line: int
    column: int
    public: bool
    member: bool
    signature: str
    top_line: int = 0
    """Where its decorators start, or its first line."""

    @property
    def short_name(self) -> str:
        return self.name.replace(":", ".").rpartition(".")[2]

    @property
    def is_variable(self) -> bool:
        return self.kind in _VARIABLES

    @property
    def holds_members(self) -> bool:
        return self.kind in _CLASSES


class Outline(NamedTuple):
    definitions: tuple[Definition, ...] = ()
    exports: tuple[str, ...] = ()
    imports: tuple[Import, ...] = ()


def outline(text: str, language: str | None) -> Outline:
    if language not in GRAMMARS or not text.strip():
        return Outline()
    grammar = GRAMMARS[language]
    root = SgRoot(text, language).root()
    definitions = [definition for definition, _ in definition_nodes(root, language)]
    if language in SCRIPTS:
        definitions = sorted([*definitions, *_assigned_functions(root, definitions)], key=lambda each: each.first_line)
    exported = [(each.name, each.name) for each in definitions if each.public and not each.member]
    nodes = root.find_all(any=[{"kind": kind} for kind in _kinds(grammar.imports)])
    if language == "python":
        imports = [each for node in nodes for each in python_imports(node)]
        exported = [(name, name) for name in python_all(root)] or exported
    else:
        imports = [
            other_import(node, found[1], language)
            for node in nodes
            if (found := re.search(grammar.imported, node.text()))
        ]
    if language in SCRIPTS:
        exported = [pair for node in root.children() for pair in script_exports(node)]
    hidden = {each.name for each in definitions if not each.member} - {local for _, local in exported}
    hidden -= {each.name for each in definitions if each.kind == "function"} & {name for name, _ in exported}
    return Outline(
        tuple(each._replace(public=False) if each.name.partition(".")[0] in hidden else each for each in definitions),
        tuple(dict.fromkeys(name for name, _ in exported)),
        tuple(dict.fromkeys(imports)),
    )


def definition_nodes(root: SgNode, language: str) -> Iterator[tuple[Definition, SgNode]]:
    # The parser counts a node's column from the start of its line, so one endless line would take minutes.
    return takewhile(lambda found: found[0].column < LAST_COLUMN, _definitions(root, GRAMMARS[language], owner=""))


@cache
def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


def _definitions(parent: SgNode, grammar: Grammar, *, owner: str) -> Iterator[tuple[Definition, SgNode]]:
    for node in parent.named_children():
        kind = node.kind()
        if kind in _kinds(grammar.wrappers):
            yield from _definitions(node, grammar, owner=owner)
            continue
        defines = kind in _kinds(grammar.definitions)
        holds_members = kind in _kinds(grammar.classes)
        name = _name_of(node) if defines or holds_members else None
        if name is None:
            continue
        if defines and _NAME.fullmatch(name.text()):
            span = node.range()
            text, body = node.text(), node.field("body")
            heading = text[: name.range().end.index - span.start.index]
            signature = text[: body.range().start.index - span.start.index] if body else text.partition("\n")[0]
            definition = Definition(
                name=owner + name.text(),
                kind=kind,
                first_line=span.start.line + 1,
                last_line=span.end.line + 1,
                column=span.start.column,
                public=not re.search(grammar.private, heading),
                member=bool(owner),
                signature=signature.strip()[:1_000],
                top_line=(parent if parent.kind() == "decorated_definition" else _first_decorator(node))
                .range()
                .start.line
                + 1,
            )
            yield definition, node
        if holds_members:
            yield from _definitions(node, grammar, owner=f"{owner}{name.text()}.")


def _assigned_functions(root: SgNode, declared: list[Definition]) -> Iterator[Definition]:
    taken = {each.name for each in declared}
    for name, node, body in script_assigned_functions(root):
        span, signature = node.range(), node.text()[: body.range().start.index - node.range().start.index]
        if name not in taken and span.start.column < LAST_COLUMN:
            first, last = span.start.line + 1, span.end.line + 1
            yield Definition(name, "function", first, last, 0, True, "." in name, signature.strip()[:1_000], first)


def _first_decorator(node: SgNode) -> SgNode:
    while (before := node.prev()) and before.kind() in ("decorator", "attribute_item"):
        node = before
    return node


def _name_of(node: SgNode) -> SgNode | None:
    if node.kind() == "impl_item":
        return node.field("type")
    if declarator := node.field("declarator"):  # C nests the name inside pointers and parameter lists.
        return _name_of(declarator) or declarator
    if left := node.field("left"):
        return None if left.kind() == "attribute" else left
    return node.field("name") or next((c for c in node.named_children() if c.kind().endswith("identifier")), None)
