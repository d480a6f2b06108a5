"""Which definition a name means: by import, package and class where the language says so, else by a rare name."""

import posixpath
from collections import ChainMap
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from gemini_wrapper.index.code_index import CodeIndex, Symbol
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.layout import is_test
from gemini_wrapper.project.modules import is_of_family, module_name
from gemini_wrapper.syntax.languages import SCRIPTS, is_code, language_of
from gemini_wrapper.syntax.modules import Import
from gemini_wrapper.syntax.uses import UNKNOWN, Use, code_only, declared_types, uses_in

P = ParamSpec("P")
T = TypeVar("T")

MAX_NAMESAKES = 3
MAX_FORWARDINGS = 4
MAX_BASES = 12

_OWN_OBJECT = ("self", "this", "cls", "super", "Self", "base", "$this", "parent", "static")
# In these, a file can use only what it imports by name.
_EXPLICIT = ("python", *SCRIPTS)


class Likelihood(IntEnum):
    POSSIBLE = 0
    """A method of that name is called on an object of unknown class."""
    LIKELY = 1
    CERTAIN = 2


class Meaning(NamedTuple):
    symbols: tuple[Symbol, ...] = ()
    is_certain: bool = True
    """False if only the name speaks for them."""


class _Binding(NamedTuple):
    """What an import makes of a name. It has neither if that comes from outside."""

    symbols: tuple[Symbol, ...] = ()
    modules: tuple[str, ...] = ()


def _remembered(method: Callable[Concatenate["Resolver", P], T]) -> Callable[Concatenate["Resolver", P], T]:
    """Unlike `functools.cache`, it lets a resolver and its index go as soon as the job is done with them."""

    def remembering(self: "Resolver", /, *arguments: P.args, **options: P.kwargs) -> T:
        if (key := (method, *arguments)) not in self._memory:
            self._memory[key] = method(self, *arguments, **options)
        return cast(T, self._memory[key])

    return remembering


