"""What a check found wrong, in words that go back to the model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gemini_wrapper.domain.reply import CheckName
from gemini_wrapper.errors import InvalidAnswerError
from gemini_wrapper.formatting import clip

ItemKey = tuple[str, int]
"""A list of the answer, and an index into it."""


@dataclass(frozen=True)
class Problem:
    check: CheckName
    message: str
    item: ItemKey | None = None
    """The one item at fault. None means the answer as a whole."""
    files: tuple[str, ...] = ()
    """What the model must see again to correct the item."""
    repairable: bool = True


AnyCheck = Callable[[Any], Iterable[Problem]]


def still_invalid(problems: Sequence[Problem], answer: object) -> InvalidAnswerError:
    listed = clip(" ".join(problem.message for problem in problems), 600)
    checks = {problem.check for problem in problems}
    return InvalidAnswerError(
        f"The answer was still wrong after repair. {listed}",
        checks=checks,
        answer=answer,
        problems=[problem.message for problem in problems],
    )


def numbering_problems(
    numbers: Sequence[int], name: str, field: str, count: int, *, complete: bool = True
) -> Iterator[Problem]:
    """For the list `name`, whose items each answer one of `count` numbered things, and say which in `field`."""
    for index, number in enumerate(numbers):
        if not 1 <= number <= count:
            yield Problem("scope", f"There is no {field} {number}.", (name, index), repairable=False)
    if complete and (missing := [str(number) for number in range(1, count + 1) if number not in numbers]):
        yield Problem("completeness", f"{name} has nothing for {field} {', '.join(missing)}.")
