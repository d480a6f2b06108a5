"""Each runner's command line. Nothing in one comes from a model, and only paths come from a tool's arguments."""

import os
import posixpath
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

from gemini_wrapper.context.layout import folders_above
from gemini_wrapper.syntax.languages import SCRIPTS, language_of

Words = list[str]


@dataclass(frozen=True)
class Invocation:
    """Paths are relative to `folder`."""

    folder: Path
    tests: Sequence[str]
    """None named means the whole suite."""
    sources: Sequence[str]
    output: Path
    """An empty folder outside the project."""
    narrowing: Sequence[str] = ()
    """pytest's options for leaving tests out."""
    is_copy: bool = False

    @property
    def results(self) -> Path:
        return self.output / "results"

    @property
    def coverage(self) -> Path:
        return self.output / "lcov.info"

    @property
    def test_words(self) -> Words:
        return [f"./{path}" for path in self.tests]


class Runner(ABC):
    name: str
    counts_branches = False
    """Whether its own total includes branches, where the project measures them."""
    for_coverage: str
    """What to do when it cannot measure coverage."""
    languages: tuple[str, ...] = ()
    """None named means any."""

    def handles(self, path: str) -> bool:
        return not self.languages or language_of(path) in self.languages

    @abstractmethod
    def commands(self, run: Invocation) -> Iterator[Words]:
        """The one that runs the tests, then any that writes a report."""

    def environment(self, run: Invocation) -> dict[str, str]:
        return {}


@dataclass
class Pytest(Runner):
    venv: Path
    name = "pytest"
    languages = ("python",)
    counts_branches = True
    for_coverage = "Install pytest-cov in the project's virtual environment."

    def commands(self, run: Invocation) -> Iterator[Words]:
        (run.output / "gemini_wrapper_plugin.py").write_bytes(
            (resources.files(__package__) / "pytest_plugin.py").read_bytes()
        )
        python = str(self._programs / "python")
        pytest = [
            "-m",
            "pytest",
            "-p",
            "gemini_wrapper_plugin",
            "-o",
            f"cache_dir={run.output / 'cache'}",
            "--color=no",
        ]
        pytest += [f"--junitxml={run.results}", "--maxfail=0", "--continue-on-collection-errors"]
        # Less verbose, it shortens long values, and a secret with its middle cut out can no longer be recognised.
        pytest += ["-vvv", *run.narrowing, *run.test_words]
        folders = {posixpath.dirname(path) for path in run.sources}
        measured = sorted(f"./{each}" for each in folders if not folders & {*folders_above(each)})
        if self._has("pytest_cov"):
            yield [python, *pytest, *(f"--cov={each}" for each in measured)]
        elif self._has("coverage"):
            yield [python, "-m", "coverage", "run", f"--source={','.join(measured)}", *pytest]
            yield [python, "-m", "coverage", "combine", "--append", "--quiet"]
        else:
            yield [python, *pytest]
            return
        yield [python, "-m", "coverage", "json", "--ignore-errors", "--fail-under=0", "-o", str(run.coverage)]

    def environment(self, run: Invocation) -> dict[str, str]:
        # An editable install points at the original, so a copy must come first on the import path.
        roots = sorted({_import_root(run.folder, path) for path in run.sources}) if run.is_copy else []
        return {
            "PYTHONPATH": os.pathsep.join(map(str, [*roots, run.output])),
            "PYTHONDONTWRITEBYTECODE": "1",
            "COVERAGE_FILE": str(run.output / "coverage"),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(run.output / "hypothesis"),
            "VIRTUAL_ENV": str(self.venv),
            "PATH": str(self._programs),
        }

    @property
    def _programs(self) -> Path:
        return self.venv / ("Scripts" if sys.platform == "win32" else "bin")

    def _has(self, package: str) -> bool:
        """Whether the environment has it, in a folder of its own or one that a `.pth` file adds."""
        sites = [*self.venv.glob("lib*/*/site-packages"), self.venv / "Lib/site-packages"]
        added = [Path(line) for site in sites for file in site.glob("*.pth") for line in file.read_text().splitlines()]
        return any(os.path.isdir(folder / package) for folder in (*sites, *added))  # noqa: PTH112


@dataclass
class Vitest(Runner):
    program: Path
    name = "vitest"
    languages = SCRIPTS
    for_coverage = "Install @vitest/coverage-v8."

    def commands(self, run: Invocation) -> Iterator[Words]:
        words = [str(self.program), "run", "--reporter=json", f"--outputFile={run.results}", "--no-cache", "--bail=0"]
        providers = [
            each.name.removeprefix("coverage-") for each in self.program.parent.parent.glob("@vitest/coverage-*")
        ]
        words += [f"--coverage.enabled={str(bool(providers)).lower()}", "--passWithNoTests"]
        if providers:
            words += [f"--coverage.reportsDirectory={run.output / 'report'}", "--coverage.reporter=lcovonly"]
            words += ["--coverage.reportOnFailure", *(f"--coverage.include={each}" for each in _globs(run.sources))]
            words += [f"--coverage.provider={providers[0]}"] * (len(providers) == 1)
        yield words + [str(run.folder / path) for path in run.tests]

    def environment(self, run: Invocation) -> dict[str, str]:
        return {"CI": "true"}  # Otherwise it writes the snapshots that are missing.


@dataclass
class Jest(Runner):
    program: Path
    name = "jest"
    languages = SCRIPTS
    for_coverage = "Check that jest --coverage works."

    def commands(self, run: Invocation) -> Iterator[Words]:
        words = [str(self.program), "--ci", "--json", f"--outputFile={run.results}", "--reporters=default", "--bail=0"]
        words += ["--coverage", f"--coverageDirectory={run.output / 'report'}", "--coverageReporters=lcovonly"]
        words += [
            *(f"--collectCoverageFrom={each}" for each in _globs(run.sources)),
            "--passWithNoTests",
            "--no-watchman",
        ]
        yield words + (["--runTestsByPath", *run.test_words] if run.tests else [])


@dataclass
class Custom(Runner):
    words: Sequence[str]
    name: str = field(init=False)
    for_coverage = "Have the command write LCOV or Cobertura to {coverage}."

    def __post_init__(self) -> None:
        self.name = Path(self.words[0]).name

    def commands(self, run: Invocation) -> Iterator[Words]:
        filled = [
            word.replace("{junit}", str(run.results)).replace("{coverage}", str(run.coverage)) for word in self.words
        ]
        yield [each for word in filled for each in (run.test_words if word == "{tests}" else [word])]


def _import_root(folder: Path, path: str) -> Path:
    """The folder above a file's outermost package."""
    packages = [each for each in folders_above(path) if (folder / each / "__init__.py").exists()]
    return (folder / packages[0]).parent if packages else folder / ("src" if path.startswith("src/") else "")


def _globs(paths: Sequence[str]) -> list[str]:
    """Few enough for a command line. What they match beyond the sources is dropped from the report."""
    tops = {(path.partition("/")[0] + "/**/" if "/" in path else "", posixpath.splitext(path)[1]) for path in paths}
    return sorted(f"{top}*{suffix}" for top, suffix in tops)
