"""Imports between all the files of an index, and between their folders."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from gemini_wrapper.index.code_index import CodeIndex, Lines
from gemini_wrapper.project.layout import deepest_of, is_test, main_folders
from gemini_wrapper.project.selecting import MANIFEST

MAX_NODES = 20
MAX_EDGES = 60
MAX_DESCRIPTIONS = 5
_README = re.compile(r"(?i)(^|/)readme(\.\w+)?$")


@dataclass(frozen=True)
class ImportGraph:
    edges: dict[str, tuple[str, ...]]
    external: dict[str, tuple[str, ...]]
    """What each file imports from outside the gathered files."""

    def diagram(self) -> list[tuple[str, str, int]]:
        """Between files if they are few, else between the main folders: the strongest edges, with their counts."""
        linked = {path for source, targets in self.edges.items() for target in targets for path in (source, target)}
        folders = main_folders(linked, most=MAX_NODES)
        edges = self.between_folders(linked if len(linked) <= MAX_NODES else folders) or self.between_folders(linked)
        return [(source, target, count) for (source, target), count in edges.most_common(MAX_EDGES)]

    def between_folders(self, folders: Collection[str]) -> Counter[tuple[str, str]]:
        """The number of imports between folders, with each file counted in the deepest of `folders` above it."""
        pairs = (
            (deepest_of(folders, source), deepest_of(folders, target))
            for source, targets in self.edges.items()
            for target in targets
        )
        return Counter(pair for pair in pairs if pair[0] != pair[1])


def import_graph(index: CodeIndex) -> ImportGraph:
    return ImportGraph(
        {path: tuple(sorted(index.imported_by(path))) for path in index.paths},
        {
            path: tuple(sorted({each.module for each, files in index.imports(path).items() if not files}))
            for path in index.paths
        },
    )


def landmarks(index: CodeIndex) -> list[Lines]:
    """What tells most about a project as a whole: its topmost README and manifests, and the files most imported."""
    described = sorted((path for path in index.paths if _README.search(path) or MANIFEST.search(path)), key=_depth)
    imported = Counter(each for path in index.paths if not is_test(path) for each in index.imported_by(path))
    paths = [*described[:MAX_DESCRIPTIONS], *(path for path, _ in imported.most_common(MAX_NODES))]
    return list(map(Lines, paths or index.paths[:MAX_NODES]))


def _depth(path: str) -> int:
    return path.count("/")
