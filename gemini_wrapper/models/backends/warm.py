"""Keeping one agent running between calls: started on first use, replaced when worn, stopped when idle."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from gemini_wrapper.errors import CrashError, SilenceError
from gemini_wrapper.models.backends.acp_agent import Agent
from gemini_wrapper.processes import uninterrupted

IDLE_SECONDS = 300
# An agent cannot close a session, and Gemini CLI grows by about seven times each prompt.
WORN_AFTER_CHARACTERS = 32_000_000
SESSION_CHARACTERS = 100_000


@dataclass(eq=False)
class _Process:
    starting: asyncio.Task[Agent]
    calls: int = 0
    wear: int = 0

    @property
    def is_dead(self) -> bool:
        task = self.starting
        return task.done() and (task.cancelled() or task.exception() is not None or not task.result().is_alive)


class WarmAgent:
    def __init__(self, start: Callable[[], Coroutine[Any, Any, Agent]]) -> None:
        self._start = start
        self._current: _Process | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._processes: set[_Process] = set()
        """All that are not being stopped: the current one, and retired ones that still have calls."""
        self._stopping: set[asyncio.Task[None]] = set()
        self._is_closed = False

    def prepare(self) -> None:
        if self._current and (self._current.is_dead or self._current.wear >= WORN_AFTER_CHARACTERS):
            self._retire()
        if not self._is_closed:
            self._current = self._current or _Process(asyncio.create_task(self._start()))
            self._processes.add(self._current)
            self._restart_idle_timer()

    @contextlib.asynccontextmanager
    async def use(self, characters: int) -> AsyncIterator[Agent]:
        self.prepare()
        if not (process := self._current):
            raise CrashError("The backend is shutting down.")
        process.calls += 1
        process.wear += characters + SESSION_CHARACTERS
        try:
            yield await asyncio.shield(process.starting)
        except SilenceError:
            process.wear = WORN_AFTER_CHARACTERS  # The process itself may be what hangs.
            raise
        finally:
            process.calls -= 1
            if process is self._current:
                self._restart_idle_timer()
            else:
                self._stop_if_unused(process)

    async def close(self) -> None:
        """Also stops an agent that is in use, and starts none afterwards: nobody would be left to stop it."""
        self._is_closed, self._current = True, None
        if self._idle:
            self._idle.cancel()
        for process in list(self._processes):
            self._begin_stop(process)
        await uninterrupted(asyncio.gather(*self._stopping))

    def _restart_idle_timer(self) -> None:
        if self._idle:
            self._idle.cancel()
        self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire_if_idle)

    def _retire_if_idle(self) -> None:
        if self._current and not self._current.calls:
            self._retire()

    def _retire(self) -> None:
        """New calls get a new process; this one stops after its last call."""
        process, self._current = self._current, None
        if process:
            self._stop_if_unused(process)

    def _stop_if_unused(self, process: _Process) -> None:
        if not process.calls:
            self._begin_stop(process)

    def _begin_stop(self, process: _Process) -> None:
        if process in self._processes:
            self._processes.remove(process)
            task = asyncio.create_task(_stop(process.starting))
            self._stopping.add(task)
            task.add_done_callback(self._stopping.discard)


async def _stop(starting: asyncio.Task[Agent]) -> None:
    starting.cancel()
    (agent,) = await asyncio.gather(starting, return_exceptions=True)
    if isinstance(agent, Agent):
        await agent.stop()
