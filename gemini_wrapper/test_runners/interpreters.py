"""Finding the Python in which a project's pytest runs. Nothing is created, installed or synced."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncGenerator, Mapping, Sequence
from importlib import resources
from pathlib import Path

from gemini_wrapper.domain.base import Record
from gemini_wrapper.errors import InputError, RunnerError
from gemini_wrapper.processes import run_program
from gemini_wrapper.programs import environment_for, find_program
from gemini_wrapper.settings import variable
from gemini_wrapper.test_runners import conda
from gemini_wrapper.test_runners.commands import Words

QUESTION_SECONDS = 60
# What tells Poetry and Pipenv where their environments are. Their other variables may hold passwords.
LOCATION_VARIABLES = (
    *("POETRY_HOME", "POETRY_*_DIR", "POETRY_VIRTUALENVS_*", "WORKON_HOME", "PIPENV_VENV_*", "PIPENV_CUSTOM_VENV_NAME"),
    *("PIPENV_PYTHON", "PIPENV_PIPFILE", "PIPENV_DOTENV_LOCATION", "PIPENV_DONT_LOAD_ENV"),
)
_REMEDIES = {"uv": "uv sync", "poetry": "poetry install", "pipenv": "pipenv install --dev", "conda": "conda env create"}


class Interpreter(Record):
    executable: str
    env: dict[str, str]
    """As an activation or a shim leaves it."""
    import_path: list[str]
    modules: list[str]
    """Those of pytest, pytest_cov and coverage that it can import."""
    warnings: list[str] = []


async def find_interpreter(folders: Sequence[Path], env: Mapping[str, str], scratch: Path) -> Interpreter:
    """The first that has pytest. `folders` are the project's own, then those above it."""
    probe, managers = _Probe(folders[0], env, scratch), _managers(folders)
    expects_own = bool(managers)
    async with contextlib.aclosing(_own_interpreters(folders, managers, probe)) as own:
        async for found in own:
            if found and "pytest" in found.modules:
                return found
            expects_own = True
    remedy = " or ".join(_REMEDIES[name] for name in managers)
    remedy = f"Run {remedy}" if remedy else "Install pytest in the project's environment"
    async with contextlib.aclosing(_other_interpreters(probe)) as others:
        async for found in others:
            if found and "pytest" in found.modules:
                warning = f"The project has no environment with pytest, so {found.executable} ran the tests."
                found.warnings = [f"{warning} {remedy} if imports fail."] if expects_own else []
                return found
    raise InputError(
        f"{folders[0]} has no virtual environment with pytest in it, and pytest is not on PATH. "
        f"{remedy}, or have the user set {variable('test_commands')}."
    )


