"""Having a model read a corpus: hunting through it shard by shard, or understanding it as a whole."""

import asyncio
import bisect
import itertools
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from gemini_wrapper.context.corpus import Corpus
from gemini_wrapper.context.graph import ImportGraph
from gemini_wrapper.context.layout import main_folders
from gemini_wrapper.context.selecting import MANIFEST
from gemini_wrapper.context.shards import Piece, Shard, fitting
from gemini_wrapper.engine.job import Job
from gemini_wrapper.errors import TooLargeError
from gemini_wrapper.results import Json, counted
from gemini_wrapper.tasks.steps import findings
from gemini_wrapper.tasks.steps.budgets import HUNTING_TOKENS, UNDERSTANDING_TOKENS
from gemini_wrapper.tasks.steps.findings import Citing
from gemini_wrapper.tasks.steps.summary import so_far, summarise
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem

MAPPED_FOLDERS = 60

Vet = Callable[[list[Json]], Awaitable[list[Json]]]
"""What the findings go through before anything is written about them. It may be called again with more."""


@dataclass(frozen=True)
class Reading:
    summary: str = ""
    answer: str = ""
    findings: list[Json] = field(default_factory=list)
    evidence: list[Json] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """One for each shard read."""
    key_files: list[str] = field(default_factory=list)


