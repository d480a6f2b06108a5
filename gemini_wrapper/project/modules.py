"""Which files an import names."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from gemini_wrapper.syntax.languages import SCRIPTS, language_of
from gemini_wrapper.syntax.modules import Import

_FOLDER_MODULES = ("__init__", "index", "mod", "init")
_FAMILIES = {**dict.fromkeys(SCRIPTS, "script"), "c": "cpp", "kotlin": "java", "scala": "java"}
_DOTTED = ("java", "kotlin", "scala", "csharp", "haskell", "lua")


class Modules:
    """Finds the files that an import names, among a known set of paths."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)
        self._by_ending: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for path in sorted(self._paths):
            stem = re.sub(r"(\.d)?\.\w+$", "", path)
            folder, name = posixpath.split(stem)
            is_go = path.endswith(".go")  # Go imports folders, never files.
            stands_for_folder = not name.endswith("_test") if is_go else name in _FOLDER_MODULES
            for module in {path, *([] if is_go else [stem]), *([folder] if stands_for_folder else [])}:
                self._by_ending[posixpath.basename(module)].append((module, path))

    def with_paths(self, paths: Iterable[str]) -> "Modules":
        return Modules([*self._paths, *paths])

    def resolve(self, source: str, language: str | None, wanted: Import) -> list[str]:
        folder, module = posixpath.dirname(source), wanted.module
        if language == "python":
            return self._python(source, wanted)
        if language in SCRIPTS:
            if module.startswith("."):  # TypeScript imports `x.js` to mean `x.ts`.
                exact = posixpath.join(folder, module)
                return self._at(exact, language) or self._at(re.sub(r"\.[cm]?jsx?$", "", exact), language)
            return self._ending(module[2:], source, language) if module.startswith(("@/", "~/")) else []
        if language == "go":
            parts = module.split("/")
            endings = ("/".join(parts[index:]) for index in range(1, len(parts)))
            return next(filter(None, (self._at(end, "go") or self._ending(end, source, "go") for end in endings)), [])
        if language == "rust":
            parts = [part for part in module.split("::") if part not in ("crate", "self", "super")]
            endings = ("/".join(parts[:count]) for count in range(len(parts), 0, -1))
            return next(filter(None, (self._ending(each, source, language) for each in endings)), [])
        if language in _DOTTED:
            path = module.replace(".", "/")
            return self._ending(path, source, language) or self._ending(posixpath.dirname(path), source, language)
        path = module.replace("\\", "/").lstrip("/")
        found = self._at(posixpath.join(folder, path), language) or self._ending(path, source, language)
        # A PHP namespace's first name and a Dart package's stand for a folder of another name.
        return found or (self._ending(path.partition("/")[2], source, language) if language in ("php", "dart") else [])

    def _python(self, source: str, wanted: Import) -> list[str]:
        name = wanted.module.lstrip(".")
        dots, path = len(wanted.module) - len(name), name.replace(".", "/")

        def find(module: str) -> list[str]:
            if dots:
                return self._at(posixpath.join(posixpath.dirname(source), *[".."] * (dots - 1), module), "python")
            return self._ending(module, source, "python")

        found = [find(posixpath.join(path, each)) or find(path) for each in wanted.names] or [find(path)]
        return sorted({each for paths in found for each in paths})

    def _at(self, module: str, language: str | None) -> list[str]:
        module = posixpath.normpath(module).removesuffix(".")
        found = [path for each, path in self._by_ending.get(posixpath.basename(module), ()) if each == module]
        return [path for path in found if path == module or is_of_family(path, language)]

    def _ending(self, ending: str, source: str, language: str | None) -> list[str]:
        """The module nearest to `source` among those whose path ends so."""
        candidates = [
            module
            for module, path in (self._by_ending.get(posixpath.basename(ending), ()) if ending else ())
            if (module == ending or module.endswith(f"/{ending}"))
            and is_of_family(path, language)
            # `import json` does not mean a `json.py` inside a package.
            and not (language == "python" and f"{module.removesuffix(ending)}__init__.py" in self._paths)
        ]
        nearest = max(candidates, key=lambda module: len(posixpath.commonpath([module, source])), default=None)
        return [] if nearest is None else self._at(nearest, language)


def module_name(path: str) -> str:
    """The word that an import of this file must hold."""
    folder, name = posixpath.split(re.sub(r"(\.d)?\.\w+$", "", path))
    return (posixpath.basename(folder) if name in _FOLDER_MODULES or path.endswith(".go") else name) or name


def is_of_family(path: str, language: str | None) -> bool:
    """Whether code in that language can use this file."""
    other = language_of(path)
    return _FAMILIES.get(other or "", other) == _FAMILIES.get(language or "", language)
