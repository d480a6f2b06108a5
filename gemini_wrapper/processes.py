"""Finding and running other programs, so that none of them outlives us."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, Self

TAIL_BYTES = 16_000
GRACE_SECONDS = 0.15
_LEADER = "trap '' TERM; read _; kill -TERM 0; sleep 0.3; kill -KILL 0"

# Desktop clients start us with a bare PATH. Relative entries are below the home folder.
INSTALL_FOLDERS = (
    ".nvm/versions/node/*/bin",
    ".local/share/fnm/node-versions/*/installation/bin",
    ".volta/bin",
    ".bun/bin",
    ".npm-global/bin",
    ".local/share/pnpm",
    ".local/bin",
    "AppData/Roaming/npm",
    "/opt/homebrew/bin",
    "/usr/local/bin",
)

# What any program needs to find its files, its login and the network.
BASIC_VARIABLES = (
    *("HOME", "PATH", "USER", "LOGNAME", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_*", "DBUS_SESSION_BUS_ADDRESS"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_*", "NODE_EXTRA_CA_CERTS"),
    *("SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"),
)
_AGENT_CONFIGURATION = re.compile(
    r"(?i)(^|/)(\.(gemini|claude|codex|agents|git)(/|$)|(\.mcp\.json|\.env|(agents|claude|gemini)(\.\w+)?\.md)$)"
)


def is_agent_configuration(path: str) -> bool:
    """Whether a CLI that is started in a folder would load or obey this file of it."""
    return bool(_AGENT_CONFIGURATION.search(path))


def find_program(name: str) -> Path | None:
    """`name` as a path, else on PATH, else in the usual install folders, the newest version first."""
    found = shutil.which(Path(name).expanduser()) or shutil.which(name, path=os.pathsep.join(_install_folders()))
    return Path(found).absolute() if found else None


def _install_folders() -> list[str]:
    def version(folder: Path) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", str(folder))]

    home = Path.home()
    return [
        str(folder)
        for entry in INSTALL_FOLDERS
        for folder in (sorted(home.glob(entry), key=version, reverse=True) if "*" in entry else [home / entry])
    ]


def environment_for(program: Path, allowed: Sequence[str] = ()) -> dict[str, str]:
    """Our environment cut down to the basics and `allowed`, with a PATH on which an npm program finds node."""
    patterns = (*BASIC_VARIABLES, *allowed)
    kept = {name: value for name, value in os.environ.items() if any(fnmatchcase(name.upper(), p) for p in patterns)}
    node = shutil.which("node", path=program.parent) or find_program("node")
    folders = [str(Path(node).parent)] if node else []
    return kept | {"PATH": os.pathsep.join([*folders, kept.get("PATH", os.defpath)])}


class Finished(NamedTuple):
    exit_code: int | None
    """None if it ran out of time."""
    output: str
    """The end of what it printed."""


async def run_program(
    command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str], seconds: float, stdin: bytes = b""
) -> Finished:
    """Whatever the program started ends with it."""
    child = await Child.start(command, cwd=cwd, env=env, umask=-1)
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
        cls, command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str], umask: int = 0o077
    ) -> Self:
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
                **({"process_group": leader.pid, "umask": umask} if leader else {}),  # type: ignore[arg-type]
            )
        except BaseException:
            if leader:
                await leader.communicate(b"\n")
            raise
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
