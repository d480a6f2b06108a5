"""Matching paths against ignore files and the caller's patterns, both in gitignore syntax."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gemini_wrapper.errors import InputError
from gemini_wrapper.project.decoding import decode

MAX_GLOBS = 1_000
# pathspec lets a glob match everything below a folder, whereas git decides on each path by itself. So glob and path
# both get this last segment, which no file can be named.
_END = "/\0"
_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x01-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_BRACKET_MEMBER = re.compile(r"\[:(?P<name>[^\]]*):\]|(?P<low>\\.|[^\\])(?:-(?P<high>\\.|[^\]\\]))?", re.DOTALL)


class _GlobError(ValueError):
    """A glob that git would never let match."""


def _compile(glob: str, *, with_contents: bool = False) -> re.Pattern[str]:
    """For a path that ends in `_END`. A glob with no slash but a trailing one applies at any depth."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    glob = glob.removesuffix("/")
    glob, brackets = _take_brackets(glob.removeprefix("/") if "/" in glob else f"**/{glob}")
    glob = re.sub(r"(?<![^/])\*{2,}(?![^/])", "**", glob)
    if glob.rpartition("/")[2] == "**":
        glob += "/*"  # What is inside a folder, without the folder itself.
    regex, _ = GitIgnoreSpecPattern.pattern_to_regex(f"/{glob}{'/**' * with_contents}{_END}")
    assert regex
    return re.compile(re.sub("\0", lambda found: brackets.pop(0) if brackets else found[0], regex), re.DOTALL)


def _take_brackets(glob: str) -> tuple[str, list[str]]:
    """The glob with a NUL for each bracket expression, and their regular expressions.

    pathspec hands brackets to `re` unchanged, which has no POSIX classes, fails on `[z-a]` and lets `[!a]` match `/`.
    """
    if "\0" in glob:
        raise _GlobError("it holds a NUL character")
    rest, brackets, position = "", [], 0
    while position < len(glob):
        token = glob[position : position + (2 if glob[position] == "\\" else 1)]
        position += len(token)
        if token == "\\":
            raise _GlobError("it ends in a backslash")
        if token == "[":
            bracket, position = _read_bracket(glob, position)
            brackets.append(bracket)
        rest += {"[": "\0", "\\/": "/"}.get(token, token)
    return rest, brackets


def _read_bracket(glob: str, position: int) -> tuple[str, int]:
    """From just after `[`. Returns the regular expression and the position after `]`."""
    is_negated = glob.startswith(("!", "^"), position)
    position, members = position + is_negated, ""
    while not (members and glob.startswith("]", position)):
        if not (member := _BRACKET_MEMBER.match(glob, position)):
            raise _GlobError("a [ is never closed. Write [[] for the character itself")
        position = member.end()
        if member["name"] is None:
            low, high = member["low"][-1], (member["high"] or member["low"])[-1]
            members += f"{re.escape(low)}-{re.escape(max(low, high))}"
        elif member["name"] in _POSIX_CLASSES:
            members += _POSIX_CLASSES[member["name"]]
        else:
            raise _GlobError(f"{member[0]} is not a character class")
    return f"(?!/)[{'^' * is_negated}{members}]", position + 1


