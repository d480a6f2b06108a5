"""Which two revisions a review compares."""

import re
from pathlib import Path

from gemini_wrapper.errors import InputError
from gemini_wrapper.formatting import clip
from gemini_wrapper.project.git import git

MAX_MESSAGES = 30


def revisions_meant(folder: Path, mode: str, base: str | None, commit: str | None) -> tuple[str, str | None]:
    """The commit before the change, and the one after it or None for the working tree."""
    end = _existing_commit(folder, commit or "HEAD") if commit or mode == "commit" else None
    if base or mode == "base":
        return _merge_base(folder, base, end or _existing_commit(folder, "HEAD")), end
    if end:
        return _parent_of(folder, end), end
    return _commit_named(folder, "HEAD") or empty_tree(folder), None


def _commit_named(folder: Path, name: str) -> str | None:
    if git(folder, "rev-parse", "--git-dir") is None:
        raise InputError(f"{folder} is not in a git repository, or git is not installed. gemini_analyze needs neither.")
    if name.startswith("-") or not name.isprintable():
        raise InputError(f"{name!r} is not the name of a commit.")
    return _first_line(git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"))


def _existing_commit(folder: Path, name: str) -> str:
    if commit := _commit_named(folder, name):
        return commit
    raise InputError(f"There is no commit {name} in this repository. If it is a remote's branch, fetch it.")


def _merge_base(folder: Path, base: str | None, commit: str) -> str:
    """With the branch and its remote copies together, since any of them may be missing or behind."""
    for name in [base] if base else _main_branches(folder):
        if tips := _copies_of(folder, name):
            break
    else:
        name = base or "main"
        tips = [_existing_commit(folder, name)]
    if found := _first_line(git(folder, "merge-base", commit, *tips)):
        return found
    raise InputError(f"{name} shares no history with the commit under review. In a shallow clone, fetch more of it.")


def _main_branches(folder: Path) -> list[str]:
    default = _first_line(git(folder, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"))
    return [*([default.removeprefix("refs/remotes/origin/")] if default else []), "main", "master"]


def _copies_of(folder: Path, name: str) -> list[str]:
    own = _commit_named(folder, name)
    if own and not _commit_named(folder, f"refs/heads/{name}"):
        return [own]
    remote = (f"{name}@{{upstream}}", f"refs/remotes/origin/{name}", f"refs/remotes/upstream/{name}")
    found = list(filter(None, [own, *(_commit_named(folder, each) for each in remote)]))
    others = b"" if found else git(folder, "for-each-ref", "--format=%(objectname)", f"refs/remotes/*/{name}")
    return found or (others or b"").decode().split()


def _parent_of(folder: Path, commit: str) -> str:
    """The first, so that a merge shows what it brought in."""
    parent = _commit_named(folder, f"{commit}^")
    if parent is None and re.search(rb"\Atree \w+\nparent ", git(folder, "cat-file", "commit", commit) or b""):
        raise InputError("This shallow clone lacks that commit's parent. Fetch more of its history.")
    return parent or empty_tree(folder)


def commit_messages(folder: Path, start: str, end: str | None) -> list[str]:
    """The newest few, oldest first."""
    span = [end or "HEAD", *([] if start == empty_tree(folder) else [f"^{start}"])]
    log = git(folder, "log", "-z", "--reverse", "--no-show-signature", "--format=%B", f"-{MAX_MESSAGES}", *span, "--")
    return [clip(each.strip(), 1_000) for each in (log or b"").decode(errors="replace").split("\0") if each.strip()]


def empty_tree(folder: Path) -> str:
    return _first_line(git(folder, "hash-object", "-t", "tree", "--stdin")) or ""


def _first_line(output: bytes | None) -> str | None:
    return output.decode().split()[0] if output else None
