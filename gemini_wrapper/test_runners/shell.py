"""Reading a line of shell without running it."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path

from gemini_wrapper.test_runners.commands import Words

_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`"
_PART = rf"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|{_SUBSTITUTION}|\$\{{[^}}]*\}}"""
_WORD = rf"(?:{_PART}|[^\s;&|<>()])+"
_TOKEN = re.compile(rf"#[^\n]*|(?:\d?[<>]+&?|&>+)\s*{_WORD}|(?P<operator>&&|\|\||[;&|()\n])|(?P<word>{_WORD})")
_EXPANSION = re.compile(
    r"""\\(?P<escaped>[$"`\\])|\$(?P<name>\w+)|\$\{(?P<braced>\w+)(?:(?P<sign>:?[-=+])(?P<other>[^}]*))?\}|"""
    + _SUBSTITUTION
)


class SubstitutionError(ValueError):
    """A word's value is the output of a command."""


def split_commands(line: str) -> list[tuple[str, Words]]:
    """Each command's words as written, after the operator that leads to it. Redirections are left out."""
    commands: list[tuple[str, Words]] = [("", [])]
    for token in _TOKEN.finditer(line.replace("\\\n", "")):
        if token["operator"]:
            commands.append((token["operator"], []))
        elif token["word"]:
            commands[-1][1].append(token["word"])
    return commands


def expand(word: str, env: Mapping[str, str], cwd: Path, arguments: Words) -> Words:
    """What the shell makes of one word."""
    if word.strip('"') in ("$@", "${@}", "$*"):
        return arguments
    known = {**env, "PWD": str(cwd)}

    def value(found: re.Match[str]) -> str:
        if found[0] in ("$(pwd)", "`pwd`"):
            return str(cwd)
        if not (name := found["name"] or found["braced"]):
            if not found["escaped"]:
                raise SubstitutionError(found[0])
            return found["escaped"]
        sign, other = found["sign"] or "", _EXPANSION.sub(value, found["other"] or "")
        is_set = bool(known.get(name)) if sign.startswith(":") else name in known
        if sign.endswith("+"):
            return other * is_set
        return known[name] if is_set else other

    def unquoted(found: re.Match[str]) -> str:
        part = found[0]
        if part[0] == "'":
            return part[1:-1]
        return part[1:] if part[0] == "\\" else _EXPANSION.sub(value, part[1:-1] if part[0] == '"' else part)

    text = re.sub(rf"{_PART}|\$\w+", unquoted, word)
    if re.search(r"""['"\\]|^\w+=""", word):
        return [text]
    return [each for field in text.split() for each in sorted(glob.glob(field, root_dir=cwd)) or [field]]  # noqa: PTH207
