"""Holding a job's calls to the limits of their backend and model."""

from gemini_wrapper.errors import AuthError, ModelUnavailableError, NoSearchError, QuotaError, StopError
from gemini_wrapper.models.base import Completer, Completion, Request
from gemini_wrapper.models.monitor import Monitor
from gemini_wrapper.models.pacing import JobQueue
from gemini_wrapper.models.routing import Target


class RateLimited:
    def __init__(self, inner: Completer, target: Target, monitor: Monitor) -> None:
        self._inner, self._backend, self._pacer = inner, target.backend, target.pacer
        self._share = JobQueue(target.model.id, monitor)
        self._closed: StopError | None = None

    async def complete(self, request: Request) -> Completion:
        self._pacer.resize(await self._backend.capacity())
        self._check_open()
        async with self._pacer.admit(self._share, request.tokens) as call:
            self._check_open()
            try:
                completion = await self._inner.complete(request)
            except (QuotaError, AuthError, ModelUnavailableError, NoSearchError) as error:
                self.close(error)  # The calls behind this one would get the same.
                raise
            self._pacer.succeeded(call, completion.input_tokens)
        return completion

    def close(self, error: StopError) -> None:
        """Calls under way finish. Those that wait, and all later ones, raise `error`."""
        self._closed = self._closed or error
        self._pacer.dismiss(self._share, self._closed)

    def _check_open(self) -> None:
        if self._closed:
            raise self._closed
