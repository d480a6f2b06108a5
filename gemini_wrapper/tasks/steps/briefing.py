"""Context of any size for a prompt of limited size."""

import asyncio
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gemini_wrapper.context.documents import DRAFT, Document
from gemini_wrapper.context.selecting import Selection
from gemini_wrapper.context.shards import Shard, fitting
from gemini_wrapper.engine.job import Job
from gemini_wrapper.results import Json, clip
from gemini_wrapper.tasks.steps.budgets import HUNTING_TOKENS, NOTES_CHARACTERS
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem, numbering_problems


@dataclass(frozen=True)
class Briefing:
    shard: Shard
    notes: list[str] = field(default_factory=list)
    """On the files that there was no room for."""

    def with_documents(self, documents: Sequence[Document]) -> Shard:
        """These whole and last, in place of any piece of them."""
        paths = {document.path for document in documents if document.note != DRAFT}
        return Shard(self.shard.only(self.shard.documents.keys() - paths).pieces + Shard.of(documents).pieces)


async def context_documents(job: Job, paths: Sequence[str]) -> tuple[Document, ...]:
    return (await job.gather(Selection(tuple(paths), from_cwd=True))).documents if paths else ()


async def brief(job: Job, documents: Sequence[Document], topics: Sequence[str], *, tokens: int) -> list[Briefing]:
    """One for each topic: all the documents if they fit, else notes on every shard and the files that they nominate."""
    room, whole = job.room(tokens), Shard.of(documents)
    if whole.tokens <= room:
        return [Briefing(whole)] * len(topics)

    def check(answer: Json) -> Iterator[Problem]:
        return numbering_problems(answer, "notes", "topic", len(topics), complete=False)

    async def take_notes(shard: Shard) -> list[Json]:
        answer = await job.ask("notes", {"topics": topics}, answer="notes", shard=shard, check=check)
        locator = Locator(shard)
        return [
            note | {"key_files": [shard.only({locator.path_meant(path)}).pieces for path in note["key_files"]]}
            for note in answer["notes"]
        ]

    shards = await job.shards(documents, tokens=job.budget(HUNTING_TOKENS["medium"]))
    notes = [note for part in await job.over(shards, take_notes) for note in part]
    briefings = []
    for number in range(1, len(topics) + 1):
        own = [note for note in notes if note["topic"] == number]
        ranked = itertools.chain.from_iterable(itertools.zip_longest(*(note["key_files"] for note in own)))
        shard = await asyncio.to_thread(
            fitting, Shard(tuple(dict.fromkeys(piece for pieces in ranked if pieces for piece in pieces))), room
        )
        briefings.append(Briefing(shard, [clip(note["text"], NOTES_CHARACTERS // len(own)) for note in own]))
    return briefings
