"""Writing files atomically, and asking what a path is."""

import os
import tempfile
from pathlib import Path


def make_private_folder(folder: Path) -> None:
    """Create `folder` and its missing parents, for the user alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old content or the new. A link at `path` is replaced, not followed."""
    make_private_folder(path.parent)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix="gemini-", suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
        Path(name).replace(path)
    except OSError:
        Path(name).unlink(missing_ok=True)
        raise


def is_link(path: str) -> bool:
    """Unlike `os.path.islink`, also for a junction on Windows."""
    try:
        os.readlink(path)  # noqa: PTH115
    except (OSError, ValueError):
        return False
    return True


def is_shut(path: Path) -> bool:
    """Whether a folder above it may not be opened, so that it only seems to be missing."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False
