"""What a running job is doing, for `progress` and `watch`."""

import math
import time

from gemini_wrapper.domain.reply import Progress, Usage

TAIL_CHARACTERS = 400


class Monitor:
    def __init__(self) -> None:
        self.activity = "files"
        self.steps_done = self.steps_total = 0
        self.usage = Usage()
        self.tail = ""
        """The end of what the models are writing."""
        self._wait: tuple[str, float] | None = None
        self._started = time.monotonic()

    def hear(self, text: str) -> None:
        self.tail = (self.tail + text)[-TAIL_CHARACTERS:]

    def wait(self, cause: str, seconds: float) -> None:
        """A call is held back for that long."""
        self._wait = cause, time.monotonic() + seconds

    def usage_so_far(self) -> Usage:
        return self.usage.model_copy(update={"seconds": round(time.monotonic() - self._started, 2)}, deep=True)

    def progress(self) -> Progress:
        now = time.monotonic()
        left, paid = self.steps_total - self.steps_done, min(self.steps_done, self.usage.calls)
        eta = round((now - self._started) / paid * left) if paid and left else None
        progress = Progress(done=self.steps_done, total=self.steps_total, eta_seconds=eta, waiting_on=self.activity)
        if self._wait and self._wait[1] > now:
            progress.waiting_on, progress.retry_seconds = self._wait[0], math.ceil(self._wait[1] - now)
        return progress
