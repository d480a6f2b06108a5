"""The one loop that sends wrong work back."""

from collections.abc import Awaitable, Callable, Sized
from typing import TypeVar

T = TypeVar("T")
P = TypeVar("P", bound=Sized)

MAX_REPAIRS = 2


async def repaired(
    draft: T,
    find: Callable[[T], Awaitable[P]],
    mend: Callable[[T, P], Awaitable[T | None]],
    *,
    rounds: int = MAX_REPAIRS,
) -> tuple[T, P]:
    """The last draft and the problems that `find` still has with it. `mend` gives None to give up."""
    problems = await find(draft)
    for _ in range(rounds):
        if not problems or (mended := await mend(draft, problems)) is None:
            break
        draft, problems = mended, await find(mended)
    return draft, problems
