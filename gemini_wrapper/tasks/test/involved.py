"""The code that a diagnosis needs: the failing tests, the code under test, and the uncommitted change."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from gemini_wrapper.domain.results import Gap
from gemini_wrapper.errors import InputError
from gemini_wrapper.index.code_index import CodeIndex, Lines
from gemini_wrapper.index.excerpts import Excerpts
from gemini_wrapper.index.related import RelatedCode, add_definitions
from gemini_wrapper.project.change_set import changes_between
from gemini_wrapper.project.changes import Change
from gemini_wrapper.project.commits import revisions_meant
from gemini_wrapper.project.layout import is_test
from gemini_wrapper.project.revisions import Revision
from gemini_wrapper.project.shards import Shard, fitting
from gemini_wrapper.project.tree import Tree
from gemini_wrapper.test_runners.reports import Case

HOPS = 3
MAX_FOLLOWED = 150
SMALL_FILE_TOKENS = 2_500
_PLACE = re.compile(r"""((?:[\w@.-]++[/\\])*+[\w@-]++(?:\.[\w-]++)+)(?:(?::|", line )(\d+))?""")


def involved(tree: Tree, index: CodeIndex, failures: Sequence[Case], gaps: Sequence[Gap], room: int) -> Shard:
    related = RelatedCode(index)
    changed = _uncommitted(tree) if failures else []
    diffs = (each.as_document(most_companion_tokens=0) for each in changed)
    changes = fitting(Shard.of([each for each in diffs if each.tokens < room // 5]), room // 5)
    shown = [each for each in changed if each.path in changes.documents]
    excerpts = Excerpts(index, room - changes.tokens)
    frames = list(dict.fromkeys(place for case in failures for place in _places(case, index)))
    reached = [lines for path, line, _ in frames for lines in related.surroundings(path, line, 200)]
    excerpts.fill(reached)
    # A cause is quoted from the code as it stands, so that comes with its diff.
    excerpts.fill(
        lines
        for each in shown
        for line in sorted(each.touched_lines)
        for lines in related.surroundings(each.path, line)
    )
    paths = [each.path for each in reached]
    for _ in range(HOPS):  # A failed assertion's trace ends in the test, and names none of the code under test.
        used = [each for lines in reached for each in related.used_by(lines) if not excerpts.has(each.lines)]
        symbols = sorted(dict.fromkeys(used), key=lambda each: is_test(each.path))[:MAX_FOLLOWED]
        add_definitions(excerpts, symbols, [150])
        reached = [index.opening_of(each, 150) for each in symbols]
        paths += [each.path for each in symbols]
    paths += [each for path, _, _ in frames for each in index.imported_by(path)]
    excerpts.fill(lines for gap in gaps for lines in related.surroundings(gap.path, gap.line, 200))
    paths += [gap.path for gap in gaps if gap.path in index.entries]
    excerpts.fill(Lines(path) for path in dict.fromkeys(paths) if index.entries[path].tokens <= SMALL_FILE_TOKENS)
    return Shard(changes.pieces + excerpts.shard().pieces)


def _places(case: Case, index: CodeIndex) -> Iterator[Lines]:
    """A runner that starts in a subfolder gives paths from there."""
    for word, line in _PLACE.findall(f"{case.name} {case.trace}"):
        for path in index.files_called(word)[:1] if line or "/" in word or word in index.entries else ():
            named = index.definitions_in(path, re.split(r"::|\.", case.name.partition("[")[0])[-1])
            yield from (each.lines for each in named)
            yield Lines(path, int(line or 1))


def _uncommitted(tree: Tree) -> list[Change]:
    """Of files that existed before. There are none outside a git repository."""
    with contextlib.suppress(InputError):
        start, _ = revisions_meant(tree.base, "uncommitted", None, None)
        changed = changes_between(Revision(tree.roots, start), Revision(tree.roots, None, tree.reader.known))
        return [each for each in changed.changes.values() if each.old]
    return []
