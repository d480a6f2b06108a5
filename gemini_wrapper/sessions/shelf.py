"""The copies that a person reads: each session's record, report and staged files. They are never read back."""

import contextlib
import shutil
from collections.abc import Mapping
from pathlib import Path

from gemini_wrapper.disk import write_atomically
from gemini_wrapper.errors import StorageError
from gemini_wrapper.results import Staged
from gemini_wrapper.sessions.records import Session, encode
from gemini_wrapper.settings import Settings, state_folder

_IGNORED = (b"/gemini-*", b"/.gitignore")


class Shelf:
    def __init__(self, project: Path | None, settings: Settings) -> None:
        self._folders = [state_folder() / "reports"]
        chosen = Path(settings.session_dir or ".claude/sessions").expanduser()
        if chosen.is_absolute():
            self._folders.insert(0, chosen)
        # A cloned repository could make the default folder a link to anywhere.
        elif project and (settings.session_dir or (project / chosen).resolve().is_relative_to(project)):
            self._folders.insert(0, project / chosen)

    def put_record(self, session: Session) -> None:
        self._put(f"gemini-{session.id}.json", encode(session))

    def put_report(self, session_id: str, markdown: str) -> Path:
        return self._put(f"gemini-{session_id}.md", markdown.encode(errors="replace"))

    def put_staged(self, session_id: str, staged: Mapping[str, Staged]) -> Path:
        """Read-only copies, since applying takes the checked text and would not see an edit to them."""
        folder = _staged_folder(session_id)
        shutil.rmtree(folder, ignore_errors=True)
        try:
            for path, file in staged.items():
                if file.text is not None:
                    copy = folder.joinpath(*("__" if part == ".." else part for part in path.split("/")))
                    write_atomically(copy, file.text.encode())
                    copy.chmod(0o400)
        except OSError as error:
            raise StorageError(f"Cannot write the staged files: {error}") from None
        return folder

    def remove(self, session_id: str) -> None:
        shutil.rmtree(_staged_folder(session_id), ignore_errors=True)
        for folder in self._folders:
            for file in folder.glob(f"gemini-{session_id}.*"):
                with contextlib.suppress(OSError):
                    file.unlink()

    def _put(self, name: str, data: bytes) -> Path:
        """Into the first folder that takes it, since a project may be read-only."""
        for folder in self._folders:
            try:
                _keep_out_of_git(folder)
                write_atomically(folder / name, data)
            except OSError as error:
                failure = error
            else:
                return folder / name
        raise StorageError(f"Cannot write {name}: {failure}")


def _staged_folder(session_id: str) -> Path:
    return state_folder() / "staged" / session_id


def _keep_out_of_git(folder: Path) -> None:
    file = folder / ".gitignore"
    lines = file.read_bytes().splitlines() if file.is_file() and not file.is_symlink() else []
    if _IGNORED[0] not in lines:
        write_atomically(file, b"\n".join([*lines, *_IGNORED, b""]))
