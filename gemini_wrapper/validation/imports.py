"""Checks that what code imports from the project exists, in the project as it would be with the drafts applied."""

import glob
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping

from gemini_wrapper.project.documents import DRAFT, Document
from gemini_wrapper.project.selecting import MANIFEST
from gemini_wrapper.project.tree import Tree
from gemini_wrapper.syntax.languages import SCRIPTS
from gemini_wrapper.syntax.modules import Import
from gemini_wrapper.validation.problems import Problem

_NODE_MODULES = re.compile(
    r"node:.*|assert|buffer|child_process|cluster|crypto|dgram|dns|events|fs|https?2?|module|net|os|path|perf_hooks|process"
    r"|querystring|readline|stream|timers|tls|tty|url|util|v8|vm|worker_threads|zlib"
)


class ImportChecker:
    def __init__(self, tree: Tree, drafts: Mapping[str, Document | None]) -> None:
        """A draft of None is a file that will exist, but whose text is not known."""
        self._tree, self._drafts = tree, drafts
        self._modules = tree.modules.with_paths(drafts) if drafts else tree.modules

    def problems(self, document: Document, original: Document | None = None) -> Iterator[Problem]:
        """Imports that the original had are left alone: they may name files that a build makes."""
        known = set(original.outline.imports) if original else set()
        for wanted in document.outline.imports:
            if wanted not in known or set(self.files(document, wanted)) & self._drafts.keys():
                yield from (Problem("completeness", message) for message in self._faults(document, wanted))

    def files(self, document: Document, wanted: Import) -> list[str]:
        return self._modules.resolve(document.path, document.language, wanted)

    def new_packages(self, document: Document, original: Document | None) -> set[str]:
        """Those that it imports and that neither the language, the project nor any manifest accounts for."""
        known = {each.module for each in original.outline.imports} if original else set()
        outside = [
            each for each in document.outline.imports if each.module not in known and not self._is_own(document, each)
        ]
        packages = {name for each in outside if (name := _package(each.module, document.language))}
        manifests = [
            self._document(path) for path in [*self._tree.paths, *self._drafts] if packages and MANIFEST.search(path)
        ]
        declared = " ".join(each.text for each in manifests if each and each.note != DRAFT).lower().replace("-", "_")
        return {name for name in packages if not re.search(rf"{re.escape(name.lower().replace('-', '_'))}\b", declared)}

    def _faults(self, document: Document, wanted: Import) -> Iterator[str]:
        if not self._is_own(document, wanted):
            return
        if not self.files(document, wanted):
            if not self._is_on_disk(document, wanted):
                yield f"The import of {wanted.module} names no file of the project."
            return
        whole = self.files(document, Import(wanted.module))
        if document.language in SCRIPTS:  # Types may stand in a `.d.ts` beside it.
            whole += self.files(document, Import(re.sub(r"\.[cm]?js$", "", wanted.module)))
        providers = list(map(self._document, whole))
        provider = next(filter(None, providers), None)
        for name in wanted.names:
            is_submodule = document.language == "python" and self.files(
                document, Import(wanted.module, (name,))
            ) not in (whole, [])
            if not is_submodule and not any(each is None or provides(each, name) for each in providers):
                offered = f" It has: {', '.join(provider.outline.exports[:40]) or 'nothing'}." if provider else ""
                yield f"{whole[0] if whole else wanted.module} has no {name} to import.{offered}"

    def _is_own(self, document: Document, wanted: Import) -> bool:
        """A Python name is the project's only under an import root: `tests/celery` does not hide the real one."""
        if document.language != "python" or wanted.module.startswith("."):
            is_relative = wanted.module.startswith(".") and document.language in ("python", *SCRIPTS)
            return is_relative or bool(self.files(document, wanted))
        top = wanted.module.partition(".")[0]
        found = self.files(document, Import(top)) + self.files(document, wanted)
        roots = {posixpath.dirname(re.split(rf"(?<![^/]){re.escape(top)}[/.]", path)[0]) for path in found}
        return top not in sys.stdlib_module_names and any(map(self._is_import_root, roots))

    def _is_import_root(self, folder: str) -> bool:
        return posixpath.basename(folder) in ("", "src", "lib") or f"{folder}/pyproject.toml" in self._tree.sendable

    def _is_on_disk(self, document: Document, wanted: Import) -> bool:
        """A package without `__init__.py`, a compiled extension, or a generated file that git ignores."""
        folder = self._tree.base / posixpath.dirname(document.path)
        module = wanted.module.partition("?")[0]
        places = [folder / module]
        if document.language == "python":
            name = module.lstrip(".")
            starts = (
                [folder.joinpath(*[".."] * (len(module) - len(name) - 1))]
                if name != module
                else [self._tree.base, self._tree.base / "src"]
            )
            places = [start / name.replace(".", "/") for start in starts]
        stems = [place.parent / glob.escape(place.name.removesuffix(".js")) for place in places]
        return any(place.exists() for place in places) or any(any(stem.parent.glob(f"{stem.name}.*")) for stem in stems)

    def _document(self, path: str) -> Document | None:
        return self._drafts[path] if path in self._drafts else self._tree.document(path)


def provides(document: Document, name: str) -> bool:
    """Whether another file can import `name`, or the file is too dynamic to tell."""
    outline, text = document.outline, document.text
    if name in outline.exports and document.language != "python":
        return True
    if document.language in SCRIPTS:
        is_commonjs = re.search(r"\bexports\b|^export\s*=", text, re.MULTILINE)
        return "*" in outline.exports or bool(is_commonjs)
    if document.language != "python":
        return True
    word = re.escape(name)
    is_dynamic = re.search(r"import \*|^def __getattr__|globals\(\)", text, re.MULTILINE)
    is_bound = re.search(rf"\bas {word}\b|^(?:import |[\w, ()]*, ?)?{word}\b[\w, ()]*(?:=|$)", text, re.MULTILINE)
    is_imported = any(name in each.names for each in outline.imports)
    return bool(is_dynamic or is_bound or is_imported or any(each.name == name for each in outline.definitions))


def _package(module: str, language: str | None) -> str | None:
    if language == "python":
        top = module.partition(".")[0]
        return None if top in sys.stdlib_module_names else top
    if language in SCRIPTS:
        name = "/".join(module.split("/")[: 2 if module.startswith("@") else 1])
        return None if _NODE_MODULES.fullmatch(name) or module.startswith(("@/", "~", "#", "/")) else name
    if language == "go":
        return "/".join(module.split("/")[:3]) if "." in module.partition("/")[0] else None
    top = module.partition("::")[0]
    return top if language == "rust" and top not in ("std", "core", "alloc", "crate", "self", "super") else None
