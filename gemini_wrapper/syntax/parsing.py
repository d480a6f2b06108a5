"""Whether code parses."""

import ast
import json
import re
import sys
import tomllib
import warnings
from collections import Counter
from collections.abc import Iterator

from ast_grep_py import SgNode, SgRoot

from gemini_wrapper.syntax.languages import language_of

_WITH_COMMENTS = re.compile(r"(^|/)([tj]sconfig[^/]*|\.eslintrc|devcontainer|\.vscode/[^/]+)\.json$")
_ANY_TEXT_PARSES = ("markdown", "html")
_MAY_BE_EMPTY = "content|text|body|semicolon|eof"
# No parser can judge C without the preprocessor, and the grammar lacks much of today's CSS.
_ONLY_BRACKETS = ("c", "cpp", "css")

# Valid code that a grammar rejects, and what to show it instead.
_JSX = [(r"(?<![&])&(?![&=])", "|")]
_SCRIPT = [(r"(?<=\w as )[a-z]+(?=\s*[,}])", "name"), (r"(?m)^([ \t]*)in_", r"\1name_")]
_TYPESCRIPT = [
    *_SCRIPT,
    (r"""\bimport\((["'])[^"'\n]*\1\)""", "Imported"),
    (r"\bexport type \*", "export *"),
    (r"([<,]\s*)(?:in out|in|out) (?=[\w$])", r"\1"),
    (r"(\*/\s*)(?:in )?out (?=[A-Z])", r"\1"),
    (r"\bexport default function ?(?=\()", "export function f"),
    (r"(?m)^(\s*)global \{", r"\1namespace global {"),
    (r"(?<=\w)<[^`\n]*>(?=`)", ""),
]
_GRAMMAR_GAPS = {
    "javascript": _JSX + _SCRIPT,
    # Without semicolons, an overload's type parameters are taken for arguments of the type above it.
    "typescript": [*_TYPESCRIPT, (r"(?m)^([ \t]*)<\w[^\n(]*>(?=\()", r"\1")],
    "tsx": _JSX + _TYPESCRIPT,
    "bash": [(r"\b\d+#(?=\$)", "")],
    "jsonc": [(r",(?=(?:\s|//.*|/\*(?s:.*?)\*/)*+[}\]])", "")],
}


def checked_language(path: str) -> str | None:
    if path.lower().endswith(".toml"):
        return "toml"
    language = "jsonc" if _WITH_COMMENTS.search(path) else language_of(path)
    return None if language in _ANY_TEXT_PARSES else language


def syntax_error(text: str, language: str) -> str | None:
    """The first error, with its line."""
    try:
        if language == "python":
            return _python_error(text)
        if language in ("json", "toml"):
            (json.loads if language == "json" else tomllib.loads)(text)
            return None
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return _tree_error(text, language)


def _python_error(text: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<text>", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        # The project may be on a newer Python than ours.
        is_newer = "f-string" in error.msg or re.match(r"\s*(type \w|(async )?(def|class) \w+\[)", error.text or "")
        if sys.version_info < (3, 12) and is_newer:
            return _tree_error(text, "python")
        return f"line {error.lineno}: {error.msg}: {(error.text or '').strip()[:200]}"
    return None


def _tree_error(text: str, language: str) -> str | None:
    if language == "yaml" and "{{" in text:  # A template for YAML, as in Helm.
        return None
    for pattern, replacement in _GRAMMAR_GAPS.get(language, ()):
        text = re.sub(pattern, replacement, text)
    nodes = list(_nodes(SgRoot(text, language.replace("jsonc", "json")).root()))
    if language in _ONLY_BRACKETS:
        marks = Counter(node.kind() for node in nodes if node.is_leaf() and node.text())
        if marks["{"] == marks["}"] and marks["("] == marks[")"]:
            return None
    for node in nodes:
        # The parser marks some errors only by a leaf of no width where a token is missing.
        is_missing = node.is_leaf() and not node.text() and not re.search(_MAY_BE_EMPTY, node.kind())
        if node.kind() == "ERROR" or (is_missing and text.strip()):
            line = node.range().start.line
            what = f"missing {node.kind()}" if is_missing else f"cannot parse {node.text()[:80]!r}"
            return f"line {line + 1}: {what}: {text.split(chr(10))[line].strip()[:200]}"
    return None


def _nodes(root: SgNode) -> Iterator[SgNode]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children())
