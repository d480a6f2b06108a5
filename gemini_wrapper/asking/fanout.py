"""Working through shards concurrently, and halving those that get no usable answer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from gemini_wrapper.asking.journal import Journal
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.errors import (
    BlockedError,
    InvalidAnswerError,
    TooLargeError,
    UnfinishedError,
    UnreadError,
    WrapperError,
    may_concern_one_call,
)
from gemini_wrapper.models.client import ModelClient
from gemini_wrapper.models.wrappers.cache import cache_name
from gemini_wrapper.project.shards import Shard

T = TypeVar("T")
R = TypeVar("R")

# Halving isolates one blocked file, or gets under a silent cut. Where no half ever works it only multiplies the cost.
MAX_FRUITLESS_HALVINGS = 3
MAX_LOST_SHARDS = 3


async def in_parallel(items: Sequence[T], work: Callable[[T], Awaitable[R]], *, width: int) -> list[R]:
    """Results in input order. The first exception cancels the rest and is raised as it is."""
    results: dict[int, R] = {}
    queue = iter(enumerate(items))

    async def worker() -> None:
        for index, item in queue:
            results[index] = await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(width, len(items))):
                group.create_task(worker())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [results[index] for index in range(len(items))]


class Fanout(Generic[R]):
    def __init__(
        self, work: Callable[[Shard], Awaitable[Outcome[R | None]]], client: ModelClient, journal: Journal
    ) -> None:
        self._work, self._client, self._journal = work, client, journal
        self._tally = Tally()
        self._lost = self._faults_in_a_row = 0

    async def run(self, shards: Sequence[Shard], *, width: int) -> Outcome[list[R]]:
        self._count_shards(len(shards))
        results = await in_parallel(shards, self._whole, width=width)
        return self._tally.outcome([each for own in results for each in own])

    async def _whole(self, shard: Shard) -> list[R]:
        results = await self._settle(shard, await self._try(shard), fruitless=0)
        self._lost += shard.documents.keys() <= self._tally.lost.keys()
        if self._lost >= MAX_LOST_SHARDS and not (self._tally.steps_done or self._client.is_closed):
            self._stop(UnreadError("No shard has had a usable answer, so the others were not sent."))
        return results

    async def _try(self, shard: Shard) -> list[R] | UnreadError:
        """The result if there is one, or an error that a smaller shard may not meet."""
        outcome, tally = await self._work(shard), self._tally
        value, error = tally.add(Outcome(outcome.value, outcome.tally)), outcome.error
        if error is None:
            self._faults_in_a_row = 0
            tally.steps_done += 1
            self._client.monitor.steps_done += 1
        elif isinstance(error, UnfinishedError):
            self._give_up(shard, error)
        elif isinstance(error, UnreadError):
            return error
        else:
            self._faults_in_a_row += 1
            # While other shards get answers, the fault is more likely in this one than in the service.
            if may_concern_one_call(error) and tally.steps_done and self._faults_in_a_row < MAX_LOST_SHARDS:
                return UnreadError(str(error))
            tally.lost |= dict.fromkeys(shard.documents, "The job stopped first.")
            self._stop(error)
        return [] if value is None else [value]

    async def _settle(self, shard: Shard, tried: list[R] | UnreadError, *, fruitless: int) -> list[R]:
        if isinstance(tried, list):
            return tried
        fruitless += _fruitlessness(tried, shard)
        halves = await asyncio.to_thread(shard.halves) if fruitless <= MAX_FRUITLESS_HALVINGS else ()
        if not halves:
            self._give_up(shard, tried)
            return []
        await self._journal.mark_as_split(tried, cache_name(self._client.target))
        self._count_shards(1)
        both = list(zip(halves, await in_parallel(halves, self._try, width=2), strict=True))
        if any(isinstance(each, list) for _, each in both):
            fruitless = 0
        settled = await in_parallel(both, lambda pair: self._settle(*pair, fruitless=fruitless), width=2)
        return [result for results in settled for result in results]

    def _count_shards(self, more: int) -> None:
        self._tally.shards += more
        self._client.monitor.steps_total += more

    def _give_up(self, shard: Shard, error: UnreadError) -> None:
        self._tally.lost |= dict.fromkeys(shard.documents, str(error))
        self._tally.failed |= error.checks if isinstance(error, InvalidAnswerError) else set()
        self._tally.warn(f"Some files were not read. {error}")

    def _stop(self, error: WrapperError) -> None:
        self._tally.fail(error)
        self._client.close()


def _fruitlessness(error: UnreadError, shard: Shard) -> int:
    """How much of the allowed halvings this failure uses up."""
    if isinstance(error, TooLargeError):
        return 0
    if len(shard.documents) == 1:  # There is no file to isolate, and a filter objects to its halves as well.
        return MAX_FRUITLESS_HALVINGS + isinstance(error, BlockedError)
    # A wrong answer has been asked for three times already.
    return MAX_FRUITLESS_HALVINGS if isinstance(error, InvalidAnswerError) else 1
