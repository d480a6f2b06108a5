"""Running a project's tests, in place or in a scratch copy, and what came of it."""

import asyncio
import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import ParseError

from gemini_wrapper.domain.base import Record
from gemini_wrapper.errors import RunnerError
from gemini_wrapper.formatting import clip
from gemini_wrapper.processes import Finished, run_program
from gemini_wrapper.programs import environment_for
from gemini_wrapper.settings import Settings, variable
from gemini_wrapper.test_runners.commands import Command, Invocation, Runner
from gemini_wrapper.test_runners.output import OutputFilter
from gemini_wrapper.test_runners.reports import Case, FileCoverage, read_cases, read_coverage
from gemini_wrapper.test_runners.scratch import copy_project
from gemini_wrapper.test_runners.traces import without_library_frames

TOOLCHAIN_VARIABLES = (
    *("GOPATH", "GOROOT", "GOCACHE", "GOMODCACHE", "GOFLAGS", "CARGO_HOME", "RUSTUP_*", "JAVA_HOME", "GEM_*"),
    *("DOTNET_ROOT", "NODE_OPTIONS", "NODE_PATH", "PYENV_*", "LD_LIBRARY_PATH", "DJANGO_SETTINGS_MODULE"),
    *("PYTHONPATH", "PYTHONUSERBASE", "ASDF_DIR", "ASDF_DATA_DIR", "ASDF_*_VERSION", "MISE_*_DIR", "MISE_*_VERSION"),
)
TRACE_CHARACTERS = 4_000


class SuiteRun(Record):
    """Masked, with paths relative to the job's cwd."""

    passed: int = 0
    skipped: int = 0
    failures: list[Case] = []
    files: dict[str, FileCoverage] | None = None
    coverage: float | None = None
    complaint: str | None = None
    """What the runner printed last, if it failed although no test did."""
    warnings: list[str] = []
    """Where the run may differ from the project's own command."""


@dataclass(frozen=True)
class Suite:
    runner: Runner
    base: Path
    """What paths are relative to."""
    folder: Path
    """Where the runner starts."""
    sources: Sequence[str]
    tests: Sequence[str]
    """None named means all."""
    narrowing: Sequence[str]
    settings: Settings
    output: OutputFilter

    async def run(self) -> SuiteRun:
        return await self.run_with({}, self.tests)

    async def run_with(self, added: Mapping[str, str], tests: Sequence[str]) -> SuiteRun:
        """With files `added`, the run is in a copy of the project that has them."""
        narrowing = () if added and set(tests) == set(added) else self.narrowing
        with tempfile.TemporaryDirectory(prefix="gemini-wrapper-", ignore_cleanup_errors=True) as name:
            (output := Path(name).resolve() / "output").mkdir()
            base, top = self.base, Path(os.path.commonpath([self.base, self.folder]))
            if added:
                base = await asyncio.to_thread(copy_project, top, base, output.parent / "copy", added)
            folder = Path(os.path.normpath(base / os.path.relpath(self.folder, self.base)))
            inside = [
                [Path(os.path.relpath(base / path, folder)).as_posix() for path in own] for own in (tests, self.sources)
            ]
            env = environment_for(Path(), (*TOOLCHAIN_VARIABLES, *map(str.upper, self.settings.test_variables)))
            run = Invocation(folder, inside[0], inside[1], output, env, narrowing, is_copy=bool(added))
            plan = await self.runner.plan(run)
            deadline = time.monotonic() + self.settings.test_seconds
            ran = [(command, await self._execute(command, deadline)) for command in plan.commands]
            outcome = await asyncio.to_thread(self._read, ran, base)
            outcome.warnings = [self.output.masked(each) for each in plan.warnings]
            return outcome

    async def _execute(self, command: Command, deadline: float) -> Finished:
        env = {**command.env, "NO_COLOR": "1"}
        try:
            done = await run_program(command.words, cwd=command.cwd, env=env, seconds=deadline - time.monotonic())
        except OSError as error:
            raise RunnerError(f"Cannot run {self.runner.name}: {error}") from None
        if done.exit_code is None:
            limit = f"{self.settings.test_seconds:g} s ({variable('test_seconds')})"
            raise RunnerError(f"The tests did not end within {limit}. Last output: {self._last(done.output)}")
        # pytest's codes for an interruption, an internal error and wrong usage.
        is_cut_short = self.runner.name == "pytest" and done.exit_code not in (0, 1, 5)
        if command.results and (is_cut_short or not command.results.exists()):
            last = self._last(done.output)
            raise RunnerError(f"{self.runner.name} exited with {done.exit_code} and no full report: {last}")
        return done

    def _read(self, ran: Sequence[tuple[Command, Finished]], base: Path) -> SuiteRun:
        cases: list[Case] = []
        files: dict[str, FileCoverage] = {}
        complaint = None
        for command, done in ran:
            try:
                own = read_cases(command.results) if command.results else []
                for path, file in self._coverage(command, base).items():
                    files[path] = files[path].joined(file) if path in files else file
            except (ParseError, ValueError, KeyError) as error:
                raise RunnerError(
                    f"Cannot read {self.runner.name}'s report ({error!r}). Last output: {self._last(done.output)}"
                ) from None
            if done.exit_code and own and all(each.outcome != "failed" for each in own):
                complaint = f"{self.runner.name} exited with {done.exit_code}: {self._last(done.output, 350)}"
            cases += own

        def clean(text: str) -> str:
            return self.output.masked(text.replace(f"{base}/", ""))

        failures = [
            Case(
                name=clean(each.name),
                outcome="failed",
                message=clip(clean(each.message), 600),
                trace=_ends(without_library_frames(self.output.trace(each.trace.replace(f"{base}/", "")))),
            )
            for each in cases
            if each.outcome == "failed"
        ]
        passed = sum(each.outcome == "passed" for each in cases)
        outcome = SuiteRun(passed=passed, skipped=len(cases) - passed - len(failures), failures=failures)
        outcome.complaint = complaint
        if files:
            outcome.files = files
            outcome.coverage = _percentage(files, with_branches=self.runner.counts_branches)
        return outcome

    def _coverage(self, command: Command, base: Path) -> dict[str, FileCoverage]:
        if not command.coverage or not command.coverage.exists():
            return {}
        sources, root = set(self.sources), command.root or command.cwd

        @cache
        def source_named(spelling: str) -> str | None:
            path = Path(os.path.relpath(root / spelling, base)).as_posix()
            # Go's reports start each path with the module's name.
            endings = (spelling.split("/", count)[-1] for count in range(1, 6) if not (root / spelling).exists())
            return next((each for each in (path, *endings) if each in sources), None)

        return read_coverage(command.coverage, lambda names: next(filter(None, map(source_named, names)), None))

    def _last(self, output: str, characters: int = 1_200) -> str:
        return self.output.trace(output)[-characters:]


def _percentage(files: Mapping[str, FileCoverage], *, with_branches: bool) -> float:
    reached = sum(len(file.covered) + file.branches_covered * with_branches for file in files.values())
    total = sum(len(file.covered) + len(file.missed) + file.branches * with_branches for file in files.values())
    return round(100 * reached / total, 2)


def _ends(trace: str) -> str:
    half = TRACE_CHARACTERS // 2
    return trace if len(trace) <= TRACE_CHARACTERS else f"{trace[:half]}\n…\n{trace[-half:]}"
