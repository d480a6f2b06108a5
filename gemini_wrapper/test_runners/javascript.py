"""The command lines of jest and vitest."""

import os
import posixpath
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gemini_wrapper.errors import InputError
from gemini_wrapper.settings import variable
from gemini_wrapper.syntax.languages import SCRIPTS
from gemini_wrapper.test_runners.commands import Command, Invocation, Plan, Runner, Words
from gemini_wrapper.test_runners.package_scripts import Call, TestScript, read_manifest
from gemini_wrapper.test_runners.script_options import merge_options, parse_arguments

_FOR_COVERAGE = {"vitest": "Install @vitest/coverage-v8.", "jest": "Check that jest --coverage works."}


def find_javascript_runner(folders: Sequence[Path]) -> Runner | None:
    """The one that the first folder's test script starts, else one that its package.json names and is installed."""
    if calls := TestScript(folders[0], {}).calls:
        return JavaScript(calls[0].runner, folders)
    manifest = str(read_manifest(folders[0]))
    for name in _FOR_COVERAGE:
        if name in manifest and shutil.which(name, path=_programs(folders)):
            return JavaScript(name, folders)
    return None


@dataclass
class JavaScript(Runner):
    name: str
    folders: Sequence[Path]
    """The project's own, then those above it, where a workspace installs its packages."""
    languages = SCRIPTS

    def __post_init__(self) -> None:
        self.for_coverage = _FOR_COVERAGE[self.name]

    async def plan(self, run: Invocation) -> Plan:
        script = TestScript(run.folder, run.env)
        calls = script.calls or [Call(run.folder, run.env, self.name, [self.name])]
        shares = [(call, _admitted(call, run)) for call in calls]
        if run.tests:
            shares = [(call, tests) for call, tests in shares if tests] or [(calls[0], list(run.tests))]
        commands = [
            self._command(call, replace(run, tests=tests, output=run.output / str(number)))
            for number, (call, tests) in enumerate(shares)
        ]
        skipped = ", ".join(dict.fromkeys(script.skipped))
        warning = f"Only {self.name} was run, not these parts of the test script: {skipped}."
        return Plan(commands, [f"{warning} If the tests need them, run them first."] if skipped else [])

    def _command(self, call: Call, run: Invocation) -> Command:
        run.output.mkdir()
        folders = [call.cwd, *self.folders]
        # Without CI, vitest writes the snapshots that are missing, and jest's front ends watch.
        env = {**call.env, "PATH": _programs(folders) + os.pathsep + call.env["PATH"], "CI": "true"}
        options, filters = parse_arguments(call.runner, call.arguments)
        named = [str(run.folder / path) for path in run.tests]
        root = call.cwd
        if call.runner == "jest":
            ours = _jest_options(run, _globs(run, root))
            words = [*(named or filters), *merge_options(options, ours)]
        else:
            root /= next((each.value for each in options if each.name in ("root", "r")), "")
            ours = _vitest_options(run, _globs(run, root), folders)
            words = ["run", *(named or filters), *merge_options(options, ours)]
        program = _installed(call.program[0], call.cwd, env)
        return Command(
            [program, *call.program[1:], *words], call.cwd, env, run.results, run.output / "report/lcov.info", root
        )


def _jest_options(run: Invocation, globs: Words) -> Words:
    words = ["--ci", "--json", f"--outputFile={run.results}", "--reporters=default", "--bail=0", "--passWithNoTests"]
    words += ["--coverage", f"--coverageDirectory={run.output / 'report'}", "--coverageReporters=lcovonly"]
    words += [f"--collectCoverageFrom={each}" for each in globs]
    return [*words, "--no-watchman", "--watchAll=false", *["--runTestsByPath"] * bool(run.tests)]


def _vitest_options(run: Invocation, globs: Words, folders: Sequence[Path]) -> Words:
    words = ["--reporter=json", f"--outputFile={run.results}", "--no-cache", "--bail=0", "--passWithNoTests"]
    words += ["--allowOnly"]  # Our setting CI would forbid it.
    packages = (each for folder in folders for each in folder.glob("node_modules/@vitest/coverage-*"))
    providers = sorted({each.name.removeprefix("coverage-") for each in packages})
    words += [f"--coverage.enabled={str(bool(providers)).lower()}"]
    if providers:
        words += [f"--coverage.reportsDirectory={run.output / 'report'}", "--coverage.reporter=lcovonly"]
        words += ["--coverage.reportOnFailure", *(f"--coverage.include={each}" for each in globs)]
        words += [f"--coverage.provider={providers[0]}"] * (len(providers) == 1)
    return words


def _admitted(call: Call, run: Invocation) -> list[str]:
    """Those of the named tests that pass the call's own filters, which are substrings or regular expressions."""
    _, filters = parse_arguments(call.runner, call.arguments)

    def passes(path: str, wanted: str) -> bool:
        try:
            return wanted.removeprefix("./") in path or bool(re.search(wanted, path, re.IGNORECASE))
        except re.error:
            return False

    inside = [path for path in run.tests if (run.folder / path).is_relative_to(call.cwd)]
    return [path for path in inside if not filters or any(passes(f"/{path}", each) for each in filters)]


def _programs(folders: Sequence[Path]) -> str:
    return os.pathsep.join(str(folder / "node_modules" / ".bin") for folder in folders)


def _installed(name: str, cwd: Path, env: Mapping[str, str]) -> str:
    if program := shutil.which(cwd / name if "/" in name else name, path=env["PATH"]):
        return str(program)
    raise InputError(
        f"The test script needs {name}, which is not installed. Install the project's dependencies, "
        f"or have the user set {variable('test_commands')}."
    )


def _globs(run: Invocation, root: Path) -> Words:
    """Few enough for a command line. What they match beyond the sources is dropped from the report."""
    paths = [
        (run.folder / path).relative_to(root).as_posix()
        for path in run.sources
        if (run.folder / path).is_relative_to(root)
    ]
    # They count from the configured root, which is often a folder further down, such as `src`.
    paths += [path.partition("/")[2] for path in paths if "/" in path]
    tops = {(path.partition("/")[0] + "/**/" if "/" in path else "", posixpath.splitext(path)[1]) for path in paths}
    return sorted(f"{top}*{suffix}" for top, suffix in tops)
