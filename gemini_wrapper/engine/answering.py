"""The answer to a prompt, and which of its calls are worth keeping."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from typing import Any

from gemini_wrapper.backends.base import Completion
from gemini_wrapper.backends.client import ModelClient
from gemini_wrapper.backends.wrappers.cache import cache_name
from gemini_wrapper.engine.dry_run import PlannedError
from gemini_wrapper.engine.exchange import Answer, Exchange
from gemini_wrapper.engine.journal import Journal
from gemini_wrapper.engine.ledger import Ledger
from gemini_wrapper.engine.prompts import Prompt
from gemini_wrapper.errors import TooLargeError, UnreadError
from gemini_wrapper.results import Json
from gemini_wrapper.validation.problems import Problem


@dataclass
class Answerer:
    ledger: Ledger
    journal: Journal
    client: ModelClient

    async def answer(
        self, prompt: Prompt, ask: Callable[[Exchange], Awaitable[Answer]], recheck: Callable[[Any], list[Problem]]
    ) -> Json:
        """The `value`, the CLI's own `session_id`, and the `sources` of any search."""
        entry = await self._whole_answer_stored(prompt, recheck) or await self._ask(prompt, ask)
        self.ledger.note_sent(prompt.shard)
        self.ledger.rejected += entry["rejected"]
        return entry

    async def remember_halving(self, error: UnreadError) -> None:
        """So that a resumed or repeated job goes straight to the halves, whose answers it has."""
        if error.call_key:
            slot = error.call_key, cache_name(self.client.target)
            marker = Completion("", "", 0, 0, None, obstacle="size", reason=str(error), cache_slot=slot)
            await self.journal.put_call(error.call_key, marker)
            await self.journal.share_calls([marker])

    async def _ask(self, prompt: Prompt, ask: Callable[[Exchange], Awaitable[Answer]]) -> Json:
        exchange = Exchange(self.client, prompt)
        try:
            answer = await ask(exchange)
        except UnreadError as error:
            error.call_key = exchange.first_key
            await self.journal.drop_calls(exchange.heard)
            raise
        except PlannedError:
            self.ledger.note_sent(prompt.shard)
            raise
        finally:
            self.ledger.note_sent(prompt.shard if exchange.heard else None)
            for note in (note for each in exchange.heard for note in each.notes):
                self.ledger.warn(note)
        await self.journal.share_calls(exchange.heard)
        return {
            "value": answer.value,
            "rejected": answer.rejected,
            "session_id": exchange.heard[-1].session_id,
            "sources": [asdict(source) for each in exchange.heard for source in each.sources],
        }

    async def _whole_answer_stored(self, prompt: Prompt, recheck: Callable[[Any], list[Problem]]) -> Json | None:
        """A session of version 0.1 has journaled answers, where later ones have calls."""
        entry: Json | None = None if prompt.tools.workspace else await self.journal.own(prompt.key)
        if entry and "halved" in entry:
            raise TooLargeError(entry["halved"])
        problems = await asyncio.to_thread(recheck, entry["value"]) if entry else []
        if entry is None or problems:
            return None
        self.client.count(Completion("", entry["model"], 0, 0, True, backend=entry["backend"], is_cached=True))
        return entry
