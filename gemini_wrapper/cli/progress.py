"""The progress bar of a waiting command, on a terminal only."""

import sys
from typing import TYPE_CHECKING, Self

from gemini_wrapper.results import Reply

if TYPE_CHECKING:
    from rich.progress import Progress


class ProgressLine:
    def __init__(self) -> None:
        self.session_id: str | None = None
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    async def update(self, reply: Reply) -> None:
        self.session_id = reply.session_id
        progress, usage = reply.progress, reply.usage
        if not (progress and usage and sys.stderr.isatty()):
            return
        self._bar = self._bar or _start_bar()
        notes = (
            [f"{progress.done}/{progress.total} shards", f"{usage.input_tokens:,} tokens sent"]
            if progress.total
            else []
        )
        if progress.eta_seconds:
            notes.append(f"{progress.eta_seconds // 60}:{progress.eta_seconds % 60:02} left")
        if progress.waiting_on != "model":
            notes.append(f"waiting on {progress.waiting_on}")
        self._bar.update(
            self._bar.task_ids[0], completed=progress.done, total=progress.total or None, description=", ".join(notes)
        )


def _start_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    columns = SpinnerColumn(), BarColumn(bar_width=24), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("", total=None)
    bar.start()
    return bar
