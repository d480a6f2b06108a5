"""The progress bar of a waiting command, on a terminal only."""

import sys
from typing import TYPE_CHECKING, Self

from gemini_wrapper.domain.reply import Progress, Reply, Usage

if TYPE_CHECKING:
    from rich.progress import Progress as Bar


class ProgressLine:
    def __init__(self) -> None:
        self.session_id: str | None = None
        self._bar: Bar | None = None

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
        bar, words = self._bar, describe(progress, usage)
        bar.update(bar.task_ids[0], completed=progress.done, total=progress.total or None, description=words)


def describe(progress: Progress, usage: Usage) -> str:
    notes = [f"{progress.done}/{progress.total} shards"] * bool(progress.total)
    notes += [f"{usage.input_tokens:,} tokens sent"] * bool(usage.input_tokens)
    if progress.eta_seconds:
        notes.append(f"{progress.eta_seconds // 60}:{progress.eta_seconds % 60:02} left")
    if progress.waiting_on != "model" or not notes:
        notes.append(f"waiting on {progress.waiting_on}")
    if progress.retry_seconds:
        notes.append(f"next try in {progress.retry_seconds} s")
    return ", ".join(notes)


def _start_bar() -> "Bar":
    from rich.console import Console
    from rich.progress import BarColumn, SpinnerColumn, TextColumn
    from rich.progress import Progress as Bar

    columns = SpinnerColumn(), BarColumn(bar_width=24), TextColumn("{task.description}", markup=False)
    bar = Bar(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("", total=None)
    bar.start()
    return bar
