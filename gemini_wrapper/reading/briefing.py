"""Context of any size for a prompt of limited size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.domain.answers import NotesAnswer
from gemini_wrapper.formatting import clip
from gemini_wrapper.project.documents import DRAFT, Document
from gemini_wrapper.project.selecting import Selection
from gemini_wrapper.project.shards import Piece, Shard
from gemini_wrapper.reading.budgets import NOTES_CHARACTERS
from gemini_wrapper.reading.survey import in_shards, nominees, shortlist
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


@dataclass(frozen=True)
class _Note:
    topic: int
    text: str
    nominees: list[Piece]


async def context_documents(job: Job, paths: Sequence[str]) -> Outcome[Sequence[Document]]:
    tally = Tally()
    corpus = tally.add(await job.gather(Selection(tuple(paths), from_cwd=True))) if paths else None
    return tally.outcome(corpus.documents if corpus else ())


async def brief(
    job: Job, documents: Sequence[Document], topics: Sequence[str], *, tokens: int
) -> Outcome[list[Briefing]]:
    """One for each topic: all the documents if they fit, else notes on every shard and the files that they nominate."""
    tally, room, whole = Tally(), job.room(tokens), Shard.of(documents)
    if whole.tokens <= room:
        return tally.outcome([Briefing(whole)] * len(topics))

    def check(answer: NotesAnswer) -> Iterator[Problem]:
        return numbering_problems([each.topic for each in answer.notes], "notes", "topic", len(topics), complete=False)

    async def take_notes(shard: Shard) -> Outcome[list[_Note] | None]:
        asked = await job.ask("notes", {"topics": topics}, NotesAnswer, shard=shard, check=check)
        return asked.then(lambda answer: [_Note(n.topic, n.text, nominees(shard, n.key_files)) for n in answer.notes])

    notes = [note for part in tally.add(await in_shards(job, documents, take_notes)) for note in part]
    briefings = []
    for number in range(1, len(topics) + 1):
        own = [note for note in notes if note.topic == number]
        shard = await job.compute(shortlist, [note.nominees for note in own], room)
        briefings.append(Briefing(shard, [clip(note.text, NOTES_CHARACTERS // len(own)) for note in own]))
    return tally.outcome(briefings)
