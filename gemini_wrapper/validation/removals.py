"""What has disappeared from a file, found by comparing its two versions, and whether its writer declared that."""

import contextlib
import json
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from gemini_wrapper.formatting import clip
from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.syntax.languages import GRAMMARS, language_of
from gemini_wrapper.syntax.markdown import headings
from gemini_wrapper.syntax.outline import Outline, outline
from gemini_wrapper.validation.blocks import lost_blocks, without_comments, without_reworded
from gemini_wrapper.validation.problems import Problem

BULK = "most lines"
"""What must be declared where a file shrinks by more than half, and no removed name explains it."""
MIN_BULK_LINES = 20

_DECLARATION = re.compile(r"(?m)^[\W_]*REMOVED\W*?:(.*)$")
_FUNCTION = re.compile("function|method|constructor")
_PROSE = re.compile(r"(?i)\.(mdx?|markdown|rst|txt|adoc|tex)$|(^|/)(readme|licen[sc]e|notice)$")
_STUB = re.compile(
    r"(?i)[\s{}:;]*((pass|\.\.\.|…|end|return( None| null| nil)?|raise NotImplemented\w*(\(.*\))?|"
    r"(todo|unimplemented)!\(\))[\s};]*)*"
)


def declared_in(remarks: str, path: str | None = None) -> set[str]:
    """The names on `REMOVED:` lines. One answer for several files starts each list with the `path`."""
    lists = [each.replace("`", "").strip(" *") for each in _DECLARATION.findall(remarks)]
    own = lists if path is None else [each[len(path) + 1 :] for each in lists if each.startswith(f"{path}:")]
    return {name.strip().removesuffix("()") for each in own for name in each.split(",")}


def removed_from(path: str, before: str, after: str) -> list[str]:
    """Its definitions, exports, keys, headings, secrets and other blocks. A class stands for its members."""
    language = language_of(path)
    old, new = (outline(text, language) for text in (before, after))
    gone = Counter(_names(path, before, old)) - Counter(_names(path, after, new))
    removed = [name for name in gone if name.rpartition(".")[0] not in gone]
    if language == "markdown":
        titles, kept = (Counter(title.replace(",", "") for title, _ in headings(text)) for text in (before, after))
        removed += without_reworded(list(titles - kept), list(kept - titles), likeness=75)
    elif not _PROSE.search(path):
        named = {name.rpartition(".")[2] for name in removed}
        blocks = (
            each for each in lost_blocks(before, after, old, new) if named.isdisjoint(re.findall(r"[\w-]+", each))
        )
        if others := list(dict.fromkeys(blocks)):
            return removed + others
    explained = sum(each.last_line - each.first_line + 1 for each in old.definitions if each.name in removed)
    lines_before, lines_after = (len(re.findall(r"(?m)^[ \t]*\S", text)) for text in (before, after))
    shrunk = lines_before - lines_after - explained
    return removed + [BULK] * (shrunk >= MIN_BULK_LINES and shrunk > lines_before / 2)


def removal_problems(
    path: str, removed: Collection[str], declared: Collection[str], *, prefix: str = ""
) -> Iterator[Problem]:
    if silent := [name for name in removed if not _is_declared(name, declared)]:
        yield Problem(
            "completeness",
            f"{path} has lost: {clip(', '.join(silent), 3_000)}. Put them back, written out in full. Only if the task "
            f'calls for removing them, name each on a line "REMOVED: {prefix}name, name" outside the file\'s text.',
        )


def _is_declared(name: str, declared: Collection[str]) -> bool:
    """A block may be named by any part of its first line."""
    parts = (rf"(?<!\w){re.escape(each)}(?!\w)" for each in declared if re.search(r"\w", each))
    return name in declared or (bool(re.search(r"[ (\[=]", name)) and any(re.search(part, name) for part in parts))


def _names(path: str, text: str, parsed: Outline) -> Iterator[str]:
    language = language_of(path)
    yield from dict.fromkeys(PLACEHOLDER.findall(text))
    yield from dict.fromkeys(PLACEHOLDER.findall(without_comments(text)))  # So that a move into a comment shows.
    if language not in GRAMMARS:
        yield from _keys(_table(path, text), depth=2)
    lines = text.split("\n")
    for each in parsed.definitions:
        source = "\n".join(lines[each.first_line - 1 : each.last_line])
        _, has_signature, body = source.partition(each.signature)
        # Overloads count one by one, and a function whose body has become a stub is gone.
        if _FUNCTION.search(each.kind) and not (has_signature and _STUB.fullmatch(without_comments(body))):
            yield each.name
    yield from dict.fromkeys(each.name for each in parsed.definitions if not _FUNCTION.search(each.kind))
    exports = list(parsed.exports)
    if path.endswith("__init__.py") and not re.search(r"(?m)^__all__", text):
        exports += [name for each in parsed.imports if each.module.startswith(".") for name in each.names]
    # A name that is defined and exported counts twice, so that losing either shows.
    yield from dict.fromkeys(exports)


def _table(path: str, text: str) -> Any:
    import yaml

    parsers: dict[str, Any] = {"json": json.loads, "toml": tomllib.loads, "yml": yaml.safe_load, "yaml": yaml.safe_load}
    with contextlib.suppress(KeyError, ValueError, RecursionError, yaml.YAMLError):
        return parsers[path.rpartition(".")[2].lower()](text)
    return None


def _keys(table: Any, *, depth: int) -> Iterator[str]:
    for key, value in table.items() if isinstance(table, dict) and depth else ():
        yield str(key)
        yield from (f"{key}.{inner}" for inner in _keys(value, depth=depth - 1))
