"""`Job`: all that a task may ask of the world.

Every answer is journalled by the hash of its prompt, so resuming a job is running its task again from the top.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from gemini_wrapper.backends.client import ModelClient
from gemini_wrapper.context.corpus import Corpus, gather, too_large
from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.roots import Roots
from gemini_wrapper.context.selecting import Selection
from gemini_wrapper.context.shards import Shard, plan_shards
from gemini_wrapper.context.tree import Tree
from gemini_wrapper.engine.answering import Answerer
from gemini_wrapper.engine.dry_run import DryRun, PlannedError
from gemini_wrapper.engine.fanout import Fanout, in_parallel
from gemini_wrapper.engine.journal import Journal
from gemini_wrapper.engine.ledger import Ledger
from gemini_wrapper.engine.prompts import NO_TOOLS, Tools, Variables, render
from gemini_wrapper.engine.prose import TextCheck, ask_text, text_problems
from gemini_wrapper.engine.structured import Check, ask_json, find_problems
from gemini_wrapper.errors import InputError, StopError, UnreadError
from gemini_wrapper.hashing import digest
from gemini_wrapper.results import Access, Json, Model, Result
from gemini_wrapper.settings import Settings
from gemini_wrapper.validation.problems import Problem
from gemini_wrapper.validation.schemas import Schema, load_schema

T = TypeVar("T")
R = TypeVar("R")
M = TypeVar("M", bound=Model)

FRAME_TOKENS = 4_000
"""Room kept in a prompt for all that is not files."""


class Job:
    def __init__(
        self,
        roots: Roots,
        settings: Settings,
        ledger: Ledger,
        journal: Journal,
        caller: ModelClient,
        plan: DryRun | None,
        second: ModelClient | None = None,
    ) -> None:
        self.roots, self.settings, self.ledger, self.caller, self.plan = roots, settings, ledger, caller, plan
        self._journal, self._second = journal, second
        self._answerer = Answerer(ledger, journal, caller)
        self._gathered = ""

    async def gather(self, selection: Selection) -> Corpus:
        corpus = await asyncio.to_thread(gather, selection, self.roots, max_tokens=self.settings.max_input_tokens)
        await asyncio.to_thread(self.adopt, corpus)
        return corpus

    def adopt(self, corpus: Corpus) -> None:
        """Account for files that the task has read in its own way."""
        if corpus.tokens > self.settings.max_input_tokens:
            raise too_large([(each.path, len(each.text)) for each in corpus.documents], self.settings.max_input_tokens)
        backend = self.caller.target.backend
        for document in corpus.documents:
            if document.attachment and not document.attachment.mime_type.startswith(backend.attachment_types):
                raise InputError(f"{backend.name} cannot be shown {document.path}. Use the backend gemini for it.")
        self.ledger.note_gathered(corpus)
        self._gathered = repr((corpus.base, corpus.selection))

    async def tree(self) -> Tree:
        """Ask for it after gathering, so that the secrets found there are masked in what it reads."""
        return await asyncio.to_thread(Tree, self.roots, self.ledger.secrets)

    def budget(self, wanted: int) -> int:
        """How many tokens of files a prompt gets: the user's choice or `wanted`, as far as the backend allows."""
        most = self.caller.target.backend.max_prompt_tokens
        return min(self.settings.shard_tokens or wanted, max(most - FRAME_TOKENS, most // 2))

    def room(self, wanted: int) -> int:
        """As `budget`, for a prompt that cannot be halved: it must also fit the limit learned for a minute."""
        return min(self.budget(wanted), self.caller.room)

    async def shards(self, documents: Sequence[Document], *, tokens: int, files: int | None = None) -> list[Shard]:
        """Shards with the same boundaries as the last time that these paths were divided."""
        key = digest("shards", self._gathered, str(tokens), str(files))
        earlier = [(path, part) for path, part in await self._journal.get_hint(key) or ()]
        shards = await asyncio.to_thread(plan_shards, documents, tokens=tokens, files=files, earlier=earlier)
        if len(shards) > 1:
            await self._journal.put_hint(key, [shard.start for shard in shards])
        return shards

    async def over(self, shards: Sequence[Shard], work: Callable[[Shard], Awaitable[T]]) -> list[T]:
        """`work` on each shard, or on its halves. Files with no answer are listed as unread, and the job goes on."""

        async def unless_planned(shard: Shard) -> T | None:
            try:
                return await work(shard)
            except PlannedError:
                return None

        results = await Fanout(unless_planned, self.ledger, self._answerer.remember_halving).run(
            shards, width=await self._width()
        )
        if self.plan and self.plan.calls:
            self.plan.is_exact = False
        return results

    async def each(self, items: Sequence[T], work: Callable[[T], Awaitable[R]]) -> list[R | None]:
        """An `attempt` at `work` on each item, concurrently."""

        async def counted(item: T) -> R | None:
            result = await self.attempt(work(item))
            self.ledger.monitor.steps_done += result is not None
            return result

        self.ledger.monitor.steps_total += len(items)
        return await in_parallel(items, counted, width=await self._width())

    async def attempt(self, step: Awaitable[T]) -> T | None:
        """The step's result, or None with the reason in the ledger, so that the task can return what it has."""
        try:
            return await step
        except (StopError, UnreadError) as error:
            self.ledger.fail(error)
        except PlannedError:
            pass
        return None

    async def step(self, inputs: Sequence[str], work: Callable[[], Awaitable[M]], *, shape: type[M]) -> M:
        """Slow work other than asking, done once for these inputs. Its result is stored, so it must be masked."""
        if (stored := await self.recall(inputs, shape=shape)) is not None:
            return stored
        if self.plan:
            raise PlannedError
        result = await work()
        await self.keep(inputs, result)
        return result

    async def keep(self, inputs: Sequence[str], state: Model) -> None:
        """For work that has stages worth keeping."""
        await self._journal.keep(digest("step", *inputs), state)

    async def recall(self, inputs: Sequence[str], *, shape: type[M]) -> M | None:
        stored = await self._journal.own(digest("step", *inputs))
        return None if stored is None else shape.model_validate(stored)

    async def ask(
        self,
        template: str,
        variables: Variables,
        *,
        answer: str,
        shard: Shard | None = None,
        check: Check | None = None,
    ) -> Json:
        """An object that fits `schemas/<answer>.json` and passes `check`. Items that stay wrong are rejected."""
        schema = load_schema(answer, with_receipts=bool(shard and shard.pieces))
        value: Json = (await self.converse(template, variables, schema=schema, shard=shard, check=check))["value"]
        return value

    async def write(
        self,
        template: str,
        variables: Variables,
        *,
        shard: Shard | None = None,
        check: TextCheck | None = None,
        is_markdown: bool = True,
    ) -> str:
        """A text of any length that passes `check`."""
        text: str = (await self.converse(template, variables, shard=shard, check=check, is_markdown=is_markdown))[
            "value"
        ]
        return text

    async def converse(
        self,
        template: str,
        variables: Variables,
        *,
        schema: Schema | None = None,
        shard: Shard | None = None,
        check: Callable[[Any], Iterable[Problem]] | None = None,
        is_markdown: bool = True,
        tools: Tools = NO_TOOLS,
    ) -> Json:
        """What `ask` and `write` are short for. Gives the answer as `value`, with `session_id` and `sources`."""
        rendering = partial(render, template, variables, schema=schema, shard=shard, known=self.ledger.secrets)
        prompt = replace(await asyncio.to_thread(rendering), tools=tools)
        if schema is None:
            asking = partial(ask_text, prompt=prompt, check=check, is_markdown=is_markdown)
            return await self._answerer.answer(prompt, asking, partial(text_problems, check=check))
        self.ledger.ran.add("format")
        recheck = partial(find_problems, schema=schema, check=check)
        return await self._answerer.answer(prompt, partial(ask_json, prompt=prompt, check=check), recheck)

    def offers(self, access: Access) -> bool:
        return self.caller.target.backend.offers(access)

    def for_second_opinion(self) -> "Job":
        """This job, on the backend that the user chose for that."""
        if self._second is None:
            return self
        return Job(self.roots, self.settings, self.ledger, self._journal, self._second, self.plan)

    async def earlier(self, session_id: str) -> Result:
        return await self._journal.result_of(session_id)

    async def _width(self) -> int:
        return 1 if self.plan else await self.caller.width()
