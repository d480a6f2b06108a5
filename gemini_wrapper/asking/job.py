"""`Job`: all that a task may ask of the world.

Every call is journaled by the hash of its prompt, so resuming a job is running its task again from the top.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ParamSpec, TypeVar

from gemini_wrapper.asking.answering import Answer, answer
from gemini_wrapper.asking.fanout import Fanout, in_parallel
from gemini_wrapper.asking.journal import Journal
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.prompts import NO_TOOLS, Addition, Tools, Variables, render
from gemini_wrapper.asking.text_answer import Text, TextCheck
from gemini_wrapper.domain.answers import ModelAnswer
from gemini_wrapper.domain.base import Access, Record
from gemini_wrapper.domain.reply import Usage
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.errors import InputError, StopError, may_concern_one_call
from gemini_wrapper.formatting import clip
from gemini_wrapper.hashing import digest
from gemini_wrapper.index.corpus import IndexedCorpus, gather_or_index
from gemini_wrapper.models.client import ModelClient
from gemini_wrapper.models.dry_run import DryRun
from gemini_wrapper.models.wrappers.cache import cache_name
from gemini_wrapper.project.corpus import Corpus, gather, too_large
from gemini_wrapper.project.documents import Document, secrets_of
from gemini_wrapper.project.reader import DocumentReader
from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.secrets import NO_SECRETS, KnownSecrets
from gemini_wrapper.project.selecting import Selection
from gemini_wrapper.project.shards import Shard, plan_shards
from gemini_wrapper.project.skips import remedy_for
from gemini_wrapper.project.tree import Tree
from gemini_wrapper.settings import Settings
from gemini_wrapper.validation.problems import AnyCheck, Problem
from gemini_wrapper.validation.schemas import Schema, load_schema

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
A = TypeVar("A", bound=ModelAnswer)
S = TypeVar("S", bound=Record)

FRAME_TOKENS = 4_000
"""Room kept in a prompt for all that is not files."""


@dataclass
class Job:
    roots: Roots
    settings: Settings
    journal: Journal
    client: ModelClient
    second_client: ModelClient | None = None
    dry_run: DryRun | None = None
    known: KnownSecrets = NO_SECRETS
    """The secrets of its arguments and of the files read so far, which are masked in all that follows."""
    is_resumed: bool = False
    scope: str = ""
    """Names the folder and the paths that were gathered last."""

    async def compute(self, work: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        """For parsing, diffing and reading, which take long enough to hold up other jobs."""
        return await asyncio.to_thread(work, *arguments, **options)

    async def gather(self, selection: Selection) -> Outcome[Corpus]:
        limit = self.settings.max_input_tokens
        return await self.adopt(await self.compute(gather, selection, self.roots, max_tokens=limit, known=self.known))

    async def gather_or_index(self, selection: Selection, *, whole_tokens: int) -> Outcome[Corpus | IndexedCorpus]:
        """The files if they hold no more than `whole_tokens`, and else their index, however many they are."""
        reader, limit = DocumentReader(self.known), min(whole_tokens, self.settings.max_input_tokens)
        found = await self.compute(gather_or_index, selection, self.roots, reader, whole_tokens=limit)
        if isinstance(found, Corpus):
            return await self.adopt(found)
        self.known = reader.known
        return Outcome(found, (await self.adopt(found.unread())).tally)

    async def adopt(self, corpus: Corpus) -> Outcome[Corpus]:
        """Account for files that the task has read in its own way."""
        return await self.compute(self._adopt, corpus)

    def _adopt(self, corpus: Corpus) -> Outcome[Corpus]:
        if corpus.tokens > self.settings.max_input_tokens:
            raise too_large([(each.path, len(each.text)) for each in corpus.documents], self.settings.max_input_tokens)
        self._check_attachments(corpus.documents)
        self.known = self.known.and_also(secrets_of(corpus.documents))
        self.scope = repr((corpus.base, corpus.selection))
        tally = Tally(
            base=corpus.base, documents={each.path: each for each in corpus.documents}, skipped=dict(corpus.skipped)
        )
        if gaps := [f"{path}: {remedy}" for path, why in corpus.skipped.items() if (remedy := remedy_for(why))]:
            tally.warn(f"Not read ({len(gaps):,}): {clip(' '.join(gaps[:9]), 380)}")
        tally.warn_of_encodings(corpus.documents)
        return tally.outcome(corpus, "completeness")

    def _check_attachments(self, documents: Iterable[Document]) -> None:
        backend = self.client.target.backend
        for document in documents:
            if document.attachment and not document.attachment.mime_type.startswith(backend.attachment_types):
                raise InputError(f"{backend.name} cannot be shown {document.path}. Use the backend gemini for it.")

    async def tree(self, base: Path | None = None) -> Tree:
        """Ask for it after gathering, so that the secrets found there are masked in what it reads."""
        return await self.compute(Tree, replace(self.roots, cwd=base or self.roots.cwd), self.known)

    def budget(self, wanted: int) -> int:
        """How many tokens of files a prompt gets: the user's choice or `wanted`, as far as the backend allows."""
        most = self.client.target.backend.max_prompt_tokens
        return min(self.settings.shard_tokens or wanted, max(most - FRAME_TOKENS, most // 2))

    def room(self, wanted: int) -> int:
        """As `budget`, for a prompt that cannot be halved: it must also fit the limit learned for a minute."""
        return min(self.budget(wanted), self.client.room)

    def spare(self, used: int) -> int:
        """How many more tokens a prompt may take."""
        return max(0, self.client.largest_prompt - FRAME_TOKENS - used)

    async def shards(self, documents: Sequence[Document], *, tokens: int, files: int | None = None) -> list[Shard]:
        """Shards with the same boundaries as the last time that these paths were divided."""
        key = digest("shards", self.scope, str(tokens), str(files))
        # Version 0.1 stored a number where the anchor is: 0 for the top of the file.
        earlier = [(path, str(anchor or "")) for path, anchor in await self.journal.get_hint(key) or ()]
        shards = await self.compute(plan_shards, documents, tokens=tokens, files=files, earlier=earlier)
        if len(shards) > 1:
            await self.journal.put_hint(key, [shard.start for shard in shards])
        return shards

    async def over(
        self, shards: Sequence[Shard], work: Callable[[Shard], Awaitable[Outcome[T | None]]]
    ) -> Outcome[list[T]]:
        """`work` on each shard, or on its halves. Files with no answer are listed as unread, and the job goes on."""
        outcome = await Fanout(work, self.client, self.journal).run(shards, width=await self._width())
        if self.dry_run and self.dry_run.calls:
            self.dry_run.is_exact = False
        return outcome

    async def each(self, items: Sequence[T], work: Callable[[T], Awaitable[Outcome[R]]]) -> Outcome[list[R]]:
        """`work` on each item, concurrently."""
        tally, monitor = Tally(), self.client.monitor

        async def counted(item: T) -> Outcome[R]:
            outcome = await work(item)
            monitor.steps_done += outcome.value is not None
            if isinstance(outcome.error or outcome.tally.stop, StopError):
                self._close()
            return outcome

        monitor.steps_total += len(items)
        values = list(map(tally.add, await in_parallel(items, counted, width=await self._width())))
        tally.steps_done += sum(each is not None for each in values)
        return tally.outcome(values)

    async def step(
        self, inputs: Sequence[str], work: Callable[[], Awaitable[S]], *, shape: type[S], activity: str
    ) -> S | None:
        """Slow work other than asking, done once for these inputs, and not in a dry run. It must give masked text."""
        result = await self.recall(inputs, shape=shape)
        if result is None and not self.dry_run:
            self.client.monitor.activity = activity
            await self.keep(inputs, result := await work())
        return result

    async def keep(self, inputs: Sequence[str], state: Record) -> None:
        """For work that has stages worth keeping."""
        await self.journal.keep(digest("step", *inputs), state)

    async def recall(self, inputs: Sequence[str], *, shape: type[S]) -> S | None:
        stored = await self.journal.own(digest("step", *inputs))
        return None if stored is None else shape.model_validate(stored)

    async def cached(self, inputs: Sequence[str], *, shape: type[S]) -> Outcome[S | None]:
        """What `cache` kept, in this job or another on the same model. It counts as one cached call."""
        target = self.client.target
        if (stored := await self.journal.get_work(digest("work", *inputs), cache_name(target))) is None:
            return Tally().outcome(None)
        usage = Usage(backend=target.backend.name, models=[target.model.id], cached_calls=1)
        self.client.monitor.usage += usage
        return Tally(usage).outcome(await self.compute(shape.model_validate, stored), "format")

    async def cache(self, inputs: Sequence[str], work: Record) -> None:
        """For a model's work that outlasts changes to its prompt."""
        await self.journal.put_work(digest("work", *inputs), cache_name(self.client.target), work)

    async def ask(
        self,
        template: str,
        variables: Variables,
        shape: type[A],
        *,
        shard: Shard | None = None,
        check: Callable[[A], Iterable[Problem]] | None = None,
        additions: Sequence[Addition] = (),
        without: tuple[str, ...] = (),
    ) -> Outcome[A | None]:
        """An answer that fits its schema and passes `check`. Items that stay wrong are rejected.

        The model is not offered the optional members named in `without`.
        """
        has_files = any(each and each.pieces for each in (shard, *(each.shard for each in additions)))
        schema = load_schema(shape.schema_name, with_receipts=has_files, without=without)
        checking = (lambda members: check(shape.model_validate(members))) if check else None
        outcome = await self.converse(
            template, variables, schema=schema, shard=shard, check=checking, additions=additions
        )
        return await self.compute(outcome.then, lambda said: shape.model_validate(said.value))

    async def has_answer_from_0_1(self, template: str, variables: Variables, schema: Schema, shard: Shard) -> bool:
        """Whether the session was begun by that version, and has paid for this prompt."""
        if not self.is_resumed:
            return False
        prompt = await self.compute(render, template, variables, schema=schema, shard=shard, known=self.known)
        return "value" in (await self.journal.own(prompt.key) or {})

    async def write(
        self,
        template: str,
        variables: Variables,
        *,
        shard: Shard | None = None,
        check: TextCheck | None = None,
        is_markdown: bool = True,
    ) -> Outcome[Text | None]:
        """A text of any length that passes `check`."""
        outcome = await self.converse(template, variables, shard=shard, check=check, is_markdown=is_markdown)
        return outcome.then(lambda said: said.value)

    async def converse(
        self,
        template: str,
        variables: Variables,
        *,
        schema: Schema | None = None,
        shard: Shard | None = None,
        check: AnyCheck | None = None,
        is_markdown: bool = True,
        tools: Tools = NO_TOOLS,
        additions: Sequence[Addition] = (),
    ) -> Outcome[Answer | None]:
        """What `ask` and `write` are short for. It also takes a caller's schema, web search or a workspace."""
        prompt = await self.compute(render, template, variables, schema=schema, shard=shard, known=self.known)
        for addition in additions:
            prompt = await self.compute(prompt.with_addition, addition, self.known)
        self._check_attachments(prompt.documents)
        outcome = await answer(self.client, self.journal, replace(prompt, tools=tools), check, is_markdown=is_markdown)
        if isinstance(outcome.error, StopError) and not may_concern_one_call(outcome.error):
            self._close()
        return outcome

    def offers(self, access: Access) -> bool:
        return self.client.target.backend.offers(access)

    def for_second_opinion(self) -> "Job":
        """This job, on the backend that the user chose for that."""
        return replace(self, client=self.second_client, second_client=self.client) if self.second_client else self

    async def earlier(self, session_id: str) -> StoredResult:
        return await self.journal.result_of(session_id)

    def _close(self) -> None:
        for client in filter(None, (self.client, self.second_client)):
            client.close()

    async def _width(self) -> int:
        return 1 if self.dry_run else await self.client.width()
