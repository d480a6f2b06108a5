"""Matching paths against ignore files and the caller's patterns, both in gitignore syntax."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gemini_wrapper.context.decoding import decode
from gemini_wrapper.errors import InputError

if TYPE_CHECKING:
    from wcmatch.glob import WcMatcher


def _matcher(globs: Sequence[str], *, braces: bool) -> "WcMatcher[str]":
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX | glob.CASE | (glob.BRACE if braces else 0)
    try:
        return glob.compile(globs, flags=flags)
    except PatternLimitException:
        raise InputError("pattern expands to more than 1,000 globs. Use wildcards in place of long lists.") from None


def _anchored(pattern: str) -> str:
    """A pattern with no slash but a trailing one applies at any depth."""
    pattern = pattern.removesuffix("/")
    return pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"


@dataclass(frozen=True)
class _Rule:
    prefix: str
    """The folder of the ignore file."""
    matcher: "WcMatcher[str]"
    ignores: bool
    only_folders: bool


class IgnoreFiles:
    """The rules of every ignore file of one name at or below `top`, applied as git applies them."""

    def __init__(self, top: Path, name: str) -> None:
        self._top, self._name = top.as_posix().rstrip("/"), name
        self._rules: dict[str, list[_Rule]] = {}
        self._ignored_folders = {"": False}

    def ignores(self, path: str, *, is_folder: bool = False) -> bool:
        """`path` is relative to the top. Nothing inside an ignored folder can be included again."""
        parent = path.rpartition("/")[0]
        if parent not in self._ignored_folders:
            self._ignored_folders[parent] = self.ignores(parent, is_folder=True)
        if self._ignored_folders[parent]:
            return True
        for rule in self._rules_in(parent):
            if (is_folder or not rule.only_folders) and rule.matcher.match(path.removeprefix(rule.prefix)):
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
        # Git passes over a .gitignore that it cannot read. Our own file is a promise to the user.
        if text is None and self._name != ".gitignore":
            raise InputError(f"{file} cannot be read as text, so nothing is sent. Check its permissions.")
        lines = [re.sub(r"(?<!\\) +$", "", line) for line in (text or "").split("\n") if not line.startswith("#")]
        return [
            _Rule(prefix, _matcher([_anchored(pattern)], braces=False), pattern == line, pattern.endswith("/"))
            for line in lines
            if (pattern := line.removeprefix("!")).strip("/")
        ]


class Patterns:
    """The caller's globs, with braces. A leading `!` excludes, and a folder stands for all that is in it."""

    def __init__(self, patterns: Sequence[str]) -> None:
        cleaned = [pattern.strip().replace("\\", "/") for pattern in patterns if pattern.strip()]
        self._names = {pattern.rpartition("/")[2] for pattern in cleaned}
        self._include = _compile([pattern for pattern in cleaned if not pattern.startswith("!")])
        self._exclude = _compile([pattern[1:] for pattern in cleaned if pattern.startswith("!")])

    def includes(self, *spellings: str) -> bool:
        return self._include is None or any(map(self._include.match, spellings))

    def excludes(self, *spellings: str) -> bool:
        return self._exclude is not None and any(map(self._exclude.match, spellings))

    def names(self, path: str) -> bool:
        """Whether a pattern spells out this file's name."""
        return path.rpartition("/")[2] in self._names


def _compile(patterns: Sequence[str]) -> "WcMatcher[str] | None":
    globs = [_anchored(re.sub(r"^\./", "/", pattern)) + below for pattern in patterns for below in ("", "/**")]
    return _matcher(globs, braces=True) if globs else None
