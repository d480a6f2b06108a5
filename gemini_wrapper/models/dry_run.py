"""What stands in for a backend in a dry run."""

from collections.abc import Callable
from dataclasses import dataclass

from gemini_wrapper.models.base import Completion, Request


class PlannedError(Exception):
    """What a call raises in place of being made."""


@dataclass
class DryRun:
    show: Callable[[str], None] | None = None
    calls: int = 0
    tokens: int = 0
    is_exact: bool = True
    """False once a prompt depends on answers that we do not have."""

    async def complete(self, request: Request) -> Completion:
        self.calls += 1
        self.tokens += request.tokens
        if self.show and self.is_exact:
            self.show(request.prompt)
        raise PlannedError
