"""Names that join files without an import: environment variables, settings keys and routes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from gemini_wrapper.index.code_index import Lines
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.layout import is_prose
from gemini_wrapper.syntax.languages import is_code

# A name in more files than this says little about any two of them.
MAX_FILES = 5
PLACES_IN_A_FILE = 2

_CONSTANT = re.compile(r"[A-Z](?<!\w.)[A-Z0-9]++(?:_[A-Z0-9]++)++(?![a-z])")
# A route counts up to its first parameter.
_QUOTED = re.compile(r"""["'`](/[a-z][\w-]{2,}+(?:/[\w-]++)*+|[a-z][a-zA-Z0-9]++(?:[._:-][a-zA-Z0-9]++)++(?=["'`]))""")
_SETTING = re.compile(r"(?m)^[ \t]*+([a-z][a-zA-Z0-9]++(?:[._-][a-zA-Z0-9]++)++) *[:=]")


class SharedNames:
    def __init__(self, documents: Iterable[Document]) -> None:
        self._holders: dict[str, list[Document]] = defaultdict(list)
        for document in documents:
            for name in _names(document.text, document.path):
                self._holders[name].append(document)
        self._lines: dict[tuple[str, str], list[int]] = {}

    def other_ends(self, path: str, text: str) -> Iterator[Lines]:
        """The lines of other files that have a name of this text, which is of the file `path`."""
        for name in _names(text, path) if not is_prose(path) else ():
            holders = [each for each in self._holders.get(name, ()) if each.path != path]
            for document in holders if len(holders) < MAX_FILES else ():
                yield from (Lines(document.path, line, line) for line in self._lines_with(name, document))

    def _lines_with(self, name: str, document: Document) -> list[int]:
        if (name, document.path) not in self._lines:
            text, start = document.text, -1
            lines: list[int] = []
            while len(lines) < PLACES_IN_A_FILE and (start := text.find(name, start + 1)) >= 0:
                lines.append(text.count("\n", 0, start) + 1)
            self._lines[name, document.path] = lines
        return self._lines[name, document.path]


def _names(text: str, path: str) -> dict[str, None]:
    patterns = (_CONSTANT, _QUOTED, *([] if is_code(path) else [_SETTING]))
    found = (name for pattern in patterns for name in pattern.findall(text))
    return dict.fromkeys(name for name in found if not name.startswith("MASKED_SECRET"))
