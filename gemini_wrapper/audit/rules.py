"""The rules that a project's maintainers wrote for those who work on it."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import replace

from gemini_wrapper.formatting import clip
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.layout import folders_above

NAMES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
MAX_CHARACTERS = 16_000


def rule_paths(paths: Iterable[str]) -> list[str]:
    """Where those that hold for these files may be, the outermost first."""
    folders = {"", *(folder for path in paths for folder in folders_above(path))}
    return [posixpath.join(folder, name) for folder in sorted(folders) for name in NAMES]


def rules_for(paths: Iterable[str], documents: Callable[[list[str]], list[Document]]) -> list[Document]:
    """Projects often keep one text under several names."""
    found = {each.text.strip(): each for each in reversed(documents(rule_paths(paths))) if each.text.strip()}
    return [replace(each, text=clip(text, MAX_CHARACTERS // len(found))) for text, each in reversed(found.items())]