class _Probe:
    """Asks a Python about itself, since no look at its folder tells what a shim or a `.pth` file does."""

    def __init__(self, cwd: Path, env: Mapping[str, str], scratch: Path) -> None:
        # `env` has node's folder first. Its Python could be another than the one by which Poetry names an environment.
        path = os.pathsep.join(filter(None, (os.environ.get("PATH"), env["PATH"])))
        self.env = {**env, "PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
        self._cwd, self._scratch = cwd, scratch

    async def python(self, command: Words, variables: Mapping[str, str] | None = None) -> Interpreter | None:
        script = self._new_script()
        return await self._describe([*command, str(script)], script, variables or {})

    async def environment(self, prefix: Path) -> Interpreter | None:
        programs = [prefix / "bin", prefix / "Scripts", prefix, prefix / "Library/bin"]
        path = os.pathsep.join(str(each) for each in programs if each.is_dir())
        if not (python := shutil.which("python", path=path)):
            return None
        variables = {"PATH": path + os.pathsep + self.env["PATH"]}
        if conda.is_environment(prefix):
            return await self.python([*conda.activation(prefix), python], variables | conda.variables(prefix))
        return await self.python([python], variables | {"VIRTUAL_ENV": str(prefix)})

    async def pytest(self, program: Path) -> Interpreter | None:
        """The Python behind it. A plugin would not load in pipx's, which ignores PYTHONPATH; a conftest.py does."""
        script = self._new_script()
        (options := script.with_name("pytest.ini")).write_text("[pytest]\n")
        command = [str(program), "-c", str(options), f"--confcutdir={script.parent}", str(script.parent)]
        behind = await self._describe(command, script, {})
        if behind and (plain := await self.python([behind.executable], behind.env)) and "pytest" not in plain.modules:
            # The launcher itself adds to the import path, as Nix's do.
            added = [each for each in behind.import_path if each not in plain.import_path]
            behind.env["PYTHONPATH"] = os.pathsep.join(filter(None, [*added, behind.env.get("PYTHONPATH")]))
        return behind

    def _new_script(self) -> Path:
        script = Path(tempfile.mkdtemp(dir=self._scratch)) / "conftest.py"
        script.write_bytes((resources.files(__package__) / "probe.py").read_bytes())
        return script

    async def _describe(self, command: Words, script: Path, variables: Mapping[str, str]) -> Interpreter | None:
        await _ask(command, self._cwd, self.env | dict(variables))
        answer = script.with_name("description.json")
        return Interpreter.model_validate_json(answer.read_bytes()) if answer.exists() else None


async def _ask(command: Words, cwd: Path, env: Mapping[str, str]) -> str:
    """What it printed, or nothing if it failed."""
    try:
        done = await run_program(command, cwd=cwd, env=env, seconds=QUESTION_SECONDS)
    except OSError:
        return ""
    if done.exit_code is None:
        raise RunnerError(f"{command[0]} did not answer within {QUESTION_SECONDS} s. Check that it runs in {cwd}.")
    return "" if done.exit_code else done.output


def _managers(folders: Sequence[Path]) -> dict[str, Path]:
    """Each tool that the project uses for its environment, with the nearest folder that says so."""
    managers: dict[str, Path] = {}
    for folder in folders:
        manifest = folder / "pyproject.toml"
        text = manifest.read_text(errors="replace") if manifest.is_file() else ""
        signs = {
            "uv": (folder / "uv.lock").exists() or "[tool.uv" in text,
            "poetry": any((folder / name).exists() for name in ("poetry.lock", "poetry.toml"))
            or "[tool.poetry" in text
            or "poetry.core" in text,
            "pipenv": (folder / "Pipfile").exists(),
            "conda": conda.environment_file(folder),
        }
        managers |= {name: folder for name, sign in signs.items() if sign and name not in managers}
    return managers


async def _own_interpreters(
    folders: Sequence[Path], managers: Mapping[str, Path], probe: _Probe
) -> AsyncGenerator[Interpreter | None, None]:
    # A relative one starts at the root of uv's workspace, which may be any of the folders.
    named = os.environ.get("UV_PROJECT_ENVIRONMENT")
    for folder in folders if named and ("uv" in managers or not managers) else ():
        yield await probe.environment(folder / str(named))
    settings = environment_for(Path(), LOCATION_VARIABLES) | probe.env
    for name, question in (("poetry", ["env", "info", "--path"]), ("pipenv", ["--venv"])):
        if name in managers and (tool := find_program(name)):
            answer = await _ask([str(tool), *question], managers[name], settings)
            for prefix in filter(Path.is_absolute, map(Path, answer.splitlines())):
                # `pipenv run` loads .env. It would also create an environment that is missing.
                if name == "pipenv" and prefix.is_dir():
                    pipfile = {"PIPENV_PIPFILE": str(managers[name] / "Pipfile")}
                    yield await probe.python([str(tool), "run", "python"], pipfile | settings)
                yield await probe.environment(prefix)
    for prefix in (folder / name for folder in folders for name in (".venv", "venv", "env", ".env")):
        if (prefix / "pyvenv.cfg").is_file() or conda.is_environment(prefix):
            yield await probe.environment(prefix)
    for prefix in conda.find_environments(managers["conda"]) if "conda" in managers else ():
        yield await probe.environment(prefix)


async def _other_interpreters(probe: _Probe) -> AsyncGenerator[Interpreter | None, None]:
    for prefix in filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))):
        yield await probe.environment(Path(prefix))
    if pytest := find_program("pytest"):
        yield await probe.pytest(pytest)
    for python in filter(None, map(shutil.which, ("python", "python3"))):
        yield await probe.python([python])
