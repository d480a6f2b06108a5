"""`Job`: all that a task may ask of the world.

Every answer is journalled by the hash of its prompt, so resuming a job is running its task again from the top.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from gemini_wrapper.backends.base import Completion
from gemini_wrapper.context.corpus import Corpus, gather
from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.roots import Roots
from gemini_wrapper.context.selecting import Selection
from gemini_wrapper.context.shards import Shard, plan_shards
from gemini_wrapper.engine.calling import Caller, ReroutedError
from gemini_wrapper.engine.exchange import Answer, Exchange
from gemini_wrapper.engine.fanout import Fanout
from gemini_wrapper.engine.journal import Journal
from gemini_wrapper.engine.ledger import Ledger
from gemini_wrapper.engine.prompts import Prompt, Variables, render
from gemini_wrapper.engine.prose import TextCheck, ask_text, text_problems
from gemini_wrapper.engine.structured import Check, ask_json, find_problems
from gemini_wrapper.errors import StopError, UnreadError
from gemini_wrapper.hashing import digest
from gemini_wrapper.results import Json
from gemini_wrapper.settings import Settings
from gemini_wrapper.validation.problems import Problem
from gemini_wrapper.validation.schemas import load_schema

T = TypeVar("T")

FRAME_TOKENS = 4_000
"""Room kept in a prompt for all that is not files."""


class PlannedError(Exception):
    """In a dry run, what a call raises in place of being made."""


@dataclass
class Plan:
    """The calls that a dry run would have made."""

    show: Callable[[str], None] | None = None
    calls: int = 0
    tokens: int = 0
    is_exact: bool = True
    """False once a prompt depends on answers that we do not have."""

    def add(self, prompt: Prompt) -> None:
        self.calls += 1
        self.tokens += prompt.tokens
        if self.show and self.is_exact:
            self.show(prompt.text)


@dataclass
class Job:
    roots: Roots
    settings: Settings
    ledger: Ledger
    journal: Journal
    caller: Caller
    plan: Plan | None = None
    _unread_keys: dict[UnreadError, str] = field(default_factory=dict)

    async def gather(self, selection: Selection) -> Corpus:
        corpus = await asyncio.to_thread(gather, selection, self.roots, max_tokens=self.settings.max_input_tokens)
        self.ledger.corpus = corpus
        self.ledger.ran.add("completeness")
        return corpus

    def budget(self, wanted: int) -> int:
        """How many tokens of files a prompt gets: the user's choice or `wanted`, as far as the backend allows."""
        most = self.caller.target.backend.max_prompt_tokens
        return min(self.settings.shard_tokens or wanted, max(most - FRAME_TOKENS, most // 2))

    def room(self, wanted: int) -> int:
        """As `budget`, for a prompt that cannot be halved: it must also fit the limit learned for a minute."""
        return min(self.budget(wanted), self.caller.room * 2 // 3)

    async def shards(self, documents: Sequence[Document], *, tokens: int, files: int | None = None) -> list[Shard]:
        """Shards with the same boundaries as the last time that these paths were divided."""
        corpus = self.ledger.corpus
        key = digest("shards", repr(corpus and (corpus.base, corpus.selection)), str(tokens), str(files))
        earlier = [(path, part) for path, part in await self.journal.hint(key) or ()]
        shards = await asyncio.to_thread(plan_shards, documents, tokens=tokens, files=files, earlier=earlier)
        if len(shards) > 1:
            await self.journal.share(key, [shard.start for shard in shards])
        return shards

    async def over(self, shards: Sequence[Shard], work: Callable[[Shard], Awaitable[T]]) -> list[T]:
        """`work` on each shard, or on its halves. Files with no answer are listed as unread, and the job goes on."""

        async def unless_planned(shard: Shard) -> T | None:
            try:
                return await work(shard)
            except PlannedError:
                return None

        # A few more than can call at once, so that the next prompts are ready when a call ends.
        width = 1 if self.plan else self.caller.target.pacer.concurrency + 2
        results = await Fanout(unless_planned, self.ledger, self._remember_halving).run(shards, width=width)
        if self.plan and self.plan.calls:
            self.plan.is_exact = False
        return results

    async def attempt(self, step: Awaitable[T]) -> T | None:
        """The step's result, or None with the reason in the ledger, so that the task can return what it has."""
        try:
            return await step
        except (StopError, UnreadError) as error:
            self.ledger.fail(error)
        except PlannedError:
            pass
        return None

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
        schema = load_schema(answer)
        prompt = await asyncio.to_thread(render, template, variables, schema=schema, shard=shard)
        self.ledger.ran.add("format")
        value: Json = await self._answer(
            prompt, partial(ask_json, prompt=prompt, check=check), partial(find_problems, schema=schema, check=check)
        )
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
        prompt = await asyncio.to_thread(render, template, variables, shard=shard)
        asking = partial(ask_text, prompt=prompt, check=check, is_markdown=is_markdown)
        text: str = await self._answer(prompt, asking, partial(text_problems, check=check))
        return text

    async def _answer(
        self, prompt: Prompt, ask: Callable[[Exchange], Awaitable[Answer]], recheck: Callable[[Any], list[Problem]]
    ) -> Any:
        while True:
            entry = await self.journal.find(prompt.key, self.caller.target)
            if entry and "halved" in entry:
                raise UnreadError(entry["halved"])
            if entry and not await asyncio.to_thread(recheck, entry["value"]):
                self.ledger.usage.cached_calls += 1
                self.ledger.count_source(entry["backend"], entry["model"])
                break
            if self.plan:
                self.plan.add(prompt)
                raise PlannedError
            if self.ledger.stop:
                raise self.ledger.stop
            try:
                entry = await self._pay_for(prompt, ask)
                break
            except ReroutedError:
                continue
            except UnreadError as error:
                self._unread_keys[error] = prompt.key
                raise
        self.ledger.rejected += entry["rejected"]
        return entry["value"]

    async def _pay_for(self, prompt: Prompt, ask: Callable[[Exchange], Awaitable[Answer]]) -> Json:
        target, draft_key = self.caller.target, f"{prompt.key}-draft"
        model = target.model

        async def call(asking: Prompt) -> Completion:
            nonlocal model
            completion = await self.caller.call(asking, target)
            model = completion.model
            return completion

        answer = await ask(Exchange(call, await self.journal.own(draft_key), partial(self.journal.keep, draft_key)))
        entry = {"value": answer.value, "rejected": answer.rejected, "backend": target.backend.name, "model": model}
        await self.journal.share(prompt.key, entry, target)
        return entry

    async def _remember_halving(self, error: UnreadError) -> None:
        """So that a resumed or repeated job goes straight to the halves, whose answers it has."""
        if key := self._unread_keys.pop(error, None):
            await self.journal.share(key, {"halved": str(error)}, self.caller.target)
