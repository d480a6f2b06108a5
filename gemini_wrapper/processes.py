"""Running other programs, so that none of them outlives us."""

import asyncio
import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

TAIL_BYTES = 16_000
GRACE_SECONDS = 0.15
NICENESS = 5
_LEADER = "trap '' TERM; read _; kill -TERM 0; sleep 0.3; kill -KILL 0"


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
        await asyncio.wait([printed], timeout=GRACE_SECONDS)
        printed.cancel()
    return Finished(exit_code, f"{tail.decode(errors='replace')}\n{child.stderr_tail}".strip())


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


class Child:
    """A program and everything it starts, in a process group that ends when we do, even by SIGKILL.

    The group's leader is a shell that waits for our end of its pipe to close and then kills the group.
    Closing the program's own input would not do: Gemini CLI stays until its pending requests return.
    """

    def __init__(self, process: asyncio.subprocess.Process, leader: asyncio.subprocess.Process | None) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.stdin, self.stdout = process.stdin, process.stdout
        self._process, self._leader = process, leader
        self._stderr = bytearray()
        self._draining = asyncio.create_task(_keep_tail(process.stderr, self._stderr))

    @classmethod
    async def start(
        cls, command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str], is_delegate: bool = True
    ) -> Self:
        """A delegate's files are private, and its priority is low, so that many at once do not delay our replies."""
        pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        leader = None
        if sys.platform != "win32":
            leader = await asyncio.create_subprocess_exec(
                "/bin/sh",
                "-c",
                _LEADER,
                stdin=pipe,
                stdout=nowhere,
                stderr=nowhere,
                env={},
                process_group=0,
            )
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=cwd,
                env=env,
                **({"process_group": leader.pid, "umask": 0o077 if is_delegate else -1} if leader else {}),  # type: ignore[arg-type]
            )
        except BaseException:
            if leader:
                await leader.communicate(b"\n")
            raise
        if leader and is_delegate:
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PGRP, leader.pid, os.nice(0) + NICENESS)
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
        return self._process.returncode

    async def stop(self) -> None:
        """Asks first: a Gemini CLI that is killed outright can leave a lock that delays the user's next start."""
        self.stdin.close()
        try:
            self._signal(force=False)
            await self.wait(GRACE_SECONDS)
        finally:
            self._signal(force=True)
        await self.wait(2)
        if self._leader:
            await self._leader.wait()
        await asyncio.wait([self._draining], timeout=GRACE_SECONDS)

    async def discard_output(self) -> None:
        """What nobody reads keeps its pipe open."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.stdout.read(), GRACE_SECONDS)

    def _signal(self, *, force: bool) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if self._leader and self._leader.returncode is None:
                os.killpg(self._leader.pid, signal.SIGKILL if force else signal.SIGTERM)
            else:
                self._process.kill()

    async def wait(self, seconds: float) -> None:
        """Until the program ends. `Process.wait` would also wait for any descendant that holds its pipes."""
        deadline, pause = time.monotonic() + seconds, 0.001
        while self.exit_code is None and time.monotonic() < deadline:
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, 0.05)
