"""Writing files atomically, and asking what a path is."""

import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Mapping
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


def replace_all(contents: Mapping[Path, bytes | None]) -> None:
    """Write or, for None, delete every file; or raise and leave all as they were. Existing files keep their mode."""
    with contextlib.ExitStack() as tidy, contextlib.ExitStack() as undo:
        prepared = {}
        for file, data in contents.items():
            for folder in reversed([each for each in file.parents if not each.exists()]):
                folder.mkdir()
                undo.callback(folder.rmdir)
            new, old = (file.with_name(f".gemini-{secrets.token_hex(4)}.{kind}") for kind in ("new", "old"))
            for each in (new, old):
                tidy.callback(each.unlink, missing_ok=True)
                undo.callback(each.unlink, missing_ok=True)
            if file.exists():
                shutil.copy2(file, old)
            if data is not None:
                _write_like(new, data, file)
            prepared[file] = new, old
        for file, (new, old) in prepared.items():
            if contents[file] is None:
                file.unlink()
            else:
                new.replace(file)
            undo.callback(old.replace, file) if old.exists() else undo.callback(file.unlink)
        undo.pop_all()


def _write_like(new: Path, data: bytes, existing: Path) -> None:
    status = existing.stat() if existing.exists() else None
    mode = 0o600 if status else 0o777 if data.startswith(b"#!") else 0o666
    with os.fdopen(
        os.open(new, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), mode), "wb"
    ) as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    if status:
        with contextlib.suppress(PermissionError, AttributeError):  # Only root can, and Windows cannot.
            os.chown(new, status.st_uid, status.st_gid)
        shutil.copymode(existing, new)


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
