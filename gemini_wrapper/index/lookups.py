"""Answering what a model asks for: a definition, a name's references, a search or a file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from gemini_wrapper.domain.answers import Lookup
from gemini_wrapper.formatting import clip, counted
from gemini_wrapper.index.code_index import CodeIndex, Lines, Symbol
from gemini_wrapper.index.excerpts import Excerpts
from gemini_wrapper.index.references import Resolver
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.layout import is_prose, is_test
from gemini_wrapper.project.shards import Piece, Shard

MAX_LOOKUPS = 10
MAX_TARGET_CHARACTERS = 200
SHOWN_DEFINITIONS = 5
DEFINITION_LINES = 200
MAX_OPENED_FILES = 500
MAX_PLACES_IN_A_FILE = 200
LISTED = 60
STEP_LINES = 10
CLOSEST_CHUNKS = 30
SMALL_FUNCTION_LINES = 40
CONTEXT_LINES = 4


@dataclass(frozen=True)
class Found:
    shard: Shard
    reports: list[tuple[str, str]]
    """Each look-up, and what came of it."""


class _Place(NamedTuple):
    path: str
    line: int


def look_up(index: CodeIndex, lookups: Sequence[Lookup], room: int, shown: Sequence[Piece]) -> Found:
    """Each gets an equal share of the room that is left. Those that tend to need least go first."""
    excerpts = Excerpts(index, room, shown)
    wanted = list(dict.fromkeys((each.kind, each.target.strip(" `")[:MAX_TARGET_CHARACTERS]) for each in lookups))
    due = sorted(wanted[:MAX_LOOKUPS], key=lambda each: list(_KINDS).index(each[0]))
    reports = dict.fromkeys(wanted, f"Not made: {MAX_LOOKUPS} is the most at a time.")
    for done, (kind, target) in enumerate(due):
        with excerpts.within(excerpts.room // (len(due) - done)):
            reports[kind, target] = _KINDS[kind](excerpts, target) if target else "The target is empty."
    return Found(
        excerpts.shard(), [(f"{kind} {' '.join(target.split())}", said) for (kind, target), said in reports.items()]
    )


def symbols_called(index: CodeIndex, target: str) -> list[Symbol]:
    """By a name, perhaps after its class, module or path. Those that fit best, with tests last."""
    *qualifiers, name = re.findall(r"[\w$]+", target.partition("(")[0]) or [""]
    owners = (each for owner in qualifiers[-1:] for each in index.definitions(owner) if each.definition.holds_members)
    resolver = Resolver(index)
    symbols = list(dict.fromkeys(each for owner in owners for each in resolver.members(owner, name)))
    symbols = symbols or index.definitions(name)
    fit = {
        each: len(set(qualifiers) & {*re.findall(r"[\w$]+", f"{each.path} {each.definition.name}")}) for each in symbols
    }
    best = max(fit.values(), default=0)
    return sorted((each for each in symbols if fit[each] == best), key=lambda each: _order(each.path))


def _definition(excerpts: Excerpts, target: str) -> str:
    symbols = symbols_called(excerpts.index, target)
    if not symbols:
        return f"No definition has that name, so it was searched for. {_search(excerpts, target.rpartition('.')[2])}"
    said = []
    for number, symbol in enumerate(symbols[:LISTED]):
        if number < SHOWN_DEFINITIONS:
            _add_from_start(
                excerpts,
                symbol.lines_from_top,
                DEFINITION_LINES if symbols[1:] or symbol.definition.holds_members else None,
            )
        state = "" if excerpts.has(symbol.lines) else f" (not shown whole{_members(excerpts, symbol) * (number < 2)})"
        said.append(f"{symbol.definition.name} in {symbol.path}{state}")
    return f"{counted(len(symbols), 'definition')}: {'; '.join(said)}."


def _members(excerpts: Excerpts, owner: Symbol) -> str:
    prefix = f"{owner.definition.name}."
    names = [each.short_name for each in excerpts.index.outline(owner.path).definitions if each.name.startswith(prefix)]
    return f"; it has {clip(', '.join(names), 1_500)}" if names else ""


def _references(excerpts: Excerpts, target: str) -> str:
    """Every place that has the name, since strings and templates use names too. Sure uses are shown first."""
    index, resolver = excerpts.index, Resolver(excerpts.index)
    name = (re.findall(r"[\w$]+", target.partition("(")[0]) or [target])[-1]
    symbols = symbols_called(index, target)[:SHOWN_DEFINITIONS]
    documents, unopened = _opened(index, index.files_naming([name]))
    places = _places(documents, re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])"))
    sure = {
        _Place(document.path, line)
        for document in documents[:LISTED]
        for symbol in symbols
        for line, likelihood in resolver.lines_using(document, symbol)
        if likelihood
    }
    places = sorted({*places, *sure}, key=lambda each: (_order(each.path), each not in sure, each))
    return _shown(excerpts, places, name, unopened) if places else f"No file has the name {name}."


def _search(excerpts: Excerpts, target: str) -> str:
    index = excerpts.index
    documents, unopened = _opened(index, index.files_with(target))
    if places := _places(documents, re.compile(re.escape(target), re.IGNORECASE)):
        return _shown(excerpts, places, target, unopened)
    said = f"None of the {MAX_OPENED_FILES} likeliest files has that text." if unopened else "No file has that text."
    if " " not in target:
        return said
    from gemini_wrapper.index.ranking import Ranking

    closest = list(islice(Ranking(index, target).chunks(), CLOSEST_CHUNKS))
    excerpts.fill(closest, near=target.split())
    return f"{said} What comes closest to its words is shown." if closest else said


def _file(excerpts: Excerpts, target: str) -> str:
    index = excerpts.index
    paths = index.files_called(target)
    if len(paths) != 1:
        paths = paths or [
            path for path in index.paths if f"/{path}".startswith(f"/{target.strip('./')}/".replace("//", "/"))
        ]
        return f"{counted(len(paths), 'file')}: {_listed(paths)}." if paths else "It is not among the files."
    (path,) = paths
    if excerpts.add(Lines(path)):
        return f"{path} is shown whole."
    first = _add_from_start(excerpts, Lines(path, 1, index.entries[path].chunk_ends()[-1]))
    names = [each.name for each in index.outline(path).definitions if not each.is_variable and each.last_line >= first]
    rest = f" The rest defines {clip(', '.join(names), 2_000)}." if names else ""
    return f"{path} is too long to show whole. Ask for it again to see the next part.{rest}"


def _add_from_start(excerpts: Excerpts, lines: Lines, most_lines: int | None = None) -> int:
    """As much as fits. Gives the first line that is left."""
    path, first, last = lines
    last = min(last, first + (most_lines or last))
    while first <= last and excerpts.add(Lines(path, first, min(last, first + STEP_LINES - 1))):
        first += STEP_LINES
    return first


def _opened(index: CodeIndex, paths: Sequence[str]) -> tuple[list[Document], int]:
    """Also how many there was no time for."""
    return index.documents(sorted(paths, key=_order)[:MAX_OPENED_FILES]), max(0, len(paths) - MAX_OPENED_FILES)


def _places(documents: Sequence[Document], pattern: re.Pattern[str]) -> list[_Place]:
    places = []
    for document in documents:
        line, position = 1, 0
        for match in pattern.finditer(document.text):
            line, position = line + document.text.count("\n", position, match.start()), match.start()
            places.append(_Place(document.path, line))
    return list(dict.fromkeys(places))


def _shown(excerpts: Excerpts, places: Sequence[_Place], text: str, unopened: int) -> str:
    """Each place with a few lines, as far as they fit; then with the small function around it."""
    seen: Counter[str] = Counter()
    turns = {}
    for place in places:  # Every file's first place comes before any file's fourth.
        turns[place] = (_order(place.path), seen[place.path] // 3)
        seen[place.path] += 1
    ordered = sorted((each for each in places if turns[each][1] * 3 < MAX_PLACES_IN_A_FILE), key=turns.__getitem__)
    excerpts.fill((Lines(path, line, line) for path, line in ordered), near=[text])
    shown = [each for each in ordered[:1_000] if excerpts.touches(each.path, each.line)]
    excerpts.fill(Lines(path, line - CONTEXT_LINES, line + CONTEXT_LINES) for path, line in shown)
    around = (each.lines for place in shown for each in excerpts.index.around(*place)[-1:] if not is_test(place.path))
    excerpts.fill(each for each in around if each.last - each.first < SMALL_FUNCTION_LINES)
    extent = "All are shown." if len(shown) == len(places) else f"{len(shown):,} of them are shown."
    extent += f" {unopened:,} more files that may have it were not opened." if unopened else ""
    files = _listed([f"{path} ({count})" for path, count in seen.items()])
    return f"{counted(len(places), 'line')} in {counted(len(seen), 'file')}: {files}. {extent}"


def _listed(items: Sequence[str]) -> str:
    return ", ".join(items[:LISTED]) + (f", and {len(items) - LISTED:,} more" if items[LISTED:] else "")


def _order(path: str) -> tuple[bool, bool]:
    return is_prose(path), is_test(path)


_KINDS = {"definition": _definition, "references": _references, "search": _search, "file": _file}
