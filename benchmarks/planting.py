"""Planting flaws in a copy of a real project.

In flaws/LANGUAGE.txt, a line `== NAME` starts a flaw. Its parts go into files far apart. A part that follows a line
`--` is imported by the one before it, and one that follows `..` is not.
"""

import os
import random
import re
from dataclasses import dataclass
from pathlib import Path

SUFFIXES = {"python": ".py", "javascript": ".js"}
# Where a function can go: before a top-level one that has no decorator or comment above it.
_GAP = re.compile(r"(?m)(?<=\n\n)^(?:def|class|(?:async )?function) ")
_IMPORT = re.compile(r"(?m)^(?:from (?!__future__)|import |const .* = require\()")


@dataclass
class Flaw:
    name: str
    parts: list
    """Each is a path and a range of lines."""

    def is_cited_by(self, finding):
        places = (finding, *finding.get("related", ()))
        return any(each["path"] == path and each.get("line") in lines for each in places for path, lines in self.parts)


def plant(root, language, seed):
    chance, texts = random.Random(seed), {}
    for file in sorted(root.rglob(f"*{SUFFIXES[language]}")):
        if _GAP.search(text := file.read_text()) and _IMPORT.search(text) and file.stem != "__init__":
            texts[file.relative_to(root).as_posix()] = text
    paths, planted = list(texts), {}
    _, *listed = re.split(r"(?m)^== (.*)\n", (Path(__file__).parent / f"flaws/{language}.txt").read_text())
    for name, source in zip(listed[::2], listed[1::2], strict=True):
        first, *rest = re.split(r"(?m)^(--|\.\.)\n", source)
        parts, start = [each.strip() for each in (first, *rest[1::2])], chance.randrange(len(paths))
        homes = [paths[(start + number * len(paths) // len(parts)) % len(paths)] for number in range(len(parts))]
        for number, (part, path) in enumerate(zip(parts, homes, strict=True)):
            gap = chance.choice(list(_GAP.finditer(texts[path]))).start()
            texts[path] = texts[path][:gap] + part + "\n" * (3 if language == "python" else 2) + texts[path][gap:]
            symbol = re.search(r"(?:def|function) (?:\* )?(\w+)", part)[1]
            texts[path] += f"module.exports.{symbol} = {symbol}\n" * (language == "javascript")
            if number and rest[2 * number - 2] == "--":
                user = homes[number - 1]
                top = _IMPORT.search(texts[user]).start()
                texts[user] = texts[user][:top] + _import(language, symbol, path, user) + texts[user][top:]
        planted[name] = list(zip(homes, parts, strict=True))
    for path, text in texts.items():
        (root / path).write_text(text)
    return [Flaw(name, [(path, _lines(texts[path], part)) for path, part in own]) for name, own in planted.items()]


def _import(language, symbol, path, user):
    module = path.rpartition(".")[0]
    if language == "python":
        return f"from {module.replace('/', '.')} import {symbol}\n"
    return f"const {{ {symbol} }} = require('./{os.path.relpath(module, Path(user).parent)}')\n".replace(
        "./../", "../", 1
    )


def _lines(text, part):
    first = text.count("\n", 0, text.index(part)) + 1
    return range(first, first + part.count("\n") + 1)