def _bytewise(text: str) -> str:
    """To git, `?` and a bracket stand for one byte."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode("latin-1")


def _without_trailing_spaces(line: str) -> str:
    stripped = line.rstrip(" ")
    backslashes = len(stripped) - len(stripped.rstrip("\\"))
    return line[: len(stripped) + backslashes % 2]


@dataclass(frozen=True)
class _Rule:
    prefix: str
    """The folder of the ignore file."""
    regex: re.Pattern[str]
    ignores: bool
    only_folders: bool


class IgnoreFiles:
    """The rules of every ignore file of one name at or below `top`, applied as git applies them."""

    def __init__(self, top: Path, name: str) -> None:
        self._top, self._name = top.as_posix().rstrip("/"), name
        # Git passes over a file or a rule that it cannot read. Our own file is a promise to the user.
        self._is_strict = name != ".gitignore"
        self._rules: dict[str, list[_Rule]] = {}
        self._ignored_folders = {"": False}

    def ignores(self, path: str, *, is_folder: bool = False) -> bool:
        """`path` is relative to the top. Nothing inside an ignored folder can be included again."""
        parent = path.rpartition("/")[0]
        if parent not in self._ignored_folders:
            self._ignored_folders[parent] = self.ignores(parent, is_folder=True)
        if self._ignored_folders[parent]:
            return True
        ended = _bytewise(path) + _END
        for rule in self._rules_in(parent):
            if (is_folder or not rule.only_folders) and rule.regex.match(ended.removeprefix(rule.prefix)):
                return rule.ignores
        return False

    def _rules_in(self, folder: str) -> list[_Rule]:
        """The rules in force in a folder, the strongest first."""
        if folder not in self._rules:
            inherited = self._rules_in(folder.rpartition("/")[0]) if folder else []
            self._rules[folder] = self._read(f"{folder}/" if folder else "")[::-1] + inherited
        return self._rules[folder]

    def _read(self, prefix: str) -> list[_Rule]:
        file = f"{self._top}/{prefix}{self._name}"  # A Path for each folder of a large tree takes seconds.
        if not os.path.isfile(file):  # noqa: PTH113
            return []
        try:
            text = decode(Path(file).read_bytes()).text
        except PermissionError:
            text = None
        if text is None and self._is_strict:
            raise InputError(f"{file} cannot be read as text, so nothing is sent. Check its permissions.")
        rules = []
        for line in map(_without_trailing_spaces, (text or "").split("\n")):
            glob = line.removeprefix("!")
            if line.startswith("#") or not glob.strip("/"):
                continue
            try:
                rules.append(_Rule(_bytewise(prefix), _compile(_bytewise(glob)), glob == line, glob.endswith("/")))
            except _GlobError as error:
                if self._is_strict:
                    raise InputError(f"Nothing is sent until {line!r} in {file} is corrected: {error}.") from None
        return rules


class Patterns:
    """The caller's globs, with braces. A leading `!` excludes, and a folder stands for all that is in it."""

    def __init__(self, patterns: Sequence[str]) -> None:
        cleaned = [pattern.strip().replace("\\", "/") for pattern in patterns if pattern.strip()]
        self._names = {pattern.rpartition("/")[2] for pattern in cleaned}
        self._include = _compile_all([pattern for pattern in cleaned if not pattern.startswith("!")])
        self._exclude = _compile_all([pattern[1:] for pattern in cleaned if pattern.startswith("!")])

    def includes(self, *spellings: str) -> bool:
        return not self._include or _any_matches(self._include, spellings)

    def excludes(self, *spellings: str) -> bool:
        return _any_matches(self._exclude, spellings)

    def names(self, path: str) -> bool:
        """Whether a pattern spells out this file's name."""
        return path.rpartition("/")[2] in self._names


def _any_matches(regexes: Sequence[re.Pattern[str]], paths: Sequence[str]) -> bool:
    return any(regex.match(path + _END) for regex in regexes for path in paths)


def _compile_all(patterns: Sequence[str]) -> list[re.Pattern[str]]:
    regexes = []
    for glob in _expand_braces(patterns):
        try:
            regexes.append(_compile(re.sub(r"^\./", "/", glob).removesuffix("/") or "*", with_contents=True))
        except _GlobError as error:
            raise InputError(f"The pattern {glob!r} is not valid: {error}.") from None
    return regexes


def _expand_braces(patterns: Sequence[str]) -> list[str]:
    import bracex

    globs = (glob for pattern in patterns if pattern for glob in bracex.iexpand(pattern, limit=MAX_GLOBS))
    with contextlib.suppress(bracex.ExpansionLimitException, RecursionError):
        if len(expanded := list(islice(globs, MAX_GLOBS + 1))) <= MAX_GLOBS:
            return expanded
    raise InputError(f"pattern expands to more than {MAX_GLOBS:,} globs. Use wildcards in place of long lists.")
