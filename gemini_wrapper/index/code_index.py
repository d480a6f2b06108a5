"""`CodeIndex`: what a set of files defines, imports and mentions. Their text is read only when it is asked for."""

import bisect
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from functools import cache, cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from gemini_wrapper.hashing import digest
from gemini_wrapper.index.entries import Entry
from gemini_wrapper.index.terms import Vocabulary, words_of
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.modules import Modules, module_name
from gemini_wrapper.project.secrets import KnownSecrets
from gemini_wrapper.syntax.languages import language_of
from gemini_wrapper.syntax.modules import Import
from gemini_wrapper.syntax.outline import Definition, Outline

if TYPE_CHECKING:
    from gemini_wrapper.index.postings import Postings


class Lines(NamedTuple):
    """Counted from 1, both included. By default, the whole file."""

    path: str
    first: int = 1
    last: int = 2**31


class Symbol(NamedTuple):
    path: str
    definition: Definition

    @property
    def lines(self) -> Lines:
        return Lines(self.path, self.definition.first_line, self.definition.last_line)

    @property
    def lines_from_top(self) -> Lines:
        """With its decorators."""
        return Lines(self.path, self.definition.top_line, self.definition.last_line)


class CodeIndex:
    def __init__(
        self,
        entries: Mapping[str, Entry],
        documents: Callable[[Iterable[str]], list[Document]],
        scan: Callable[[str], Iterable[str]],
        skipped: dict[str, str] | None = None,
    ) -> None:
        """`documents` gives masked files, and `scan` the paths of those that may hold a text in any case."""
        self.entries, self.skipped, self._documents, self._scan = entries, skipped or {}, documents, scan
        self.paths = list(entries)
        self._outlines: dict[str, Outline] = {}
        self._symbols: dict[str, dict[str, list[Symbol]]] = {}
        self._imports: dict[str, dict[Import, list[str]]] = {}

    def without(self, skipped: dict[str, str]) -> "CodeIndex":
        entries = {path: entry for path, entry in self.entries.items() if path not in skipped}
        return CodeIndex(entries, self._documents, self._scan, self.skipped | skipped)

    def masking(self, known: KnownSecrets) -> "CodeIndex":
        """For secrets that were found after it was made."""
        masked = cache(lambda document: document.without(known))
        return CodeIndex(
            self.entries, lambda paths: list(map(masked, self._documents(paths))), self._scan, self.skipped
        )

    def overlaid_with(self, other: "CodeIndex") -> "CodeIndex":
        """With the other's files in place of those of the same paths."""

        def documents(paths: Iterable[str]) -> list[Document]:
            return [each for path in paths for each in other.documents([path]) or self.documents([path])]

        entries = {**self.entries, **other.entries}
        return CodeIndex(entries, documents, lambda text: [*self._scan(text), *other._scan(text)], self.skipped)

    @cached_property
    def tokens(self) -> int:
        return sum(entry.tokens for entry in self.entries.values())

    @cached_property
    def fingerprint(self) -> str:
        """Changes when any file does."""
        return digest(" ".join(f"{path} {entry.key}" for path, entry in self.entries.items()))

    @cached_property
    def postings(self) -> "Postings":
        from gemini_wrapper.index.postings import Postings  # numpy takes as long to load as a small job to run.

        return Postings(list(self.entries.values()))

    def documents(self, paths: Iterable[str]) -> list[Document]:
        return self._documents([path for path in paths if path in self.entries])

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = self.entries[path].outline() if path in self.entries else Outline()
        return self._outlines[path]

    def imports(self, path: str) -> dict[Import, list[str]]:
        """Each of the file's imports, with the files that it names. One from outside names none."""
        if path not in self._imports:
            language = "python" if path.endswith(".ipynb") else language_of(path)
            self._imports[path] = {
                each: self.modules.resolve(path, language, each) for each in self.outline(path).imports
            }
        return self._imports[path]

    def imported_by(self, path: str) -> list[str]:
        return list(dict.fromkeys(each for paths in self.imports(path).values() for each in paths if each != path))

    def definitions(self, name: str) -> list[Symbol]:
        """Of that name, in any file or class."""
        return [symbol for path in self.files_defining(name) for symbol in self.definitions_in(path, name)]

    def around(self, path: str, line: int) -> list[Symbol]:
        """The definitions that hold this line, the outermost first."""
        definitions, found = self.outline(path).definitions, []
        for number in reversed(range(bisect.bisect_right(definitions, line, key=attrgetter("top_line")))):
            if (each := definitions[number]).last_line >= line:
                found.append(Symbol(path, each))
            if not each.member:
                break
        return found[::-1]

    def starting_in(self, lines: Lines) -> list[Symbol]:
        definitions = self.outline(lines.path).definitions
        low = bisect.bisect_left(definitions, lines.first, key=attrgetter("first_line"))
        high = bisect.bisect_right(definitions, lines.last, key=attrgetter("first_line"))
        return [Symbol(lines.path, each) for each in definitions[low:high]]

    def opening_of(self, symbol: Symbol, most_lines: int) -> Lines:
        """Its first lines and, of a class, none of its methods."""
        path, first, last = symbol.lines
        last = min(last, first + most_lines - 1)
        inner = self.starting_in(Lines(path, first + 1, last)) if symbol.definition.holds_members else ()
        tops = (each.definition.top_line - 1 for each in inner if not each.definition.is_variable)
        return Lines(path, symbol.definition.top_line, next(tops, last))

    def definitions_in(self, path: str, name: str) -> list[Symbol]:
        return self.symbols_by_name(path).get(name, [])

    def symbols_by_name(self, path: str) -> dict[str, list[Symbol]]:
        """By their own name, and by that with their class's."""
        if path not in self._symbols:
            by_name = defaultdict(list)
            for each in self.outline(path).definitions:
                for key in {each.short_name, each.name}:
                    by_name[key].append(Symbol(path, each))
            self._symbols[path] = dict(by_name)
        return self._symbols[path]

    def files_defining(self, name: str) -> list[str]:
        return self._files_by_name.get(name, [])

    @property
    def names(self) -> Container[str]:
        """All that are defined."""
        return self._files_by_name

    def files_in(self, folder: str) -> list[str]:
        return self._files_by_folder.get(folder, [])

    def files_with(self, text: str) -> list[str]:
        """Those that may hold it. A scan finds parts of words, and the terms find text in a PDF or an Office file."""
        by_terms = self._files_with(Vocabulary().terms(text), every=True)
        return list(dict.fromkeys([*(path for path in self._scan(text) if path in self.entries), *by_terms]))

    def files_called(self, name: str) -> list[str]:
        """By a path, its end, or a module's dotted name."""
        name = name.replace("\\", "/").removeprefix("./").strip("/")
        if name in self.entries:
            return [name]
        parts = name.split("/") if "/" in name or name in self._files_by_stem else name.split(".")
        found = self._files_by_stem.get(parts[-1], [])
        for count in range(len(parts), min(len(parts), 2) - 1, -1):  # A trace has another machine's folders.
            ending = re.compile(rf"(^|/){re.escape('/'.join(parts[-count:]))}(\.\w+|/(__init__|index|mod)\.\w+)?$")
            if named := list(filter(ending.search, found)):
                return named
        return []

    def files_naming(self, names: Iterable[str]) -> list[str]:
        """Those that may hold any of these identifiers."""
        vocabulary = Vocabulary()
        terms = {term for name in names for word in words_of(name) for term in vocabulary[word][-1:]}
        return self._files_with(terms, every=False)

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.paths)

    def _files_with(self, terms: Collection[int], *, every: bool) -> list[str]:
        return [self.paths[number] for number in self.postings.files_with(terms, every=every)]

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        return self._files_by(lambda path: self.entries[path].names.split())

    @cached_property
    def _files_by_folder(self) -> dict[str, list[str]]:
        return self._files_by(lambda path: [posixpath.dirname(path)])

    @cached_property
    def _files_by_stem(self) -> dict[str, list[str]]:
        return self._files_by(
            lambda path: {name := posixpath.basename(path), name.rpartition(".")[0], module_name(path)}
        )

    def _files_by(self, keys: Callable[[str], Iterable[str]]) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in self.paths:
            for key in keys(path):
                files[key].append(path)
        return dict(files)
