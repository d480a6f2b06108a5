"""The answer to a prompt: from the journal or the cache if it is there and still passes, else paid for and kept."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from gemini_wrapper.backends.base import Completion
from gemini_wrapper.engine.calling import Caller, ReroutedError
from gemini_wrapper.engine.exchange import Answer, Exchange
from gemini_wrapper.engine.journal import Journal
from gemini_wrapper.engine.ledger import Ledger
from gemini_wrapper.engine.prompts import Prompt
from gemini_wrapper.engine.routing import Target
from gemini_wrapper.errors import TooLargeError, UnreadError
from gemini_wrapper.results import Json
from gemini_wrapper.validation.problems import Problem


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
class Answerer:
    ledger: Ledger
    journal: Journal
    caller: Caller
    plan: Plan | None
    _unread_keys: dict[UnreadError, str] = field(default_factory=dict)

    async def answer(
        self, prompt: Prompt, ask: Callable[[Exchange], Awaitable[Answer]], recheck: Callable[[Any], list[Problem]]
    ) -> Json:
        """The journal's entry: the `value`, the CLI's own `session_id`, and the `sources` of any search."""
        while True:
            target = self.caller.target
            # What an agent says is worthless without its edits, so its task keeps the two together.
            entry: Json = {} if prompt.tools.workspace else await self.journal.find(prompt.key, target)
            if entry and "halved" in entry:
                raise TooLargeError(entry["halved"])
            if entry and not await asyncio.to_thread(recheck, entry["value"]):
                self.ledger.usage.cached_calls += 1
                self.ledger.count_source(entry["backend"], entry["model"])
                self.ledger.note_sent(prompt.shard)
                break
            if self.plan:
                self.plan.add(prompt)
                self.ledger.note_sent(prompt.shard)
                raise PlannedError
            if self.ledger.stop:
                raise self.ledger.stop
            try:
                entry = await self._pay_for(prompt, target, ask)
                break
            except ReroutedError:
                continue
            except UnreadError as error:
                self._unread_keys[error] = prompt.key
                raise
        self.ledger.rejected += entry["rejected"]
        return entry

    async def remember_halving(self, error: UnreadError) -> None:
        """So that a resumed or repeated job goes straight to the halves, whose answers it has."""
        if key := self._unread_keys.pop(error, None):
            await self.journal.share(key, {"halved": str(error)}, self.caller.target)

    async def _pay_for(self, prompt: Prompt, target: Target, ask: Callable[[Exchange], Awaitable[Answer]]) -> Json:
        draft_key = f"{prompt.key}-draft"
        heard: list[Completion] = []

        async def call(asking: Prompt) -> Completion:
            if prompt.tools.workspace and heard:  # The agent remembers the prompt, and must not do the work again.
                tools = replace(prompt.tools, resume=heard[-1].session_id)
                asking = replace(asking, text=asking.text.removeprefix(prompt.text.rstrip("\n")).lstrip(), tools=tools)
            heard.append(await self.caller.call(asking, target))
            self.ledger.note_sent(prompt.shard)
            return heard[-1]

        draft = None if prompt.tools.workspace else await self.journal.own(draft_key)
        answer = await ask(Exchange(call, draft, partial(self.journal.keep, draft_key), heard))
        entry = {
            "value": answer.value,
            "rejected": answer.rejected,
            "backend": target.backend.name,
            "model": heard[-1].model if heard else target.model,
            "session_id": heard[-1].session_id if heard else None,
            "sources": [asdict(source) for each in heard for source in each.sources],
        }
        await self.journal.share(prompt.key, entry, target)
        return entry
