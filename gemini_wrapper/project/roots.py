"""Where a job may read, and what a typed path means."""

import difflib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from gemini_wrapper.disk import is_shut
from gemini_wrapper.errors import InputError
from gemini_wrapper.settings import Settings, variable


class OutsideRootsError(InputError):
    """A path that exists but that the user has not opened to us."""


def launch_folders(settings: Settings) -> list[Path]:
    """The project and any other folders of its workspace. None where a desktop client has started us outside one."""
    own = [settings.project, os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()]
    cursors = os.environ.get("WORKSPACE_FOLDER_PATHS", "").split(",")
    # An editor with no folder open leaves its variable as it is, or makes it the home folder.
    named = [Path(each).expanduser().resolve() for each in (*own, *cursors) if each and "${" not in str(each)]
    folders = [each for each in named if each not in (Path(each.anchor), Path.home().resolve())]
    is_from_editor = named[0] not in folders or bool(settings.project)
    return list(dict.fromkeys(folders if is_from_editor else folders[:1]))


@dataclass(frozen=True)
class Roots:
    project: Path | None
    """The launch folder or, where there is none, the first listed root."""
    allowed: tuple[Path, ...]
    cwd: Path
    """What relative paths start from."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        listed = [Path(root).expanduser().resolve() for root in settings.roots]
        here = Path.cwd().resolve()
        allowed = (*(launch_folders(settings) or [here] * (here in listed)), *listed)
        return cls(allowed[0], allowed, allowed[0]) if allowed else cls(None, (), here)

    def allowing(self, paths: Iterable[Path]) -> Self:
        return replace(self, allowed=(*self.allowed, *paths))

    def at(self, cwd: str | None) -> Self:
        if cwd is None:
            return self
        folder = self.resolve(cwd)
        if not folder.is_dir():
            raise InputError(f"cwd must be a folder, and {cwd} is a file.")
        return replace(self, cwd=folder)

    def interpret(self, typed: str) -> Path:
        """The real path that `typed` means. The literal spelling wins over `@src` and `src\\api`."""
        if "\0" in typed:
            raise InputError("A path cannot hold a NUL character.")
        forgiving = typed.strip().replace("\\", "/")
        first = forgiving.partition("/")[0]
        # `@types/new.ts` need not exist yet.
        if first.startswith("@") and not self._exists(first) and self._exists(first[1:]):
            forgiving = forgiving[1:]
        paths = [self._spelled(typed), self._spelled(forgiving)]
        return Path(os.path.realpath(next(filter(os.path.lexists, paths), paths[-1])))

    def exactly(self, path: str) -> Path:
        """The real path of one that we or a program wrote down, and that so needs no interpreting."""
        return Path(os.path.realpath(self.cwd / path))

    def _exists(self, name: str) -> bool:
        return os.path.lexists(self._spelled(name))

    def _spelled(self, spelling: str) -> Path:
        return self.cwd / os.path.expanduser(spelling)  # noqa: PTH111

    def label(self, folder: Path) -> str:
        """Relative to the project if it is in it."""
        return (
            folder.relative_to(self.project) if self.project and folder.is_relative_to(self.project) else folder
        ).as_posix()

    def root_of(self, path: Path) -> Path | None:
        return next((root for root in self.allowed if path.is_relative_to(root)), None)

    def resolve(self, typed: str) -> Path:
        """An existing, allowed path."""
        path = self.interpret(typed)
        if self.root_of(path) is None:
            allowed = ", ".join(map(str, self.allowed)) or "none, as the server was not started in a project"
            raise OutsideRootsError(
                f"{path} is outside the allowed folders ({allowed}). "
                f"The user can add its folder to {variable('roots')} in the server's environment."
            )
        if is_shut(path):
            raise InputError(f"{typed} lies in a folder that you may not open.")
        if not os.path.lexists(path):
            raise InputError(f"{typed} does not exist in {self.cwd}.{_hint(path)}")
        return path


def _hint(missing: Path) -> str:
    if "*" in str(missing):
        return " Give the folder as the path and the wildcards as pattern."
    while not os.path.lexists(missing.parent):
        missing = missing.parent
    try:
        names = [entry.name for entry in missing.parent.iterdir()]
    except OSError:
        return ""
    closest = difflib.get_close_matches(missing.name, names, n=1)
    return f" Did you mean {closest[0]} for {missing.name}?" if closest else ""
