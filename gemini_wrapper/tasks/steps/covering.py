"""Getting a text for every file or symbol of a corpus. Those that the model passes over are asked for again."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.shards import Piece, Shard
from gemini_wrapper.engine.job import Job
from gemini_wrapper.results import Json
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem

Subject = tuple[str, str]
"""A path, and a symbol in it or "" for the file itself."""


@dataclass
class Coverer:
    job: Job
    step: str
    """The template and the schema, whose `entries` have `path`, `text` and perhaps `symbol`."""
    subjects: Callable[[Piece], Iterable[str]]
    variables: Json = field(default_factory=dict)
    check: Callable[[str], Iterable[Problem]] = lambda _: ()
    texts: dict[Subject, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    async def cover(self, documents: Sequence[Document], *, tokens: int, files: int) -> None:
        """Each round gets at least one text from each shard or gives its files up, so the rounds end."""
        while documents:
            shards = await self.job.shards(documents, tokens=self.job.budget(tokens), files=files)
            answers = await self.job.over([each for each in shards if not self.texts or self._wanted(each)], self._ask)
            for texts, _ in answers:
                for subject, text in texts.items():
                    self.texts.setdefault(subject, text)  # A split file keeps the text about its start.
            self.notes = self.notes or [note for _, note in answers]
            open_paths = await asyncio.to_thread(self._open_paths, shards)
            documents = [each for each in documents if each.path in open_paths and not self.job.plan]
            files = max(1, files // 2)

    def _open_paths(self, shards: Iterable[Shard]) -> set[str]:
        return {path for shard in shards for path, _ in self._wanted(shard)} - set(self.job.ledger.unread())

    def _wanted(self, shard: Shard) -> list[Subject]:
        subjects = ((piece.document.path, symbol) for piece in shard.pieces for symbol in self.subjects(piece))
        return [subject for subject in dict.fromkeys(subjects) if subject not in self.texts]

    async def _ask(self, shard: Shard) -> tuple[dict[Subject, str], str]:
        locator, wanted = Locator(shard), self._wanted(shard)
        allowed = {*wanted, *self.texts, *((path, "") for path in shard.documents)}

        def subject_of(entry: Json) -> Subject:
            return locator.path_meant(entry["path"]), entry.get("symbol", "")

        def check(answer: Json) -> Iterator[Problem]:
            for index, entry in enumerate(answer["entries"]):
                item, subject = ("entries", index), subject_of(entry)
                if subject not in allowed:
                    yield Problem("scope", f"{' '.join(subject).strip()} was not asked for.", item, repairable=False)
                yield from (replace(each, item=item, files=subject[:1]) for each in self.check(entry["text"]))
            if wanted and not set(wanted) & set(map(subject_of, answer["entries"])):
                yield Problem("completeness", f"There is no entry for {' '.join(wanted[0]).strip()}.")

        variables = {**self.variables, "wanted": wanted}
        answer = await self.job.ask(self.step, variables, answer=self.step, shard=shard, check=check)
        texts = {subject_of(entry): entry["text"] for entry in answer["entries"]}
        return {subject: texts[subject] for subject in wanted if subject in texts}, answer.get("summary", "")
