"""The code that bears on a piece of code: what it uses, and what uses it."""

from collections.abc import Iterable, Iterator, Sequence
from os.path import commonprefix
from typing import NamedTuple

from gemini_wrapper.index.code_index import CodeIndex, Lines, Symbol
from gemini_wrapper.index.excerpts import Excerpts
from gemini_wrapper.index.references import Likelihood, Resolver, is_method
from gemini_wrapper.project.layout import is_test
from gemini_wrapper.project.modules import is_of_family, module_name
from gemini_wrapper.syntax.languages import language_of

# Every definition is shown briefly before any is shown at length.
DEFINITION_LINES = (12, 30, 70)
WHOLE_FUNCTION_LINES = 60
MAX_OPENED_FILES = 600
_CONSTRUCTORS = ("__init__", "__new__", "constructor", "initialize", "__construct")


class Caller(NamedTuple):
    path: str
    line: int
    likelihood: Likelihood


class RelatedCode:
    def __init__(self, index: CodeIndex) -> None:
        self.index, self.resolver = index, Resolver(index)

    def used_by(self, lines: Lines) -> dict[Symbol, float]:
        """What these lines call, override or read, each with how much that matters."""
        path, first, last = lines
        used: dict[Symbol, float] = {}
        for document in self.index.documents([path]):
            for use, meaning in self.resolver.used_in(document, first, last):
                weight = (1 if use.is_call else 0.5) * (1 if meaning.is_certain else 0.6)
                for symbol in meaning.symbols:
                    for each in (symbol, *(self._constructors(symbol) if use.is_call else ())):
                        used[each] = max(used.get(each, 0), weight)
        methods = (each for each in self.index.starting_in(lines) if not each.definition.is_variable)
        return {base: weight for each in methods for base, weight in self._inherited(each)} | used

    def callers(self, symbol: Symbol) -> list[Caller]:
        """Also what reads or overrides it. The surest and nearest come first, and tests last."""
        index, name = self.index, symbol.definition.short_name
        is_constructor = name in _CONSTRUCTORS or symbol.definition.kind == "constructor_declaration"
        called = index.around(symbol.path, symbol.definition.first_line)[-2:][0] if is_constructor else symbol

        def distance(path: str) -> tuple[bool, int, str]:
            return is_test(path), -len(commonprefix([path, symbol.path])), path  # noqa: RUF071

        names, language = {called.definition.short_name}, language_of(symbol.path)
        # An importer gives a default export a name of its own, and may pass any export on under another.
        stem = [module_name(symbol.path)] * ("default" in index.outline(symbol.path).exports)
        importers = sorted(index.files_naming([*names, *stem]), key=distance)[:MAX_OPENED_FILES]
        aliases = names.union(*(self.resolver.names_for(called, path) for path in importers if not is_method(called)))
        paths = dict.fromkeys(importers + sorted(index.files_naming(aliases - names), key=distance))
        documents = index.documents([each for each in paths if is_of_family(each, language)][:MAX_OPENED_FILES])
        uses = ((each.path, use) for each in documents for use in self.resolver.lines_using(each, called, aliases))
        found = [Caller(path, *use) for path, use in uses]
        overriding = (each for each in index.definitions(name) if symbol in self.resolver.overridden(each))
        found += [Caller(each.path, each.definition.first_line, Likelihood.LIKELY) for each in overriding]
        return sorted(found, key=lambda each: (not each.likelihood, is_test(each.path), -each.likelihood))

    def surroundings(self, path: str, line: int, most_lines: int = WHOLE_FUNCTION_LINES) -> list[Lines]:
        """The function that holds the line or, if that is long, its top and the lines nearby."""
        nearby = Lines(path, line - most_lines // 5, line + most_lines // 5)
        for each in self.index.around(path, line)[-1:]:
            _, first, last = each.lines
            if last - first < most_lines and not each.definition.is_variable:
                return [each.lines_from_top]
            return [nearby, each.lines_from_top._replace(last=first + 2)]
        return [nearby]

    def _inherited(self, method: Symbol) -> Iterator[tuple[Symbol, float]]:
        """What it overrides or, for a constructor, those of its bases, which it calls."""
        if method.definition.kind != "constructor_declaration":
            yield from ((each, 0.4) for each in self.resolver.overridden(method))
            return
        owner = self.index.around(method.path, method.definition.first_line)[-2:][0]
        yield from ((each, 0.6) for base in self.resolver.bases(owner)[:1] for each in self._constructors(base))

    def _constructors(self, symbol: Symbol) -> Iterator[Symbol]:
        if symbol.definition.holds_members:
            for name in (*_CONSTRUCTORS, symbol.definition.short_name):
                yield from self.resolver.members(symbol, name)


def add_definitions(excerpts: Excerpts, symbols: Sequence[Symbol], lengths: Iterable[int] = DEFINITION_LINES) -> None:
    """The most wanted first. A class is shown up to its first method."""
    for most_lines in lengths:
        excerpts.fill(excerpts.index.opening_of(each, most_lines) for each in symbols)
