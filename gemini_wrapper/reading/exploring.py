"""Asking with look-ups: the model says what it lacks, the index answers, and the model is asked again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.prompts import Addition, Variables
from gemini_wrapper.domain.answers import Lookup, ModelAnswer
from gemini_wrapper.index.code_index import CodeIndex
from gemini_wrapper.index.lookups import look_up
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.reading.budgets import LOOKUP_ROUNDS, LOOKUP_TOKENS
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem

A = TypeVar("A", bound=ModelAnswer)


@dataclass(frozen=True)
class Explored(Generic[A]):
    answer: A
    shard: Shard
    """All that the model was shown."""
    locator: Locator
    lookups: list[Lookup]
    """Those that were answered."""

    @property
    def wanted_more(self) -> bool:
        return bool(_lookups(self.answer))


@dataclass(frozen=True)
class Explorer:
    job: Job
    index: CodeIndex | None
    """Without one, no look-ups are offered."""
    locator_for: Callable[[Shard], Locator] = Locator
    tokens: int = LOOKUP_TOKENS
    """For each round."""
    without: tuple[str, ...] = ()
    """Members of the schema that are not offered."""

    async def ask(
        self,
        template: str,
        variables: Variables,
        shape: type[A],
        shard: Shard,
        check: Callable[[A, Locator], Iterable[Problem]],
    ) -> Outcome[Explored[A] | None]:
        """Only the final answer must pass `check`."""
        tally, job, index = Tally(), self.job, self.index
        additions: list[Addition] = []
        made: list[Lookup] = []
        shown, without = shard, self.without + (() if index else ("lookups", "needs_every_file"))
        while True:
            locator, left = self.locator_for(shown), LOOKUP_ROUNDS - len(additions) if index else 0
            checking = partial(_check_if_final, check, locator, left > 0)
            asked = await job.ask(
                template, variables, shape, shard=shard, check=checking, additions=additions, without=without
            )
            wanted = _lookups(asked.value) if left and not asked.error else []
            if not (wanted and index):
                answer = tally.add(Outcome(asked.value, asked.tally))
                return Outcome(None if answer is None else Explored(answer, shown, locator, made), tally, asked.error)
            asked.tally.rejected, asked.tally.unsettled = [], None  # Of an answer that the next one replaces.
            tally.add(asked)
            room = min(job.budget(self.tokens), job.spare(shown.tokens) // 2)
            found = await job.compute(look_up, index, wanted, room, shown.pieces)
            additions.append(Addition("lookups", {"reports": found.reports, "left": left - 1}, found.shard))
            shown, made = shown.joined(found.shard), made + wanted


def _check_if_final(
    check: Callable[[A, Locator], Iterable[Problem]], locator: Locator, may_look_up: bool, answer: A
) -> Iterable[Problem]:
    return () if may_look_up and _lookups(answer) else check(answer, locator)


def _lookups(answer: ModelAnswer | None) -> list[Lookup]:
    return getattr(answer, "lookups", [])
