"""What goes to a model first: the best-ranked code, and the names and outlines of the next best."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gemini_wrapper.index.code_index import CodeIndex, Lines
from gemini_wrapper.index.excerpts import Excerpts
from gemini_wrapper.index.graph import landmarks
from gemini_wrapper.project.documents import estimate_tokens
from gemini_wrapper.project.shards import Piece, Shard

if TYPE_CHECKING:
    from gemini_wrapper.index.ranking import Ranking

OUTLINES_SHARE = 0.055
OUTLINED_FILES = 50
OUTLINED_NAMES = 10


@dataclass(frozen=True)
class Shortlist:
    shard: Shard
    outlines: list[str] = field(default_factory=list)
    """A line for each further file: its path and, for the first ones, definitions that are not in the shard."""


def shortlist(
    index: CodeIndex,
    question: str,
    room: int,
    *,
    named: Sequence[Lines] = (),
    cited: Sequence[Lines] = (),
    shown: Sequence[Piece] = (),
    outlines: float = OUTLINES_SHARE,
) -> Shortlist:
    """Both parts together fit in `room`, of which `outlines` is a share."""
    from gemini_wrapper.index.ranking import Ranking

    if not index.paths:
        return Shortlist(Shard(()))
    ranking = Ranking(index, question, named=named, cited=cited)
    if not ranking.files():
        ranking = Ranking(index, question, cited=landmarks(index))
    for_outlines = int(room * outlines)
    excerpts = Excerpts(index, room - for_outlines, shown)
    excerpts.fill(ranking.chunks(), near=sorted(dict.fromkeys(re.findall(r"\w+", question)), key=len, reverse=True))
    lines = []
    for line in _outlines(ranking, excerpts):
        if (for_outlines := for_outlines - estimate_tokens(line)) < 0:
            break
        lines.append(line)
    return Shortlist(excerpts.shard(), lines)


def _outlines(ranking: "Ranking", excerpts: Excerpts) -> Iterator[str]:
    for number, path in enumerate(each for each in ranking.files() if not excerpts.has(Lines(each))):
        symbols = ranking.definitions(path) if number < OUTLINED_FILES else []
        worth_naming = (each for each in symbols if not (each.definition.is_variable and each.definition.member))
        names = [each.definition.name for each in worth_naming if not excerpts.has(each.lines)][:OUTLINED_NAMES]
        yield f"{path}: {', '.join(names)}" if names else path
