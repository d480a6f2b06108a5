"""Finding the project around a folder, and its test runner."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from gemini_wrapper.errors import InputError
from gemini_wrapper.runners.commands import Custom, Jest, Pytest, Runner, Vitest
from gemini_wrapper.settings import variable
from gemini_wrapper.syntax.languages import SCRIPTS, language_of


def detect(start: Path, root: Path, paths: Sequence[str], custom: Mapping[str, Sequence[str]]) -> tuple[Path, Runner]:
    """The nearest folder at or above `start` that is a project, and its runner."""
    folders = [folder for folder in (start, *start.parents) if folder.is_relative_to(root)]
    languages = set(map(language_of, paths))
    has_scripts = bool(languages & set(SCRIPTS))
    for index, folder in enumerate(folders):
        for marker, words in custom.items():
            if any(folder.glob(marker)):
                return folder, Custom(words)
        is_python = any(
            (folder / name).exists() for name in ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
        )
        if has_scripts and not ("python" in languages and is_python) and (runner := _script_runner(folders[index:])):
            return folder, runner
        if "python" in languages and (is_python or folder == root):
            return folder, Pytest(_venv(folders[index:]))
    raise InputError(
        f"Found no pytest, vitest or jest project at or above {start}. Install the project's dependencies, or for "
        f"another runner have the user set {variable('test_commands')}."
    )


def _script_runner(folders: Sequence[Path]) -> Runner | None:
    """The one that the first folder's package.json names, installed there or, in a workspace, further up."""
    manifest = folders[0] / "package.json"
    text = manifest.read_text(errors="replace") if manifest.is_file() else ""
    for kind in (Vitest, Jest):
        for folder in folders if kind.name in text else ():
            if program := shutil.which(kind.name, path=folder / "node_modules" / ".bin"):
                return kind(Path(program))
    return None


def _venv(folders: Sequence[Path]) -> Path:
    own = [folder / name for folder in folders for name in (".venv", "venv", "env", ".env")]
    active = [Path(value) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (value := os.environ.get(name))]
    if found := [each for each in own if (each / "pyvenv.cfg").is_file()] + active:
        return found[0]
    raise InputError(
        f"{folders[0]} has no virtual environment (.venv, venv or env), and none is active. Make one with pytest in "
        f"it, or have the user set {variable('test_commands')}."
    )
