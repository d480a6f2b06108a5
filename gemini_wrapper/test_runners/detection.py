"""Finding the project around a folder, and its test runner."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gemini_wrapper.errors import InputError
from gemini_wrapper.settings import variable
from gemini_wrapper.syntax.languages import SCRIPTS, language_of
from gemini_wrapper.test_runners.commands import Custom, Runner
from gemini_wrapper.test_runners.conda import environment_file
from gemini_wrapper.test_runners.javascript import find_javascript_runner
from gemini_wrapper.test_runners.python import Pytest

PYTHON_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini", "Pipfile")


def detect(start: Path, root: Path, paths: Sequence[str], custom: Mapping[str, Sequence[str]]) -> tuple[Path, Runner]:
    """The nearest folder at or above `start` that is a project, and its runner."""
    folders = [folder for folder in (start, *start.parents) if folder.is_relative_to(root)]
    languages = set(map(language_of, paths))
    has_scripts = bool(languages & set(SCRIPTS))
    for index, folder in enumerate(folders):
        for marker, words in custom.items():
            if any(folder.glob(marker)):
                return folder, Custom(words)
        is_python = environment_file(folder) or any((folder / name).exists() for name in PYTHON_MARKERS)
        if (
            has_scripts
            and not ("python" in languages and is_python)
            and (runner := find_javascript_runner(folders[index:]))
        ):
            return folder, runner
        if "python" in languages and (is_python or folder == root):
            return folder, Pytest(folders[index:])
    raise InputError(
        f"Found no pytest, vitest or jest project at or above {start}. Install the project's dependencies, or for "
        f"another runner have the user set {variable('test_commands')}."
    )
