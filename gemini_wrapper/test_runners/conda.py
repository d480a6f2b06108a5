"""Where conda, mamba and micromamba keep the environment that a project names, and what activating it does."""

import contextlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gemini_wrapper.programs import find_program
from gemini_wrapper.test_runners.commands import Words

# Relative entries are below the home folder.
USUAL_ROOTS = (
    ".conda",
    "miniconda3",
    "anaconda3",
    "miniforge3",
    "mambaforge",
    "micromamba",
    ".local/share/mamba",
    "/opt/conda",
)
_ACTIVATE = 'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script"; done; exec "$@"'


def environment_file(folder: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / "environment.yml", folder / "environment.yaml")), None)


def is_environment(prefix: Path) -> bool:
    return (prefix / "conda-meta").is_dir()


def find_environments(folder: Path) -> list[Path]:
    """Those that the folder's environment file may mean, the likeliest first."""
    declared = _read_yaml(file) if (file := environment_file(folder)) else {}
    prefixes = []
    if name := str(declared.get("name") or ""):
        prefixes += [each / name for each in _environment_folders()]
        prefixes += [each for each in _registered() if each.name == name]
    if prefix := declared.get("prefix"):
        prefixes.append(folder / _expanded(prefix))
    return list(filter(is_environment, dict.fromkeys(prefixes)))


def variables(prefix: Path) -> dict[str, str]:
    """Those of its packages, then those of the environment file."""
    found: dict[str, str] = {}
    for file in (*sorted(prefix.glob("etc/conda/env_vars.d/*")), prefix / "conda-meta/state"):
        with contextlib.suppress(OSError, ValueError):
            stored = json.loads(file.read_bytes())
            found |= {name: str(value) for name, value in stored.get("env_vars", stored).items()}
    return found | {"CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": prefix.name}


def activation(prefix: Path) -> Words:
    """What to put in front of a command so that the packages' activation scripts run first."""
    if sys.platform == "win32" or not any(prefix.glob("etc/conda/activate.d/*.sh")):
        return []
    return [shutil.which("bash") or "/bin/sh", "-c", _ACTIVATE, "sh"]


def _environment_folders() -> Iterator[Path]:
    for name in ("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"):
        yield from map(_expanded, filter(None, os.environ.get(name, "").split(os.pathsep)))
    for file in filter(None, (os.environ.get("CONDARC"), "~/.condarc", "~/.mambarc")):
        yield from map(_expanded, _read_yaml(_expanded(file)).get("envs_dirs") or ())
    roots = [Path(root) for root in map(os.environ.get, ("MAMBA_ROOT_PREFIX", "CONDA_ROOT")) if root]
    programs = (os.environ.get("CONDA_EXE"), find_program("conda"), find_program("mamba"))
    roots += [Path(program).resolve().parent.parent for program in programs if program]
    yield from (root / "envs" for root in (*roots, *(Path.home() / each for each in USUAL_ROOTS)))


def _registered() -> list[Path]:
    """All three tools list here each environment that they create."""
    try:
        return list(map(Path, (Path.home() / ".conda/environments.txt").read_text(errors="replace").splitlines()))
    except OSError:
        return []


def _expanded(path: object) -> Path:
    return Path(os.path.expanduser(os.path.expandvars(str(path))))  # noqa: PTH111


def _read_yaml(file: Path) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError):
        return {}
    return content if isinstance(content, dict) else {}
