"""A copy of the project in which to try new tests."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from gemini_wrapper.errors import RunnerError
from gemini_wrapper.project.listing import list_files
from gemini_wrapper.project.secrets import is_secret_file

COPIED_IGNORED_BYTES = 50_000_000


def copy_project(top: Path, base: Path, copy: Path, added: Mapping[str, str]) -> Path:
    """Returns the copy of `base`, with the files `added`. Folders that git ignores are linked, not copied."""
    listed = {Path(path) for path in list_files(top, top)}
    own_folders = {folder for path in listed for folder in path.parents}
    for folder in sorted(own_folders):
        (copy / folder).mkdir(parents=True, exist_ok=True)
        for entry in (top / folder).iterdir() if (top / folder).is_dir() else ():
            path = folder / entry.name
            if path in own_folders or entry.name in (".git", "__pycache__"):
                continue
            if _is_copied(entry, is_listed=path in listed):
                shutil.copy2(entry, copy / path, follow_symlinks=False)
            else:
                (copy / path).symlink_to(entry)
    new_base = copy / base.relative_to(top)
    for name, text in added.items():
        if not (new_base / name).resolve().is_relative_to(copy):
            raise RunnerError(f"{name} would be written through a link or into a folder that git ignores.")
        (new_base / name).parent.mkdir(parents=True, exist_ok=True)
        (new_base / name).write_bytes(text.encode())
    return new_base


def _is_copied(entry: Path, *, is_listed: bool) -> bool:
    if is_secret_file(entry.name):
        return False
    return entry.is_symlink() or (entry.is_file() and (is_listed or entry.stat().st_size < COPIED_IGNORED_BYTES))
