"""The files below a folder, as git would list them."""

import os
from collections.abc import Iterator
from pathlib import Path

from gemini_wrapper.project.git import git, ls_files
from gemini_wrapper.project.patterns import IgnoreFiles


def list_files(folder: Path, root: Path) -> list[str]:
    """Sorted POSIX paths relative to `folder`. Without git, ignore files count from `root` down.

    An entry may be a link, a special file or a folder that cannot be opened; reading it tells.
    """
    listed = _ask_git(folder)
    if listed is None:
        return sorted(walk(folder, root))
    # Naming an ignored folder overrides the rule that ignores it, as naming a file does.
    if not listed and git(folder, "check-ignore", "--quiet", ".") is not None:
        return sorted(walk(folder, folder))
    return sorted(listed)


def _ask_git(folder: Path) -> list[str] | None:
    listed = ls_files(folder, "--cached")
    if listed is None:
        return None
    paths = []
    for entry in {name.rstrip("/") for name in listed} - {"."}:
        inner = f"{folder}/{entry}"
        if os.path.lexists(f"{inner}/.git") and not os.path.islink(inner):  # noqa: PTH114
            paths += [f"{entry}/{path}" for path in list_files(Path(inner), Path(inner))]
        else:
            paths.append(entry)
    return paths


def walk(folder: Path, root: Path) -> Iterator[str]:
    ignore = IgnoreFiles(root, ".gitignore")
    start = "".join(f"{part}/" for part in folder.relative_to(root).parts)
    if start and ignore.ignores(start[:-1], is_folder=True):
        ignore, start = IgnoreFiles(folder, ".gitignore"), ""
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            entries = list(os.scandir(f"{folder}/{prefix}"))
        except OSError:
            yield prefix.rstrip("/") or "."
            continue
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name == ".git" or ignore.ignores(start + prefix + entry.name, is_folder=is_folder):
                continue
            if is_folder:
                pending.append(f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name
