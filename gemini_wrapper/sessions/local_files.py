"""What a session keeps on this machine whatever the store: the copies to read, and what the user allowed."""

import contextlib
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from gemini_wrapper.disk import write_atomically
from gemini_wrapper.domain.staged import Staged
from gemini_wrapper.errors import StorageError
from gemini_wrapper.sessions.records import SESSION_ID, Session, decode, encode
from gemini_wrapper.settings import Settings, state_folder

_IGNORED = b"/gemini-*\n/.gitignore\n"


class LocalFiles:
    def __init__(self, project: Path | None, settings: Settings) -> None:
        self.folders = [state_folder() / "reports"]
        chosen = Path(settings.session_dir or ".claude/sessions").expanduser()
        # A cloned repository could make the default folder a link to anywhere.
        if chosen.is_absolute() or (
            project and (settings.session_dir or (project / chosen).resolve().is_relative_to(project))
        ):
            folder = (project or Path()) / chosen
            self.folders[:0] = [folder, folder / "gemini-reports"]

    def put_record(self, session: Session) -> None:
        self._put(f"gemini-{session.id}.json", encode(session))

    def put_result(self, session: Session, markdown: str, staged: Mapping[str, Staged]) -> Path:
        """Returns the report. The staged copies are read-only, since applying would not see an edit to them."""
        folder = self.staged_folder(session.id)
        shutil.rmtree(folder, ignore_errors=True)
        try:
            for path, file in staged.items():
                if file.text is not None:
                    copy = folder.joinpath(*("__" if part == ".." else part for part in path.split("/")))
                    write_atomically(copy, file.text.encode())
                    copy.chmod(0o400)
        except OSError as error:
            raise StorageError(f"Cannot write the staged files: {error}") from None
        report = self._put(f"gemini-{session.id}.md", markdown.encode(errors="replace"))
        self.put_record(session)
        return report

    def current_report(self, session: Session) -> Path | None:
        """None if it was deleted, or another machine has run the session since."""
        for record in (folder / f"gemini-{session.id}.json" for folder in self.folders):
            with contextlib.suppress(OSError):
                if record.is_file() and record.read_bytes() == encode(session) and record.with_suffix(".md").is_file():
                    return record.with_suffix(".md")
        return None

    def staged_folder(self, session_id: str) -> Path:
        return self._own_folder(session_id) / "staged"

    def allow(self, session_id: str, paths: Sequence[Path]) -> None:
        """Paths typed on the command line. They stay here, so that whoever can write to Redis cannot add any."""
        if paths:
            self.put_private(session_id, "allowed.json", encode(list(map(str, paths))))

    def allowed(self, session_id: str) -> list[Path]:
        stored = self.get_private(session_id, "allowed.json")
        return list(map(Path, decode(stored, f"The list of paths of {session_id}"))) if stored else []

    def put_private(self, session_id: str, name: str, data: bytes) -> None:
        try:
            write_atomically(self._own_folder(session_id) / name, data)
        except OSError as error:
            raise StorageError(f"Cannot use the session files: {error}") from None

    def get_private(self, session_id: str, name: str) -> bytes | None:
        file = self._own_folder(session_id) / name
        return file.read_bytes() if file.exists() else None

    def older_than(self, days: float) -> list[str]:
        """The ids of the records outside the state folder that have not changed for so long."""
        oldest, found = time.time() - days * 86_400, []
        for record in (each for folder in self.folders[:-1] for each in folder.glob("gemini-*.json")):
            with contextlib.suppress(OSError):
                if (
                    SESSION_ID.fullmatch(name := record.stem.removeprefix("gemini-"))
                    and record.stat().st_mtime < oldest
                ):
                    found.append(name)
        return found

    def remove(self, session_id: str) -> None:
        shutil.rmtree(self._own_folder(session_id), ignore_errors=True)
        for folder in self.folders:
            for file in folder.glob(f"gemini-{session_id}.*"):
                with contextlib.suppress(OSError):
                    file.unlink()

    def _own_folder(self, session_id: str) -> Path:
        return state_folder() / "local" / session_id

    def _put(self, name: str, data: bytes) -> Path:
        """Into the first folder that takes it, since a project may be read-only."""
        for folder in self.folders:
            try:
                _keep_out_of_git(folder)
                write_atomically(folder / name, data)
            except OSError as error:
                failure = error
            else:
                return folder / name
        raise StorageError(f"Cannot write {name}: {failure}")


def _keep_out_of_git(folder: Path) -> None:
    """Raises if that would take a change to a file of the user's."""
    file = folder / ".gitignore"
    if folder.is_symlink() and folder.name == "gemini-reports":
        raise FileExistsError(f"{folder} is a link")
    if not os.path.lexists(file):
        write_atomically(file, _IGNORED)
    elif file.is_symlink() or not {b"*", b"/gemini-*", b"gemini-*"} & set(file.read_bytes().split()):
        raise FileExistsError(f"{file} does not ignore the reports")
