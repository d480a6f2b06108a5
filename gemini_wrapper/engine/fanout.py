"""Working through shards concurrently, and halving those that get no usable answer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from gemini_wrapper.context.shards import Shard
from gemini_wrapper.engine.ledger import Ledger
from gemini_wrapper.errors import (
    BlockedError,
    CrashError,
    InvalidAnswerError,
    RefusedError,
    StopError,
    TooLargeError,
    UnreadError,
)

T = TypeVar("T")
R = TypeVar("R")

# Halving isolates one blocked file, or gets under a silent cut. Where no half ever works it only multiplies the cost.
MOST_FRUITLESS_HALVINGS = 3
MOST_LOST_SHARDS = 3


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
        self,
        work: Callable[[Shard], Awaitable[R | None]],
        ledger: Ledger,
        on_halving: Callable[[UnreadError], Awaitable[None]],
    ) -> None:
        self._work, self._ledger, self._on_halving = work, ledger, on_halving
        self._lost = self._faults_in_a_row = 0

    async def run(self, shards: Sequence[Shard], *, width: int) -> list[R]:
        self._ledger.open(shards)
        return [result for results in await in_parallel(shards, self._whole, width=width) for result in results]

    async def _whole(self, shard: Shard) -> list[R]:
        results = await self._settle(shard, await self._try(shard), fruitless=0)
        self._lost += not results and self._ledger.gave_up_on(shard.start[0])
        if self._lost >= MOST_LOST_SHARDS and not self._ledger.monitor.steps_done:
            self._ledger.fail(UnreadError("No shard has had a usable answer, so the others were not sent."))
        return results

    async def _try(self, shard: Shard) -> list[R] | UnreadError:
        try:
            result = await self._work(shard)
        except (StopError, UnreadError) as error:
            if isinstance(error, UnreadError):
                return error
            self._faults_in_a_row += 1
            # While other shards get answers, the fault is more likely in this one than in the service.
            is_isolated = (
                self._ledger.monitor.steps_done and self._faults_in_a_row < MOST_LOST_SHARDS and not self._ledger.stop
            )
            if is_isolated and (isinstance(error, CrashError) or type(error) is RefusedError):
                return UnreadError(str(error))
            self._ledger.fail(error)
            return []
        self._faults_in_a_row = 0
        self._ledger.close(shard)
        return [] if result is None else [result]

    async def _settle(self, shard: Shard, outcome: list[R] | UnreadError, *, fruitless: int) -> list[R]:
        if isinstance(outcome, list):
            return outcome
        fruitless += _fruitlessness(outcome, shard)
        halves = await asyncio.to_thread(shard.halves) if fruitless <= MOST_FRUITLESS_HALVINGS else ()
        if not halves:
            self._ledger.give_up(shard, outcome)
            return []
        await self._on_halving(outcome)
        self._ledger.replace(shard, halves)
        outcomes = list(zip(halves, await in_parallel(halves, self._try, width=2), strict=True))
        if any(isinstance(each, list) for _, each in outcomes):
            fruitless = 0
        settled = await in_parallel(outcomes, lambda pair: self._settle(*pair, fruitless=fruitless), width=2)
        return [result for results in settled for result in results]


def _fruitlessness(error: UnreadError, shard: Shard) -> int:
    """How much of the allowed halvings this failure uses up."""
    if isinstance(error, TooLargeError):
        return 0
    if len(shard.documents) == 1:  # There is no file to isolate, and a filter objects to its halves as well.
        return MOST_FRUITLESS_HALVINGS + isinstance(error, BlockedError)
    # A wrong answer has been asked for three times already.
    return MOST_FRUITLESS_HALVINGS if isinstance(error, InvalidAnswerError) else 1
