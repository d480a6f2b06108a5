"""What a check found wrong, in words that go back to the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from gemini_wrapper.errors import InvalidAnswerError
from gemini_wrapper.results import CheckName, clip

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


def still_invalid(problems: Sequence[Problem], answer: object) -> InvalidAnswerError:
    listed = clip(" ".join(problem.message for problem in problems), 600)
    checks = {problem.check for problem in problems}
    return InvalidAnswerError(f"The answer was still wrong after repair. {listed}", checks=checks, answer=answer)
