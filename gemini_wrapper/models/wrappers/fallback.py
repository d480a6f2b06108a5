"""Moving a job to its next model or backend when one gives out."""

from collections.abc import Sequence
from dataclasses import replace

from gemini_wrapper.errors import IneligibleError, ModelUnavailableError, NoSearchError, QuotaError, StopError
from gemini_wrapper.models.base import Completer, Completion, Request
from gemini_wrapper.models.routing import Target


class Fallback:
    def __init__(self, route: Sequence[tuple[Target, Completer]]) -> None:
        self._route = list(route)
        self._notes: list[str] = []
        self._spent: QuotaError | None = None

    @property
    def target(self) -> Target:
        return self._route[0][0]

    async def complete(self, request: Request) -> Completion:
        while True:
            target, inner = self._route[0]
            aimed = replace(request, model=target.model.id, thinking=request.thinking or target.model.thinking)
            try:
                completion = await inner.complete(aimed)
            except (QuotaError, IneligibleError, ModelUnavailableError, NoSearchError) as error:
                if target is self.target:  # Or another call has moved the job on already.
                    self._give_way(target, error)
            else:
                return replace(completion, notes=(*completion.notes, *self._notes))

    def _give_way(self, failed: Target, error: StopError) -> None:
        self._spent = error if isinstance(error, QuotaError) else self._spent
        rest = [each for each in self._route[1:] if self._takes_over(each[0], failed, error)]
        if not rest:
            # A spent quota comes back, which makes it the better news.
            raise (self._spent if self._spent and isinstance(error, ModelUnavailableError) else error)
        self._route = rest
        self._notes.append(f"Switched from {failed} to {self.target}: {_cause(error)}.")

    def _takes_over(self, target: Target, failed: Target, error: StopError) -> bool:
        is_same_backend = target.backend is failed.backend
        if isinstance(error, IneligibleError):
            return not is_same_backend
        if isinstance(error, ModelUnavailableError) and failed.model.is_named:
            return False
        if not is_same_backend:
            return not target.only_if_ineligible
        if isinstance(error, QuotaError):
            return not (error.is_for_all_models or target.model.is_last_resort)
        return isinstance(error, ModelUnavailableError)


def _cause(error: StopError) -> str:
    match error:
        case ModelUnavailableError():
            return error.why
        case IneligibleError():
            return "the account may not use it"
        case NoSearchError():
            return "its key may not search"
    return "its quota is spent"