class Resolver:
    def __init__(self, index: CodeIndex) -> None:
        self._index = index
        self._memory: dict[tuple[object, ...], Any] = {}

    def used_in(self, document: Document, first: int, last: int) -> Iterator[tuple[Use, Meaning]]:
        """The uses in these lines that mean a definition of the index."""
        path, defined = document.path, self._index.names
        if path.endswith(".ipynb") or is_code(path):
            imported = self._imported(path)
            for use in uses_in("\n".join(_code_lines(document)[first - 1 : last])):
                may_mean = use.name in defined or use.name in imported or use.qualifier in imported
                if may_mean and (meaning := self.meaning(document, use)).symbols:
                    yield use, meaning

    def names_for(self, symbol: Symbol, path: str) -> set[str]:
        """Its own, and any other under which that file imports it."""
        aliases = (local for local in self._imported(path) if symbol in self._bound(path, local))
        return {symbol.definition.short_name, *aliases}

    def lines_using(
        self, document: Document, symbol: Symbol, aliases: Iterable[str] = ()
    ) -> Iterator[tuple[int, Likelihood]]:
        path = document.path
        names = {*self.names_for(symbol, path), *aliases}
        own = {each.first_line for each in self._index.outline(path).definitions if each.short_name in names}
        for number, line in enumerate(_code_lines(document), 1):
            uses = uses_in(line) if any(name in line for name in names) else ()
            for use in (each for each in uses if each.name in names and (each.qualifier or number not in own)):
                meaning = self.meaning(document, use)
                if symbol in meaning.symbols or (is_method(symbol) and use.is_call and not meaning.is_certain):
                    yield number, Likelihood(meaning.is_certain + (symbol in meaning.symbols))
                    break

    def overridden(self, symbol: Symbol) -> list[Symbol]:
        owner = _owner(symbol)
        classes = [each for each in self._index.definitions_in(symbol.path, owner.rpartition(".")[2]) if owner]
        return [found for each in classes for found in self._members(self.bases(each), symbol.definition.short_name)]

    def members(self, owner: Symbol, name: str) -> list[Symbol]:
        """Its own, or else inherited."""
        return self._members(self._lineage(owner), name)

    def meaning(self, document: Document, use: Use) -> Meaning:
        path = document.path
        if not use.qualifier:
            return self._bare(path, use)
        if not self._index.files_defining(use.name) and not self._binding(path, use.qualifier):
            return Meaning()
        if use.qualifier in _OWN_OBJECT and not self._binding(path, use.qualifier):
            if found := self._inherited(path, use.name):
                return Meaning(found)
        elif (binding := self._binding(path, use.qualifier)) and not binding.symbols:
            return Meaning(tuple(found for each in binding.modules for found in self._exported(each, use.name, True)))
        elif use.qualifier != UNKNOWN:
            owners = self._bare(path, Use("", use.qualifier, False)).symbols
            if found := tuple(each for owner in owners for each in self.members(owner, use.name)):
                return Meaning(found)
            types = _types(document).get(use.qualifier, ())
            owners = tuple(each for one in types for each in self._class_named(path, one))
            if found := tuple(dict.fromkeys(each for owner in owners for each in self.members(owner, use.name))):
                return Meaning(found, len(types) == 1)
        return self._by_name(path, use)

    def _bare(self, path: str, use: Use) -> Meaning:
        if self._binding(path, use.name):
            return Meaning(self._bound(path, use.name))
        if not self._index.files_defining(use.name):
            return Meaning()
        language = language_of(path) or "python"
        if found := self._exported(path, use.name, False):
            return Meaning(found)
        if language in _EXPLICIT:
            return Meaning()
        if language != "go" and (found := self._inherited(path, use.name)):
            return Meaning(found)
        return self._by_name(path, use)

    def _by_name(self, path: str, use: Use) -> Meaning:
        """Those in files that this one can see, or else the few that there are."""
        language = language_of(path) or "python"
        by_file, anywhere = self._namesakes(use.name, bool(use.qualifier), language, is_test(path))
        if not by_file:
            return Meaning()
        near = [each for file in sorted(self._visible(path) & by_file.keys()) for each in by_file[file]]
        if near and not use.qualifier:
            return Meaning(tuple(near[:MAX_NAMESAKES]), len(near) <= MAX_NAMESAKES)
        may_guess = use.is_call or (not use.qualifier and use.name[0].isupper())
        if not may_guess or (not use.qualifier and language in ("go", "java")):
            return Meaning(tuple(near) if len(near) == 1 else (), is_certain=False)
        hint = use.qualifier.replace("_", "").lower()  # A variable is often named after its class.
        named = [each for each in anywhere if _owner(each).lower() == hint != ""]
        hinted = [each for each in anywhere if _owner(each).lower().endswith(hint)] if len(hint) > 3 else []
        choices = (named, [each for each in hinted if each in near], near, hinted, anywhere)
        return Meaning(next((tuple(each) for each in choices if _are_few(each)), ()), is_certain=False)

    @_remembered
    def _namesakes(
        self, name: str, is_qualified: bool, language: str, with_tests: bool
    ) -> tuple[dict[str, list[Symbol]], list[Symbol]]:
        """By file, and in one list."""
        files = [each for each in self._index.files_defining(name) if is_of_family(each, language)]
        by_file = {file: found for file in files if (found := self._defined([file], name, is_qualified))}
        return by_file, [each for file, found in by_file.items() if with_tests or not is_test(file) for each in found]

    def _defined(self, files: Iterable[str], name: str, is_qualified: bool) -> list[Symbol]:
        """After a dot stands a member, except in languages whose namespaces are written the same way."""
        found = [symbol for file in files for symbol in self._index.definitions_in(file, name)]
        members = [each for each in found if is_method(each)]
        if is_qualified:
            return members or [each for each in found if language_of(each.path) not in (*_EXPLICIT, "go")]
        return [each for each in found if not is_method(each)]

    @_remembered
    def _visible(self, path: str) -> set[str]:
        symbols = [symbol for local in self._imported(path) for symbol in self._bound(path, local)]
        package = () if language_of(path) in _EXPLICIT else self._package(path)
        bases = (each.path for one in symbols for each in self._lineage(one))
        return {path, *package, *self._index.imported_by(path), *bases}

    def _package(self, path: str) -> list[str]:
        """Java keeps a package's tests in a tree of their own."""
        folder = posixpath.dirname(path)
        return [
            file for each in {folder, folder.replace("src/test/", "src/main/")} for file in self._index.files_in(each)
        ]

    @_remembered
    def _imported(self, path: str) -> dict[str, tuple[Import, str]]:
        """By each name that an import gives the file: that import, and the name in its module."""
        imports = reversed(self._index.outline(path).imports)
        return {local: (each, original) for each in imports for local, original in each.bound}

    def _bound(self, path: str, name: str) -> tuple[Symbol, ...]:
        """A module that is called or extended stands for what it exports by default."""
        binding = self._binding(path, name) or _Binding()
        is_script = language_of(path) in SCRIPTS
        return binding.symbols or tuple(s for each in binding.modules if is_script for s in self._default(each))

    def _binding(self, path: str, name: str, hops: int = MAX_FORWARDINGS) -> _Binding | None:
        return self._follow_import(path, name, hops) if name in self._imported(path) else None

    @_remembered
    def _follow_import(self, path: str, name: str, hops: int) -> _Binding:
        statement, original = self._imported(path)[name]
        files = self._index.imports(path)[statement]
        if path.endswith((".py", ".pyi")) and len(files) > 1:
            files = self._index.modules.resolve(path, "python", Import(statement.module, (original,)))
        found = tuple(each for file in files if original for each in self._exported(file, original, True, hops - 1))
        return _Binding(found, () if found else tuple(f for f in files if not original or module_name(f) == original))

    def _exported(self, path: str, name: str, is_outside: bool, hops: int = MAX_FORWARDINGS) -> tuple[Symbol, ...]:
        """What the name means at the top of that file, which may only pass it on from another."""
        if name == "default":
            return self._default(path)
        if hops > 0 and is_outside and (binding := self._binding(path, name, hops)) and binding.symbols:
            return binding.symbols
        own = self._index.definitions_in(path, name)
        found = [each for each in own if not is_method(each)] or (own if is_outside and path.endswith(".java") else [])
        if found or hops <= 0:
            return tuple(found)
        return self._passed_on(path, name, hops) if self._imported_whole(path) else ()

    @_remembered
    def _passed_on(self, path: str, name: str, hops: int) -> tuple[Symbol, ...]:
        return next(
            filter(None, (self._exported(file, name, True, hops - 1) for file in self._imported_whole(path))), ()
        )

    @_remembered
    def _imported_whole(self, path: str) -> list[str]:
        return [file for each, files in self._index.imports(path).items() if not each.bound for file in files]

    def _default(self, path: str) -> tuple[Symbol, ...]:
        outline = self._index.outline(path)
        found = (each for each in outline.definitions if each.public and not each.member)
        return tuple(Symbol(path, each) for each in found if each.name == "default" or each.name not in outline.exports)

    def _inherited(self, path: str, name: str) -> tuple[Symbol, ...]:
        """A member of any class in the file, or of their bases."""
        if name not in self._member_names(path):
            return ()
        return tuple(dict.fromkeys(each for one in self._classes(path) for each in self.members(one, name)))

    @_remembered
    def _member_names(self, path: str) -> Container[str]:
        files = {each.path for one in self._classes(path) for each in self._lineage(one)}
        return ChainMap(*map(self._index.symbols_by_name, files))

    @_remembered
    def _classes(self, path: str) -> list[Symbol]:
        return [Symbol(path, each) for each in self._index.outline(path).definitions if each.holds_members]

    def _members(self, classes: Iterable[Symbol], name: str) -> list[Symbol]:
        """Of the first class that has any of that name."""
        found = (self._index.definitions_in(path, f"{definition.name}.{name}") for path, definition in classes)
        return next(filter(None, found), [])

    @_remembered
    def _lineage(self, symbol: Symbol) -> list[Symbol]:
        return [symbol, *self.bases(symbol)]

    @_remembered
    def bases(self, symbol: Symbol) -> list[Symbol]:
        """The nearest first."""
        lineage = [symbol]
        for path, definition in lineage:
            for use in uses_in(definition.signature) if len(lineage) <= MAX_BASES else ():
                lineage += [s for s in self._class_named(path, use) if s.definition.holds_members and s not in lineage]
        return lineage[1:]

    @_remembered
    def _class_named(self, path: str, use: Use) -> Sequence[Symbol]:
        """Without asking what the file's own classes inherit, which would go round in a circle."""
        if use.qualifier:
            modules = (self._binding(path, use.qualifier) or _Binding()).modules
            return [found for each in modules for found in self._exported(each, use.name, True)]
        if self._binding(path, use.name):
            return self._bound(path, use.name)
        if (found := self._exported(path, use.name, False)) or language_of(path) in _EXPLICIT:
            return found
        files = self._index.files_defining(use.name)
        near = sorted(set(files).intersection(self._package(path)))
        return self._defined(near or (files if len(files) == 1 else ()), use.name, False)


def is_method(symbol: Symbol) -> bool:
    """Or any other member. Go's stand at the top of the file."""
    return symbol.definition.member or symbol.definition.kind == "method_declaration"


@lru_cache(maxsize=16)
def _code_lines(document: Document) -> list[str]:
    return code_only(document.code, document.language).split("\n")


@lru_cache(maxsize=16)
def _types(document: Document) -> dict[str, list[Use]]:
    return declared_types("\n".join(_code_lines(document)))


def _are_few(symbols: Sequence[Symbol]) -> bool:
    """Overloads count as one."""
    return 0 < len({(each.path, each.definition.name) for each in symbols}) <= MAX_NAMESAKES


def _owner(symbol: Symbol) -> str:
    return symbol.definition.name.rpartition(".")[0]
