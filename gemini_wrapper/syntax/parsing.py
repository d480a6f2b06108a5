"""Whether code parses."""

import ast
import json
import re
import sys
import tomllib
import warnings

from ast_grep_py import SgRoot

from gemini_wrapper.syntax.languages import language_of

_WITH_COMMENTS = re.compile(r"(^|/)([tj]sconfig[^/]*|\.eslintrc|devcontainer|\.vscode/[^/]+)\.json$")
_ANY_TEXT_PARSES = ("markdown", "html")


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
    return _tree_error(text, language.replace("jsonc", "json"))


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
    """The parser marks some errors only by a leaf of no width where a token is missing."""
    root = SgRoot(text, language).root()
    for node in root.find_all(any=[{"kind": "ERROR"}, {"all": [{"pattern": "$$_"}, {"regex": r"\A\z"}]}]):
        is_error = node.kind() == "ERROR"
        if is_error or (
            node.is_leaf() and text.strip() and not re.search("content|text|body|semicolon|eof", node.kind())
        ):
            line = node.range().start.line
            what = f"cannot parse {node.text()[:80]!r}" if is_error else f"missing {node.kind()}"
            return f"line {line + 1}: {what}: {text.split(chr(10))[line].strip()[:200]}"
    return None
