"""Context of any size for a prompt of limited size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.prompts import Variables
from gemini_wrapper.domain.answers import ChooseAnswer, Lookup, NotesAnswer
from gemini_wrapper.formatting import clip
from gemini_wrapper.index.code_index import CodeIndex, Lines
from gemini_wrapper.index.graph import landmarks
from gemini_wrapper.index.lookups import look_up
from gemini_wrapper.index.shortlist import shortlist
from gemini_wrapper.index.updating import index_documents
from gemini_wrapper.project.documents import DRAFT, Document
from gemini_wrapper.project.layout import main_folders
from gemini_wrapper.project.selecting import Selection
from gemini_wrapper.project.shards import Piece, Shard
from gemini_wrapper.reading.budgets import MAPPED_FOLDERS, NOTES_CHARACTERS, SHORTLIST_TOKENS
from gemini_wrapper.reading.survey import best_nominees, in_shards, nominees
from gemini_wrapper.validation.problems import Problem, numbering_problems

OUTLINES_TOKENS = 8_000


@dataclass(frozen=True)
class Briefing:
    shard: Shard
    notes: list[str] = field(default_factory=list)
    """On the files that there was no room for, if all were read."""
    index: CodeIndex | None = None
    """If they were only searched."""

    @property
    def variables(self) -> Variables:
        return {"notes": self.notes, "is_ranked": self.index is not None}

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
    job: Job, documents: Sequence[Document], topics: Sequence[str], *, tokens: int, purpose: str = ""
) -> Outcome[list[Briefing]]:
    """One for each topic: all the documents if they fit, else what the model asks for and what ranks best.

    A `purpose` says what the topics are for. It is given where they are too general to search by.
    """
    tally, room, whole = Tally(), job.room(tokens), Shard.of(documents)
    if whole.tokens <= room:
        return tally.outcome([Briefing(whole)] * len(topics))
    variables = {"topics": topics, "purpose": purpose}
    given = [each for each in documents if each.attachment or not each.content_hash]
    if Shard.of(given).tokens > min(room, SHORTLIST_TOKENS) // 2:  # A caller who passes a text means all of it.
        return await _from_notes(job, documents, variables, room)
    index, named = await job.compute(index_documents, documents), [Lines(each.path) for each in given]
    cited = await job.compute(landmarks, index) if purpose else []

    def check(answer: ChooseAnswer) -> Iterator[Problem]:
        return numbering_problems([each.topic for each in answer.choices], "choices", "topic", len(topics))

    def ranked(topic: str, lookups: list[Lookup]) -> Briefing:
        own_room = min(room, SHORTLIST_TOKENS)
        asked = look_up(index, lookups, own_room // 2, ()).shard
        words = " ".join([topic, *(each.target for each in lookups)])
        rest = shortlist(
            index, words, own_room - asked.tokens, named=named, cited=cited, shown=asked.pieces, outlines=0
        )
        return Briefing(asked.joined(rest.shard), index=index)

    names = await job.compute(
        shortlist, index, "\n".join(topics), min(room, OUTLINES_TOKENS), named=named, cited=cited, outlines=1
    )
    facts = {"count": len(documents), "tokens": whole.tokens, "folders": main_folders(index.paths, most=MAPPED_FOLDERS)}
    answer = tally.add(
        await job.ask("choose", {**variables, **facts, "outlines": names.outlines}, ChooseAnswer, check=check)
    )
    choices = {each.topic: each for each in (answer.choices if answer else ())}
    if any(each.needs_every_file for each in choices.values()):
        return tally.outcome(tally.add(await _from_notes(job, documents, variables, room)))
    tally.searched = {each.path for each in documents if each.note != DRAFT}
    lookups = [choices[number].lookups if number in choices else [] for number in range(1, len(topics) + 1)]
    return tally.outcome(await job.compute(lambda: list(map(ranked, topics, lookups))))


async def _from_notes(
    job: Job, documents: Sequence[Document], variables: Variables, room: int
) -> Outcome[list[Briefing]]:
    """Notes on every shard, and the files that they nominate."""
    tally, count = Tally(), len(variables["topics"])

    def check(answer: NotesAnswer) -> Iterator[Problem]:
        return numbering_problems([each.topic for each in answer.notes], "notes", "topic", count, complete=False)

    async def take_notes(shard: Shard) -> Outcome[list[_Note] | None]:
        asked = await job.ask("notes", variables, NotesAnswer, shard=shard, check=check)
        return asked.then(lambda answer: [_Note(n.topic, n.text, nominees(shard, n.key_files)) for n in answer.notes])

    notes = [note for part in tally.add(await in_shards(job, documents, take_notes)) for note in part]
    briefings = []
    for number in range(1, count + 1):
        own = [note for note in notes if note.topic == number]
        shard = await job.compute(best_nominees, [note.nominees for note in own], room)
        briefings.append(Briefing(shard, [clip(note.text, NOTES_CHARACTERS // len(own)) for note in own]))
    return tally.outcome(briefings)
