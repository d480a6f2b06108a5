"""The files that bear on a file: what it imports, what imports it, and where a name is defined."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from gemini_wrapper.project.documents import Document, outlined
from gemini_wrapper.project.graph import Modules, module_name
from gemini_wrapper.project.layout import folders_above, is_test
from gemini_wrapper.syntax.languages import is_code

MAX_PARSED = 300


class RelatedFiles(ABC):
    """Parsing a whole project is slow, so a plain search for a word picks the files to parse.

    Ask one thing at a time: questions share many files, which would otherwise be read and parsed for each.
    """

    paths: Collection[str]

    @abstractmethod
    def documents(self, paths: Iterable[str]) -> list[Document]:
        """Those that exist and may be sent."""

    @abstractmethod
    def mentioning(self, words: Collection[str]) -> list[str]: ...

    def knows_also(self, paths: Collection[str]) -> None:
        """Files that are gone, so that what still imports them is found."""
        if gone := set(paths).difference(self.paths):
            self._modules = self._modules.with_paths(gone)

    def imported_by(self, document: Document) -> list[Document]:
        return self.documents(self._modules.imported_by(document))

    def importers_of(self, paths: Collection[str]) -> list[Document]:
        """The nearest first, and tests last."""
        candidates = self._nearest(self.mentioning({module_name(path) for path in paths if is_code(path)}), paths)
        return [
            each
            for each in outlined(self.documents(candidates))
            if not set(paths).isdisjoint(self._modules.imported_by(each))
        ]

    def named(self, need: str, near: str) -> list[Document]:
        """The files that a model means by a path, a module or a symbol, perhaps among other words."""
        words = [word.strip("./") for word in re.findall(r"[\w./-]+", need)]
        endings = {f"/{form}" for word in words for form in (word, word.replace(".", "/"))}
        paths = [
            p
            for p in self.paths
            if f"/{p}".endswith(tuple(endings)) or f"/{posixpath.splitext(p)[0]}".endswith(tuple(endings))
        ]
        names = {word.rpartition(".")[2] for word in words if len(word) > 3 and "/" not in word} - {""}
        candidates = outlined(self.documents(self._nearest(self.mentioning(names), [near])))
        defining = [
            d for d in candidates if any(each.name.rpartition(".")[2] in names for each in d.outline.definitions)
        ]
        return self.documents(self._nearest(paths, [near])[:5]) + defining[:5]

    @cached_property
    def _modules(self) -> Modules:
        return Modules(self.paths)

    def _nearest(self, candidates: Iterable[str], to: Collection[str]) -> list[str]:
        folders = {folder for path in to for folder in folders_above(path)}

        def distance(path: str) -> tuple[bool, int, str]:
            return is_test(path), -max(map(len, folders.intersection(folders_above(path))), default=0), path

        return sorted((path for path in candidates if path not in to), key=distance)[:MAX_PARSED]


class AmongDocuments(RelatedFiles):
    def __init__(self, documents: Sequence[Document]) -> None:
        self.paths = self._by_path = {document.path: document for document in documents}

    def documents(self, paths: Iterable[str]) -> list[Document]:
        return [self._by_path[path] for path in paths if path in self._by_path]

    def mentioning(self, words: Collection[str]) -> list[str]:
        return [
            path for path, each in self._by_path.items() if is_code(path) and any(word in each.text for word in words)
        ]
