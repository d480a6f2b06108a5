"""What goes with a change: its whole files, the callers of what it changed, and what its new lines use."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from gemini_wrapper.index.code_index import CodeIndex, Lines, Symbol
from gemini_wrapper.index.excerpts import Excerpts
from gemini_wrapper.index.related import Caller, RelatedCode, add_definitions
from gemini_wrapper.index.updating import index_documents
from gemini_wrapper.project.changes import Change
from gemini_wrapper.project.modules import module_name
from gemini_wrapper.project.shards import Shard, fitting

# Of one definition, unless its signature has changed. After so many, more callers tell little.
CALLERS_OF_A_BODY = 20
POSSIBLE_CALLERS = 10
USED_TOKENS = 15_000


@dataclass(frozen=True)
class WithContext:
    shard: Shard
    callers_left: dict[str, int]
    """By the name of a changed definition, how many places that use it are not in the shard."""


class ChangeContext:
    def __init__(self, after: RelatedCode, changes: Collection[Change]) -> None:
        self._after, self._changed = after, {each.path for each in changes}
        # Unchanged files were written against the old definitions, some of which are gone.
        olds = index_documents([each.old for each in changes if each.old])
        self._before = RelatedCode(after.index.overlaid_with(olds))

    def added_to(self, shard: Shard, changes: Collection[Change], room: int) -> WithContext:
        """`shard` holds the diffs of `changes`."""
        diffs = Shard(
            tuple(replace(each, document=replace(each.document, companion_tokens=0)) for each in shard.pieces)
        )
        room -= diffs.tokens
        whole = [replace(each.new, note="whole, after the change") for each in changes if each.new and each.old]
        files = fitting(Shard.of([each for each in whole if each.tokens < room]), room)
        calling = Excerpts(
            self._after.index, room - files.tokens, diffs.pieces + files.pieces, note="uses changed code"
        )
        altered = sorted((pair for each in changes for pair in self._altered(each)), key=lambda pair: not pair[1])
        callers = {symbol: self._callers(symbol) for symbol, _ in altered}
        due = [
            each
            for symbol, is_at_risk in altered
            for each in callers[symbol][: None if is_at_risk else CALLERS_OF_A_BODY]
        ]
        calling.fill(Lines(each.path, each.line - 2, each.line + 4) for each in due)
        calling.fill(lines for each in changes for lines in self._imports_of_moved(each))
        calling.fill(lines for each in due for lines in self._after.surroundings(each.path, each.line))

        shown = diffs.pieces + files.pieces + calling.shard().pieces
        called = Excerpts(self._after.index, min(calling.room, USED_TOKENS), shown, note="used by the change")
        add_definitions(called, list(dict.fromkeys(symbol for each in changes for symbol in self._used(each))))
        left = {
            symbol.definition.name: count
            for symbol, own in callers.items()
            if (count := sum(bool(each.likelihood) and not calling.touches(each.path, each.line) for each in own))
        }
        return WithContext(Shard(shown + called.shard().pieces), left)

    def _altered(self, change: Change) -> Iterator[tuple[Symbol, bool]]:
        """Each old definition that the change touches, and whether it is gone or has another signature."""
        old, new = change.old, change.new
        if old is None:
            return
        is_moved = new is None or new.path != old.path
        now = {(each.name, each.signature) for each in new.outline.definitions} if new and not is_moved else set()
        touched = _innermost(self._after.index, change.path, change.touched_lines)
        touched |= _innermost(self._before.index, old.path, change.removed_lines)
        for stored, parsed in zip(
            self._before.index.outline(old.path).definitions, old.outline.definitions, strict=True
        ):
            is_at_risk = (parsed.name, parsed.signature) not in now
            if (is_at_risk or parsed.name in touched) and not (is_moved and parsed.member):
                yield Symbol(old.path, stored), is_at_risk

    def _callers(self, symbol: Symbol) -> list[Caller]:
        found = [each for each in self._before.callers(symbol) if each.path in self._after.index.entries]
        found = [each for each in found if each.path not in self._changed]
        # Where a file has changed too, its old lines are not its new ones.
        current = self._after.index.definitions_in(symbol.path, symbol.definition.short_name)
        same = (each for each in current if each.definition.name == symbol.definition.name)
        found += [each for one in same for each in self._after.callers(one) if each.path in self._changed]
        return [each for each in found if each.likelihood] + [e for e in found if not e.likelihood][:POSSIBLE_CALLERS]

    def _imports_of_moved(self, change: Change) -> Iterator[Lines]:
        """The lines that may still import a file by its old name."""
        if change.old and (change.new is None or change.new.path != change.old.path):
            index, name = self._before.index, module_name(change.old.path)
            importers = [path for path in index.files_naming([name]) if change.old.path in index.imported_by(path)]
            for each in self._after.index.documents(importers):
                lines = enumerate(each.text.split("\n"), 1)
                yield from [Lines(each.path, number, number) for number, line in lines if name in line][:5]

    def _used(self, change: Change) -> Iterator[Symbol]:
        for line in sorted(change.touched_lines) if change.new else ():
            yield from self._after.used_by(Lines(change.path, line, line))


def _innermost(index: CodeIndex, path: str, lines: Collection[int]) -> set[str]:
    owners = {
        n: each.name for each in index.outline(path).definitions for n in range(each.top_line, each.last_line + 1)
    }
    return {owners[line] for line in lines if line in owners}
