"""Getting a text for every file or symbol of a corpus. Those that the model passes over are asked for again."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.prompts import Variables
from gemini_wrapper.domain.answers import ScanAnswer, ScanEntry, SymbolsAnswer, SymbolsEntry
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.shards import Piece, Shard
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem

Subject = tuple[str, str]
"""A path, and a symbol in it or "" for the file itself."""


@dataclass(frozen=True)
class Descriptions:
    texts: dict[Subject, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """One on each shard."""


@dataclass(frozen=True)
class Describer:
    job: Job
    shape: type[ScanAnswer] | type[SymbolsAnswer]
    """Its schema's name is also that of the template."""
    subjects: Callable[[Piece], Iterable[str]]
    variables: Variables = field(default_factory=dict)
    check: Callable[[str], Iterable[Problem]] = lambda _: ()

    async def describe(self, documents: Sequence[Document], *, tokens: int, files: int) -> Outcome[Descriptions]:
        """Each round gets at least one text from each shard or gives its files up, so the rounds end."""
        job, tally, known = self.job, Tally(), Descriptions()
        while documents:
            shards = await job.shards(documents, tokens=job.budget(tokens), files=files)
            due = [each for each in shards if not known.texts or self._wanted(each, known)]
            parts = tally.add(await job.over(due, partial(self._ask, known)))
            # A split file keeps the text about its start.
            texts = {subject: text for part in reversed(parts) for subject, text in part.texts.items()}
            known = Descriptions(texts | known.texts, known.notes or [note for part in parts for note in part.notes])
            open_paths = await job.compute(self._open_paths, shards, known) - tally.unread.keys()
            documents = [each for each in documents if each.path in open_paths and not job.dry_run]
            files = max(1, files // 2)
        return tally.outcome(known)

    def _open_paths(self, shards: Iterable[Shard], known: Descriptions) -> set[str]:
        return {path for shard in shards for path, _ in self._wanted(shard, known)}

    def _wanted(self, shard: Shard, known: Descriptions) -> list[Subject]:
        subjects = ((piece.document.path, symbol) for piece in shard.pieces for symbol in self.subjects(piece))
        return [subject for subject in dict.fromkeys(subjects) if subject not in known.texts]

    async def _ask(self, known: Descriptions, shard: Shard) -> Outcome[Descriptions | None]:
        locator, wanted = Locator(shard), self._wanted(shard, known)
        allowed = {*wanted, *((path, "") for path in shard.documents)}

        def subject_of(entry: ScanEntry | SymbolsEntry) -> Subject:
            return locator.path_meant(entry.path), entry.symbol if isinstance(entry, SymbolsEntry) else ""

        def check(answer: ScanAnswer | SymbolsAnswer) -> Iterator[Problem]:
            entries: Sequence[ScanEntry | SymbolsEntry] = answer.entries
            for index, entry in enumerate(entries):
                item, subject = ("entries", index), subject_of(entry)
                if subject not in allowed and subject not in known.texts:
                    yield Problem("scope", f"{' '.join(subject).strip()} was not asked for.", item, repairable=False)
                yield from (replace(each, item=item, files=subject[:1]) for each in self.check(entry.text))
            if wanted and set(wanted).isdisjoint(map(subject_of, answer.entries)):
                yield Problem("completeness", f"There is no entry for {' '.join(wanted[0]).strip()}.")

        def described(answer: ScanAnswer | SymbolsAnswer) -> Descriptions:
            texts = {subject_of(entry): entry.text for entry in answer.entries}
            notes = [answer.summary] if isinstance(answer, ScanAnswer) else []
            return Descriptions({subject: texts[subject] for subject in wanted if subject in texts}, notes)

        variables = {**self.variables, "wanted": wanted}
        asked = await self.job.ask(self.shape.schema_name, variables, self.shape, shard=shard, check=check)
        return asked.then(described)
