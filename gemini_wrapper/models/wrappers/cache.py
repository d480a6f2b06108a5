"""Answering a call from the session's journal or the shared cache, and journaling what was paid for."""

from dataclasses import dataclass, replace
from typing import Protocol

from gemini_wrapper.models.base import Completer, Completion, Request
from gemini_wrapper.models.routing import Target


class CallStore(Protocol):
    async def get_call(self, key: str, asked: str) -> Completion | None: ...

    async def put_call(self, key: str, completion: Completion) -> None: ...


def cache_name(target: Target) -> str:
    return f"{target} {target.model.thinking}"


@dataclass(frozen=True)
class Cached:
    inner: Completer
    store: CallStore
    target: Target

    async def complete(self, request: Request) -> Completion:
        if request.workspace:  # What an agent says is worthless without its edits, so its task keeps both.
            return await self.inner.complete(request)
        asked = cache_name(self.target)
        if stored := await self.store.get_call(request.key, asked):
            return replace(stored, is_cached=True)
        completion = replace(await self.inner.complete(request), cache_slot=(request.key, asked))
        if completion.obstacle != "account":
            await self.store.put_call(request.key, completion)
        return completion
