"""pytest's command line."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from gemini_wrapper.project.layout import folders_above
from gemini_wrapper.test_runners.commands import Command, Invocation, Plan, Runner
from gemini_wrapper.test_runners.interpreters import Interpreter, find_interpreter


@dataclass
class Pytest(Runner):
    folders: Sequence[Path]
    """The project's own, then those above it."""
    _interpreter: Interpreter | None = None
    name = "pytest"
    languages = ("python",)
    counts_branches = True
    for_coverage = "Install pytest-cov in the environment that has pytest."

    async def plan(self, run: Invocation) -> Plan:
        python = self._interpreter = self._interpreter or await find_interpreter(self.folders, run.env, run.output)
        plugin = (resources.files(__package__) / "pytest_plugin.py").read_bytes()
        (run.output / "gemini_wrapper_plugin.py").write_bytes(plugin)
        pytest = ["pytest", "-p", "gemini_wrapper_plugin", "-o", f"cache_dir={run.output / 'cache'}", "--color=no"]
        pytest += [f"--junitxml={run.results}", "--maxfail=0", "--continue-on-collection-errors"]
        # Less verbose, it shortens long values, and a secret with its middle cut out can no longer be recognised.
        pytest += ["-vvv", *run.narrowing, *run.test_words]
        folders = {posixpath.dirname(path) for path in run.sources}
        measured = sorted(f"./{each}" for each in folders if not folders & {*folders_above(each)})
        env = _environment(run, python)

        def module(*words: str, results: Path | None = None, coverage: Path | None = None) -> Command:
            return Command([python.executable, "-m", *words], run.folder, env, results, coverage)

        report = module(
            "coverage", "json", "--ignore-errors", "--fail-under=0", "-o", str(run.coverage), coverage=run.coverage
        )
        if "pytest_cov" in python.modules:
            commands = [module(*pytest, *(f"--cov={each}" for each in measured), results=run.results), report]
        elif "coverage" in python.modules:
            tests = module("coverage", "run", f"--source={','.join(measured)}", "-m", *pytest, results=run.results)
            commands = [tests, module("coverage", "combine", "--append", "--quiet"), report]
        else:
            commands = [module(*pytest, results=run.results)]
        return Plan(commands, python.warnings)


def _environment(run: Invocation, python: Interpreter) -> dict[str, str]:
    # An editable install points at the original, so a copy must come first on the import path.
    roots = sorted({_import_root(run.folder, path) for path in run.sources}) if run.is_copy else []
    import_path = [*roots, run.output, python.env.get("PYTHONPATH")]
    return python.env | {
        "PYTHONPATH": os.pathsep.join(map(str, filter(None, import_path))),
        "PYTHONDONTWRITEBYTECODE": "1",
        "COVERAGE_FILE": str(run.output / "coverage"),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(run.output / "hypothesis"),
    }


def _import_root(folder: Path, path: str) -> Path:
    """The folder above a file's outermost package."""
    packages = [each for each in folders_above(path) if (folder / each / "__init__.py").exists()]
    return (folder / packages[0]).parent if packages else folder / ("src" if path.startswith("src/") else "")
