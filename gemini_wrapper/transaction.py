"""Changing several of the user's files together: all or none, one change at a time, even through a kill."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from gemini_wrapper.disk import make_private_folder, write_atomically
from gemini_wrapper.domain.base import Record
from gemini_wrapper.settings import state_folder


class _Step(Record):
    file: Path
    scratch: Path
    deletes: bool

    # Git never adds a path that has .git in it, and these copies hold the file's secrets unmasked.
    @property
    def new(self) -> Path:
        return self.scratch / ".git" / "new"

    @property
    def old(self) -> Path:
        return self.scratch / ".git" / "old"


class _Log(Record):
    steps: list[_Step]
    new_folders: list[Path]
    is_prepared: bool = False
    """From here on an interrupted change is finished, and before it, rolled back."""


@contextlib.contextmanager
def transaction() -> Iterator[None]:
    """A lock for all of this user's processes, so that files can be checked and then written."""
    from filelock import FileLock

    make_private_folder(state_folder())
    with FileLock(_log_file().with_suffix(".lock"), mode=0o600):
        if was_interrupted():
            _recover(_Log.model_validate_json(_log_file().read_bytes()))
        yield


def replace_all(contents: Mapping[Path, bytes | None]) -> None:
    """In a `transaction`: write or, for None, delete every file; or raise and leave all as they were."""
    steps = [
        _Step(file=file, scratch=file.with_name(f".gemini-{secrets.token_hex(4)}"), deletes=data is None)
        for file, data in contents.items()
    ]
    log = _Log(steps=steps, new_folders=sorted({up for file in contents for up in file.parents if not up.exists()}))
    write_atomically(_log_file(), log.model_dump_json().encode())
    try:
        for step in steps:
            _prepare(step, contents[step.file])
        write_atomically(_log_file(), log.model_copy(update={"is_prepared": True}).model_dump_json().encode())
        with contextlib.ExitStack() as undo:
            for step in steps:
                _commit(step)
                undo.callback(step.old.replace, step.file) if step.old.exists() else undo.callback(step.file.unlink)
            undo.pop_all()
    finally:
        _tidy(log)


def was_interrupted() -> bool:
    """Or is under way in another process, which `transaction` waits for."""
    return _log_file().exists()


def _log_file() -> Path:
    return state_folder() / "applying.json"


def _prepare(step: _Step, data: bytes | None) -> None:
    step.file.parent.mkdir(parents=True, exist_ok=True)
    make_private_folder(step.new.parent)
    status = step.file.stat() if step.file.exists() else None
    if status:
        shutil.copy2(step.file, step.old)
    if data is None:
        return
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    with os.fdopen(os.open(step.new, flags, 0o777 if data.startswith(b"#!") else 0o666), "wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    if status:
        with contextlib.suppress(PermissionError, AttributeError):  # Only root can, and Windows cannot.
            os.chown(step.new, status.st_uid, status.st_gid)
        shutil.copymode(step.file, step.new)


def _commit(step: _Step) -> None:
    if step.deletes:
        step.file.unlink()
    else:
        step.new.replace(step.file)


def _recover(log: _Log) -> None:
    for step in log.steps if log.is_prepared else ():
        with contextlib.suppress(OSError):  # Such as a step that was done already.
            now, then = (each.read_bytes() if each.exists() else None for each in (step.file, step.old))
            if now == then:  # An edit made since the kill stays.
                _commit(step)
    _tidy(log)


def _tidy(log: _Log) -> None:
    for step in log.steps:
        shutil.rmtree(step.scratch, ignore_errors=True)
    for folder in reversed(log.new_folders):
        with contextlib.suppress(OSError):  # It holds a new file.
            folder.rmdir()
    _log_file().unlink(missing_ok=True)
