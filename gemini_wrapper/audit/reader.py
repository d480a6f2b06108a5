"""Having a model read a corpus: one prompt's findings, and understanding it as a whole."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.prompts import Variables
from gemini_wrapper.audit.findings import as_claim, located, unknown_ids, unlocated
from gemini_wrapper.audit.summary import Reading, so_far
from gemini_wrapper.domain.answers import AuditAnswer, QuestionAnswer, SurveyAnswer
from gemini_wrapper.domain.base import Depth
from gemini_wrapper.domain.findings import Evidence, Finding
from gemini_wrapper.domain.results import Turn
from gemini_wrapper.errors import TooLargeError, UnfinishedError
from gemini_wrapper.formatting import Json
from gemini_wrapper.index.graph import ImportGraph
from gemini_wrapper.project.corpus import Corpus
from gemini_wrapper.project.layout import main_folders
from gemini_wrapper.project.shards import Piece, Shard
from gemini_wrapper.reading.budgets import MAPPED_FOLDERS, UNDERSTANDING_TOKENS
from gemini_wrapper.reading.exploring import Explored, Explorer
from gemini_wrapper.reading.survey import best_nominees, in_shards, nominees
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem

T = TypeVar("T")
R = TypeVar("R")

LEAST_ROOM = 200

FindingsAnswer = AuditAnswer | SurveyAnswer | QuestionAnswer


@dataclass(frozen=True)
class Brief:
    """What the prompts are about."""

    focus: str = "all"
    depth: Depth = "medium"
    question: str | None = None
    conversation: Sequence[Turn] = ()


async def read(
    explorer: Explorer,
    template: str,
    variables: Variables,
    shape: type[FindingsAnswer],
    shard: Shard,
    earlier: Sequence[Finding] | None = None,
) -> Outcome[Reading | None]:
    """One prompt's findings, with their quotes checked. The answer may cite the `earlier` ones by id."""

    def check(answer: FindingsAnswer, locator: Locator) -> Iterator[Problem]:
        yield from locator.problems("findings", (each.locations for each in answer.findings))
        if isinstance(answer, AuditAnswer):
            yield from locator.problems("doubts", (each.locations for each in answer.doubts))
        if isinstance(answer, QuestionAnswer):
            yield from locator.problems("evidence", (each.locations for each in answer.evidence))
            yield from unknown_ids(f"{answer.answer} {answer.summary}", earlier) if earlier is not None else ()

    asked = await explorer.ask(template, variables, shape, shard, check)

    def reading(explored: Explored[FindingsAnswer]) -> Reading:
        answer, locator = explored.answer, explored.locator
        kept = {each: finding for each in asked.tally.rejected if (finding := unlocated(each, locator))}
        asked.tally.rejected = [each for each in asked.tally.rejected if each not in kept]
        claims = [*answer.findings, *map(as_claim, answer.doubts if isinstance(answer, AuditAnswer) else ())]
        found = [*(located(each, locator) for each in claims), *kept.values()]
        if isinstance(asked.error, UnfinishedError):
            return Reading(findings=found, claims=claims)
        named = answer.key_files if isinstance(answer, SurveyAnswer) else []
        whole = Reading(answer.summary, found, [answer.summary], nominees(shard, [*named, *(f.path for f in found)]))
        if not isinstance(answer, QuestionAnswer):
            return replace(whole, claims=claims)
        return replace(
            whole,
            answer=answer.answer,
            evidence=[Evidence(claim=each.claim, **dict(locator.cite(each.locations))) for each in answer.evidence],
            shown=explored.shard,
            lookups=explored.lookups,
            is_settled=not (answer.needs_every_file or explored.wanted_more),
        )

    return await explorer.job.compute(asked.then, reading)


async def in_one_call(
    job: Job, room: int, choose: Callable[[int], T], ask: Callable[[T], Awaitable[Outcome[R]]]
) -> Outcome[R]:
    """`ask` with what `choose` takes for the room, which shrinks until the backend accepts the prompt."""
    tally = Tally()
    while (
        isinstance((outcome := await ask(await job.compute(choose, room))).error, TooLargeError) and room > LEAST_ROOM
    ):
        tally.usage += outcome.tally.usage
        room = min(room // 2, job.room(room))
    return tally.outcome(tally.add(outcome))


class Reader:
    def __init__(self, job: Job, corpus: Corpus, brief: Brief, graph: ImportGraph | None = None) -> None:
        self._job, self._corpus, self._brief, self._graph = job, corpus, brief, graph
        self._folders = main_folders((document.path for document in corpus.documents), most=MAPPED_FOLDERS)

    async def survey(self) -> Outcome[list[Reading]]:
        """A question needs things seen together: it is answered in one call if they fit, else shards nominate files."""
        whole = Shard.of(self._corpus.documents)
        if whole.tokens > self._job.budget(UNDERSTANDING_TOKENS):
            return await in_shards(
                self._job, self._corpus.documents, partial(self._read, SurveyAnswer), self._brief.depth
            )
        return await self._job.over(
            [whole], lambda each: self._read(QuestionAnswer if each is whole else SurveyAnswer, each)
        )

    async def conclude(self, earlier: Reading, rankings: Sequence[Sequence[Piece]]) -> Outcome[Reading | None]:
        """One call over the notes and findings, and as many of the files as fit."""
        tally, job = Tally(), self._job
        room = min(job.room(UNDERSTANDING_TOKENS), Shard.of(self._corpus.documents).tokens)
        choose = partial(best_nominees, rankings)
        reading = tally.add(await in_one_call(job, room, choose, partial(self._read, QuestionAnswer, earlier=earlier)))
        if reading and reading.shown.cut_paths:
            tally.warn(f"The answer's call had room for only part of {', '.join(reading.shown.cut_paths)}.")
        return tally.outcome(reading)

    async def _read(
        self, shape: type[FindingsAnswer], shard: Shard, earlier: Reading | None = None
    ) -> Outcome[Reading | None]:
        graph, is_overall = self._graph, shape is QuestionAnswer
        variables = {
            **vars(self._brief),
            "folder_map": " ".join(self._folders),
            "is_part": len(shard.documents) < len(self._corpus.documents) or bool(shard.cut_paths),
            "imports": await self._job.compute(self._imports, graph, shard, is_overall) if graph else None,
            "earlier": earlier and so_far(earlier.notes, earlier.findings),
        }
        known = earlier.findings if earlier else None
        outcome = await read(Explorer(self._job, None), shape.schema_name, variables, shape, shard, known)
        return outcome.then(
            lambda each: replace(each, notes=[f"{span_of(shard)}: {n}" for n in each.notes if shard.pieces])
        )

    def _imports(self, graph: ImportGraph, shard: Shard, overall: bool) -> Json:
        paths = graph.external if overall else shard.documents
        outside = Counter(module for path in paths for module in graph.external[path])
        return {
            "files": {path: graph.edges[path] for path in shard.documents if graph.edges[path]},
            "folders": graph.between_folders(self._folders).most_common(150) if overall else [],
            "outside": sorted(module for module, _ in outside.most_common(300)),
        }


def span_of(shard: Shard) -> str:
    first, last = shard.pieces[0].document.path, shard.pieces[-1].document.path
    return first if first == last else f"{first} to {last}"
