"""The code that decides some findings: the definitions that they quote, what those call, and their callers."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import get_args

from gemini_wrapper.domain.answers import Lookup
from gemini_wrapper.domain.findings import Citation, Finding
from gemini_wrapper.index.code_index import CodeIndex, Lines
from gemini_wrapper.index.excerpts import Excerpts
from gemini_wrapper.index.lookups import Found, look_up
from gemini_wrapper.index.related import Caller, RelatedCode, add_definitions
from gemini_wrapper.project.changes import Change
from gemini_wrapper.project.shards import Shard, fitting

OWN_LINES = 120
TOP_LINES = 25
CALLERS = 4
MAX_NEEDS = 4


def code_for(
    findings: Sequence[Finding], related: RelatedCode, changes: Mapping[str, Change], each_room: int, most: int
) -> Found:
    """What the findings quote, and what their finders asked for, come on top of the room for each."""
    index = related.index
    changed = [changes[path] for path in dict.fromkeys(each.path for each in findings) if path in changes]
    diffs = fitting(Shard.of([each.as_document(most_companion_tokens=0) for each in changed if each.old]), most // 3)
    quoted = Excerpts(index, most // 3)
    places = [_place(each, index) for finding in findings for each in (finding, *finding.related)]
    quoted.fill(places, near=[each.first_quoted_line for each in findings])
    own = [lines for each in places for lines in related.surroundings(each.path, each.first, OWN_LINES)]
    quoted.fill(own)
    shown = quoted.shard()
    needs = [_lookup(need, index) for each in findings for need in each.needs[:MAX_NEEDS]]
    asked = look_up(index, needs, min(most // 6, each_room * len(needs)), shown.pieces)
    shown = shown.joined(asked.shard)

    around = Excerpts(
        index, min(most // 6, max(each_room * len(findings) - shown.tokens, each_room // 2)), shown.pieces
    )
    used = [sorted(each, key=each.__getitem__, reverse=True) for each in map(related.used_by, own)]
    callees = list(dict.fromkeys(filter(None, itertools.chain(*itertools.zip_longest(*used)))))
    functions = dict.fromkeys(symbol for each in places for symbol in index.around(each.path, each.first)[-1:])
    callers = {each: [one for one in related.callers(each) if one.likelihood] for each in functions}
    calling = [
        each for turn in itertools.islice(itertools.zip_longest(*callers.values()), CALLERS) for each in turn if each
    ]
    add_definitions(around, callees[: 4 * len(findings)], [30])
    around.fill(lines for each in calling for lines in related.surroundings(each.path, each.line, 40))
    add_definitions(around, callees)
    around.fill(Lines(each.path, 1, TOP_LINES) for each in places)
    counts = [(f"uses of {symbol.definition.name}", _uses(own, around)) for symbol, own in callers.items()]
    return Found(Shard(diffs.pieces + shown.joined(around.shard()).pieces), asked.reports + counts)


def _uses(callers: Sequence[Caller], excerpts: Excerpts) -> str:
    """Or the verifier would spend a round on asking for callers that there are none of."""
    shown = sum(excerpts.touches(each.path, each.line) for each in callers[: 10 * CALLERS])
    return f"{len(callers):,} found in the code, {shown} of them shown." if callers else "None found in the code."


def _place(citation: Citation, index: CodeIndex) -> Lines:
    """The top of the file, if no lines of it are quoted."""
    first = citation.line or 1
    for document in index.documents([citation.path] if citation.cell or citation.page else []):
        first += sum(
            each.first_line - 1 for each in document.sections if each.number == (citation.cell or citation.page)
        )
    return Lines(citation.path, first, first + (citation.quote.count("\n") if citation.line else OWN_LINES))


def _lookup(need: str, index: CodeIndex) -> Lookup:
    """A doubt's starts with its kind. Any other is a path or a symbol, perhaps among other words."""
    kind, _, target = need.partition(" ")
    if target and kind in get_args(Lookup.model_fields["kind"].annotation):
        return Lookup.model_validate({"kind": kind, "target": target})
    words = sorted(re.findall(r"[\w$]++(?:[./-]+[\w$]++)*", need), key=len, reverse=True)
    for word in words:
        if index.files_defining(word.rpartition(".")[2]) and "/" not in word:
            return Lookup(
                kind="references" if re.search(r"(?i)\b(callers?|uses)\b", need) else "definition", target=word
            )
        if index.files_called(word):
            return Lookup(kind="file", target=word)
    return Lookup(kind="search", target=need)
