"""What every backend that is a program has in common."""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

from gemini_wrapper.disk import make_private_folder
from gemini_wrapper.errors import CrashError, SilenceError
from gemini_wrapper.formatting import Json
from gemini_wrapper.models.base import Backend
from gemini_wrapper.processes import Child, Finished, run_program
from gemini_wrapper.programs import environment_for, find_program
from gemini_wrapper.settings import Settings, cache_folder, variable

QUESTION_SECONDS = 20


class ProgramBackend(Backend):
    title: str
    package: str | None = None
    """On npm."""
    login_variables: Sequence[str] = ()
    """All that it gets of our environment beyond the basics, so no other vendor's key."""

    def __init__(self, settings: Settings, command: str | None) -> None:
        self.settings, self._command = settings, command
        self._versions: dict[Path, str] = {}
        # A start holds the event loop until the new process gets a core. In turn, other work gets in between.
        self._starting = asyncio.Lock()

    def missing(self) -> str | None:
        if find_program(self._command or self.name):
            return None
        if self._command:
            return f"{self.title}'s command is set to {self._command}, which is not a program"
        return f"{self.title} is not installed (npm install -g {self.package})"

    @property
    def program(self) -> Path:
        program = find_program(self._command or self.name)
        if program is None:
            raise CrashError(f"{self.missing()}.")
        return program

    async def details(self) -> Json:
        program = self.program
        version = self._versions.get(program) or self._packaged_version(program) or await self._printed_version(program)
        if version:
            self._versions[program] = version
        return {"path": str(program), "version": version or "unknown"}

    def environment(self) -> dict[str, str]:
        return environment_for(self.program, self.login_variables) | {variable("depth"): str(self.settings.depth + 1)}

    def empty_folder(self) -> Path:
        """Where it runs, since a CLI loads hooks and settings from its working folder."""
        make_private_folder(folder := cache_folder() / self.name / "empty")
        return folder

    @contextlib.asynccontextmanager
    async def running(
        self, arguments: Sequence[str], *, cwd: Path, env: Mapping[str, str], stdin: bytes
    ) -> AsyncIterator[Child]:
        """The prompt goes on standard input, so no caller's text is ever on a command line."""
        try:
            async with self._starting:
                child = await Child.start([self.program, *arguments], cwd=cwd, env=self.environment() | dict(env))
        except OSError as error:
            raise CrashError(f"Cannot start {self.title}: {error}") from None
        try:
            child.stdin.write(stdin)
            child.stdin.close()
            yield child
        finally:
            await child.stop()

    async def events(self, child: Child, *, silence_seconds: float | None) -> AsyncIterator[Json]:
        """The JSON objects that it prints, one a line, until it ends."""
        try:
            async for line in child.lines(silence_seconds):
                with contextlib.suppress(ValueError):
                    if isinstance(event := json.loads(line), dict):
                        yield event
        except TimeoutError:
            raise SilenceError(f"{self.title} sent nothing for {silence_seconds:g} s.") from None
        await child.wait(2)

    async def succeeds(self, *arguments: str) -> bool:
        return (await self._ask(self.program, *arguments)).exit_code == 0

    async def _ask(self, program: Path, *arguments: str) -> Finished:
        folder = await asyncio.to_thread(self.empty_folder)
        return await run_program([program, *arguments], cwd=folder, env=self.environment(), seconds=QUESTION_SECONDS)

    def _packaged_version(self, program: Path) -> str | None:
        """Asking a Node program takes most of a second, and many seconds on a busy machine."""
        file = program.resolve()
        for folder in file.parents[:3]:
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
                manifest = json.loads((folder / "package.json").read_bytes())
                name, entries = manifest["name"], manifest.get("bin", {})
                programs = [folder / each for each in (entries.values() if isinstance(entries, dict) else [entries])]
                return str(manifest["version"]) if name == self.package or file in programs else None
        return None

    async def _printed_version(self, program: Path) -> str | None:
        with contextlib.suppress(OSError):
            if found := re.search(r"\d+\.\d+[\w.-]*", (await self._ask(program, "--version")).output):
                return found[0]
        return None
