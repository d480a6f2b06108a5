"""Running other programs, so that none of them outlives us."""

import asyncio
import contextlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

TAIL_BYTES = 16_000
GRACE_SECONDS = 0.15
KILL_SECONDS = 10
NICENESS = 5
_LEADER = "trap '' TERM; read _; kill -TERM 0; sleep 0.3; kill -KILL 0"

T = TypeVar("T")


class Finished(NamedTuple):
    exit_code: int | None
    """None if it ran out of time."""
    output: str
    """The end of what it printed."""


async def run_program(
    command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str], seconds: float, stdin: bytes = b""
) -> Finished:
    """Whatever the program started ends with it."""
    child = await Child.start(command, cwd=cwd, env=env, is_delegate=False)
    printed = asyncio.create_task(_keep_tail(child.stdout, tail := bytearray()))
    try:
        child.stdin.write(stdin)
        child.stdin.close()
        await child.wait(seconds)
        exit_code = child.exit_code
    finally:
        await child.stop()
    await printed
    return Finished(exit_code, f"{tail.decode(errors='replace')}\n{child.stderr_tail}".strip())


async def uninterrupted(work: Awaitable[T]) -> T:
    """Holds back a cancellation until `work` has ended. `asyncio.shield` would leave it running unwatched."""
    task, cancellation = asyncio.ensure_future(work), None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation from (None if task.cancelled() else task.exception())
    return task.result()


async def _keep_tail(stream: asyncio.StreamReader, tail: bytearray) -> None:
    while chunk := await stream.read(65_536):
        tail += chunk
        del tail[:-TAIL_BYTES]


def start_detached(command: Sequence[str], *, cwd: Path) -> None:
    """In a session of its own and as nobody's child, so that it outlives a client that kills our whole tree."""
    words = command if sys.platform == "win32" else ["/bin/sh", "-c", '"$@" &', "sh", *command]
    nowhere = subprocess.DEVNULL
    flags = getattr(subprocess, "DETACHED_PROCESS", 0)
    starter = subprocess.Popen(
        words, cwd=cwd, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True, creationflags=flags
    )
    if sys.platform != "win32":
        starter.wait()


class _Process(asyncio.subprocess.SubprocessStreamProtocol):
    """One process and its pipes. `asyncio.subprocess.Process` offers no way to close them."""

    transport: asyncio.SubprocessTransport

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        super().__init__(limit=65_536, loop=loop)
        self.exited: asyncio.Future[None] = loop.create_future()
        self._pipes_closed: dict[int, asyncio.Future[None]] = {}

    @classmethod
    async def start(cls, command: Sequence[str | Path], **options: Any) -> Self:
        transport, process = await asyncio.get_running_loop().subprocess_exec(cls, *map(str, command), **options)
        process.transport = transport
        return process

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        pipes = enumerate((self.stdin, self.stdout, self.stderr))
        self._pipes_closed = {number: asyncio.Future() for number, pipe in pipes if pipe}

    def process_exited(self) -> None:
        super().process_exited()
        self.exited.set_result(None)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        super().pipe_connection_lost(fd, exc)
        self._pipes_closed[fd].set_result(None)

    async def close(self) -> None:
        """For a process that was killed. Its pipes stay open if they are unread, or held by one that left the group."""
        try:
            await asyncio.wait([self.exited], timeout=KILL_SECONDS)
            await asyncio.wait(self._pipes_closed.values(), timeout=GRACE_SECONDS)
        finally:
            if self.stdin and self.stdin.transport.get_write_buffer_size():
                self.stdin.transport.abort()
            self.transport.close()
        await asyncio.wait(self._pipes_closed.values(), timeout=GRACE_SECONDS)