class Reader:
    def __init__(
        self, job: Job, corpus: Corpus, brief: Json, graph: ImportGraph | None = None, vet: Vet | None = None
    ) -> None:
        """`brief` holds what the prompts are about: focus, depth and question."""
        self._vet = vet
        self._job, self._corpus, self._graph = job, corpus, graph
        self._nominated: dict[str, list[Piece]] = {}
        self._folders = main_folders((document.path for document in corpus.documents), most=MAPPED_FOLDERS)
        self._variables = {"question": None, "conversation": [], **brief, "folder_map": " ".join(self._folders)}

    async def hunt(self, known: Iterable[Json] = ()) -> Reading:
        """Flaws are found best in small shards. `known` findings join those of the model."""
        parts = await self._in_shards("audit")
        known = list(known)
        merged = findings.merge([*known, *(each for part in parts for each in part.findings)])
        found = await self._vetted(merged)
        notes = [note for part in parts for note in part.notes]
        # One shard's own summary will do, unless it may rest on a finding that is gone or miss one that was added.
        is_same = {each["id"] for each in found} == {each["id"] for each in merged}
        if len(parts) == self._job.ledger.shards == 1 and is_same and not self._job.ledger.rejected:
            extra = f" The secret scanner adds {counted(len(known), 'finding')}." if known else ""
            return Reading(parts[0].summary + extra, findings=found, notes=notes)
        return Reading(await summarise(self._job, self._variables["focus"], notes, found), findings=found, notes=notes)

    async def understand(self, known: Iterable[Json] = ()) -> Reading:
        """A question needs things seen together: in one call if they fit, else the files that shards nominate."""
        whole = Shard.of(self._corpus.documents)
        if whole.tokens <= self._job.budget(UNDERSTANDING_TOKENS):
            parts = await self._job.over(
                [whole], lambda shard: self._read("answer" if shard is whole else "survey", shard)
            )
        else:
            parts = await self._in_shards("survey")
        gathered = Reading(
            findings=await self._vetted(findings.merge([*known, *(each for part in parts for each in part.findings)])),
            notes=[note for part in parts for note in part.notes],
            key_files=[
                path for rank in itertools.zip_longest(*(part.key_files for part in parts)) for path in rank if path
            ],
        )
        if parts and parts[0].answer:
            return replace(parts[0], findings=gathered.findings)
        if not parts and not self._job.plan:
            return gathered
        manifests = [each.path for each in self._corpus.documents if self._graph and MANIFEST.search(each.path)]
        return await self.conclude(gathered, manifests[:30] + gathered.key_files)

    async def conclude(self, earlier: Reading, paths: Sequence[str]) -> Reading:
        """One call over the notes and as many of `paths` as fit, the most wanted first."""
        last = await self._job.attempt(self._read_together(earlier, paths))
        if last is None:
            return earlier
        return replace(
            last, findings=await self._vetted(findings.merge(earlier.findings + last.findings)), notes=earlier.notes
        )

    async def _read_together(self, earlier: Reading, paths: Sequence[str]) -> Reading:
        by_path = {document.path: document for document in self._corpus.documents}
        wanted = Shard.of([by_path[path] for path in dict.fromkeys(paths) if path in by_path]).pieces
        room = self._job.room(UNDERSTANDING_TOKENS)
        while True:
            # Of a file that cannot go whole, the stretches that shards nominated.
            pieces = [
                each for p in wanted for each in (p.tokens > room and self._nominated.get(p.document.path)) or [p]
            ]
            shard = await asyncio.to_thread(fitting, Shard(tuple(pieces)), room)
            try:
                reading = await self._read("answer", shard, earlier)
            except TooLargeError:
                if not shard.pieces:
                    raise
                room = min(shard.tokens // 2, self._job.room(room))
                continue
            if shard.cut_paths:
                self._job.ledger.warn(f"The answer's call had room for only part of {', '.join(shard.cut_paths)}.")
            return replace(reading, key_files=[path for path in shard.documents if path not in shard.cut_paths])

    async def _vetted(self, found: list[Json]) -> list[Json]:
        return await self._vet(found) if self._vet else found

    async def _in_shards(self, step: str) -> list[Reading]:
        tokens = self._job.budget(HUNTING_TOKENS[self._variables["depth"]])
        shards = await self._job.shards(self._corpus.documents, tokens=tokens)
        return await self._job.over(shards, partial(self._read, step))

    async def _read(self, step: str, shard: Shard, earlier: Reading | None = None) -> Reading:
        is_part = len(shard.documents) < len(self._corpus.documents) or bool(shard.cut_paths)
        graph = self._graph
        variables = {
            **self._variables,
            "is_part": is_part,
            "imports": await asyncio.to_thread(self._imports, graph, shard, step == "answer") if graph else None,
            "earlier": earlier and so_far(earlier.notes, earlier.findings),
        }
        citing = Citing(Locator(shard))

        def check(answer: Json) -> Iterator[Problem]:
            yield from citing.check(answer)
            if earlier:
                yield from findings.unknown_ids(f"{answer['answer']} {answer['summary']}", earlier.findings)

        answer = await self._job.ask(step, variables, answer=step, shard=shard, check=check)
        meant = [citing.locator.path_meant(path) for path in answer.get("key_files", ())]
        found = citing.findings(answer)
        key_files = [path for path in meant if path in shard.documents] + [each["path"] for each in found]
        for piece in shard.only(set(key_files) & set(shard.cut_paths)).pieces if step == "survey" else ():
            bisect.insort(self._nominated.setdefault(piece.document.path, []), piece, key=lambda each: each.start)
        return Reading(
            summary=answer["summary"],
            answer=answer.get("answer", ""),
            findings=found,
            evidence=[citing.located(item, "claim") for item in answer.get("evidence", ())],
            notes=[f"{_span(shard)}: {answer['summary']}"] if shard.pieces else [],
            key_files=key_files,
        )

    def _imports(self, graph: ImportGraph, shard: Shard, overall: bool) -> Json:
        paths = graph.external if overall else shard.documents
        outside = Counter(module for path in paths for module in graph.external[path])
        return {
            "files": {path: graph.edges[path] for path in shard.documents if graph.edges[path]},
            "folders": graph.between_folders(self._folders).most_common(150) if overall else [],
            "outside": sorted(module for module, _ in outside.most_common(300)),
        }


def _span(shard: Shard) -> str:
    first, last = shard.pieces[0].document.path, shard.pieces[-1].document.path
    return first if first == last else f"{first} to {last}"
