"""Reading every shard for the files that matter, so that a last prompt can hold those together."""

import itertools
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome
from gemini_wrapper.domain.base import Depth
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.shards import Piece, Shard, fitting
from gemini_wrapper.reading.budgets import HUNTING_TOKENS
from gemini_wrapper.validation.citations import Locator

T = TypeVar("T")


async def in_shards(
    job: Job,
    documents: Sequence[Document],
    read: Callable[[Shard], Awaitable[Outcome[T | None]]],
    depth: Depth = "medium",
) -> Outcome[list[T]]:
    return await job.over(await job.shards(documents, tokens=job.budget(HUNTING_TOKENS[depth])), read)


def nominees(shard: Shard, paths: Iterable[str]) -> list[Piece]:
    """The shard's pieces of the files that a model has named, in its order."""
    locator = Locator(shard)
    return [piece for path in dict.fromkeys(map(locator.path_meant, paths)) for piece in shard.only({path}).pieces]


def best_nominees(rankings: Iterable[Sequence[Piece]], room: int) -> Shard:
    """Each ranking's best first, as far as there is room. A file goes whole if it can, else as the stretches named."""
    pieces = (piece for rank in itertools.zip_longest(*rankings) for piece in rank if piece)
    wholes = ((piece, Shard.of([piece.document]).pieces[0]) for piece in pieces)
    return fitting(
        Shard(tuple(dict.fromkeys(whole if whole.tokens <= room else piece for piece, whole in wholes))), room
    )