class Child:
    """A program and everything it starts, in a process group that ends when we do, even by SIGKILL.

    The group's leader is a shell that waits for our end of its pipe to close and then kills the group.
    Closing the program's own input would not do: Gemini CLI stays until its pending requests return.
    """

    def __init__(self, process: _Process, leader: _Process | None) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.stdin, self.stdout = process.stdin, process.stdout
        self._process, self._leader = process, leader
        self._stderr = bytearray()
        self._draining = asyncio.create_task(_keep_tail(process.stderr, self._stderr))
        self._stopping: asyncio.Task[None] | None = None

    @classmethod
    async def start(
        cls, command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str], is_delegate: bool = True
    ) -> Self:
        """A delegate's files are private, and its priority is low, so that many at once do not delay our replies."""
        # Cancelled midway, asyncio kills the program alone and then waits for pipes that its descendants hold.
        starting = asyncio.create_task(cls._start(command, cwd=cwd, env=env, is_delegate=is_delegate))
        try:
            return await uninterrupted(starting)
        except asyncio.CancelledError:
            if not starting.cancelled() and not starting.exception():
                await starting.result().stop()
            raise

    @classmethod
    async def _start(
        cls, command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str], is_delegate: bool
    ) -> Self:
        if sys.platform == "win32":
            return cls(await _Process.start(command, cwd=cwd, env=env), None)
        nowhere = subprocess.DEVNULL
        leader = await _Process.start(
            ["/bin/sh", "-c", _LEADER], stdout=nowhere, stderr=nowhere, env={}, process_group=0
        )
        group = leader.transport.get_pid()
        try:
            process = await _Process.start(
                command, cwd=cwd, env=env, process_group=group, umask=0o077 if is_delegate else -1
            )
        except BaseException:
            _signal_group(group, signal.SIGKILL)
            await leader.close()
            raise
        if is_delegate:
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PGRP, group, os.nice(0) + NICENESS)
        return cls(process, leader)

    @property
    def stderr_tail(self) -> str:
        return self._stderr.decode(errors="replace").strip()

    @property
    def last_words(self) -> str:
        """The end of its standard error, without stack frames and warnings."""
        lines = [line for line in self.stderr_tail.splitlines() if not re.match(r"(?i)\s*(at |warning\b|$)", line)]
        return " ".join(lines[-4:])[-500:]

    async def lines(self, silence_seconds: float | None) -> AsyncIterator[bytes]:
        """Of any length. Raises `TimeoutError` after that much silence."""
        pending: list[bytes] = []
        while chunk := await asyncio.wait_for(self.stdout.read(1 << 20), silence_seconds):
            *whole, rest = chunk.split(b"\n")
            for line in whole:
                yield b"".join([*pending, line])
                pending.clear()
            pending.append(rest)
        yield b"".join(pending)

    @property
    def exit_code(self) -> int | None:
        return self._process.transport.get_returncode()

    async def wait(self, seconds: float) -> None:
        """Until the program ends, whether or not a descendant still holds its pipes."""
        await asyncio.wait([self._process.exited], timeout=seconds)

    async def stop(self) -> None:
        """Leaves no process and no open pipe, even if it is cancelled."""
        self._stopping = self._stopping or asyncio.create_task(self._stop())
        await uninterrupted(self._stopping)

    async def _stop(self) -> None:
        """Asks first: a Gemini CLI that is killed outright can leave a lock that delays the user's next start."""
        # Settled once, since SIGTERM also ends a leader that has not yet had a core to set its trap.
        group = self._leader.transport.get_pid() if self._leader and not self._leader.exited.done() else None
        self.stdin.close()
        try:
            if group:
                _signal_group(group, signal.SIGTERM)
                await self.wait(GRACE_SECONDS)
        finally:
            if group:
                _signal_group(group, signal.SIGKILL)
            if self.exit_code is None:
                # The transport's own `kill` may reap it, and its exit code is then lost.
                with contextlib.suppress(OSError):
                    os.kill(self._process.transport.get_pid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            await asyncio.gather(*(each.close() for each in (self._process, self._leader) if each))
        await self._draining


def _signal_group(group: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
