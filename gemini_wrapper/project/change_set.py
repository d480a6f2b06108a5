"""All that changed between two revisions, submodules included. Git only names the files."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from gemini_wrapper.disk import is_shut
from gemini_wrapper.errors import InputError
from gemini_wrapper.project.changes import Change, masked_change
from gemini_wrapper.project.commits import empty_tree
from gemini_wrapper.project.documents import Document, secrets_of
from gemini_wrapper.project.git import git, ls_files, names, without_filters
from gemini_wrapper.project.reading import SkippedError, to_document
from gemini_wrapper.project.revisions import Revision
from gemini_wrapper.project.selecting import path_order, printable
from gemini_wrapper.project.skips import lfs_object

_LINK, _SUBMODULE = "120000", "160000"


class _Entry(NamedTuple):
    old: str | None
    new: str | None
    old_mode: str = ""
    new_mode: str = ""
    old_id: str = ""
    new_id: str = ""


@dataclass
class ChangeSet:
    changes: dict[str, Change] = field(default_factory=dict)
    """By path, in path order."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Why any other changed file is left out."""
    secret_files: list[str] = field(default_factory=list)
    """Those of the skipped that the change adds or alters, and that hold secrets."""


def changes_between(before: Revision, after: Revision) -> ChangeSet:
    """`after` learns the changed files and their secrets."""
    found = ChangeSet()
    _collect(before, after, "", found)
    ordered = sorted(found.changes.values(), key=lambda change: path_order(change.path))
    after.reader.learn(secrets_of(document for each in ordered for document in (each.new, each.old)))
    found.changes = {each.path: each.without(after.reader.known) for each in ordered}
    after.reader.learn((), [each.new for each in found.changes.values() if each.new])
    return found


def _collect(before: Revision, after: Revision, prefix: str, found: ChangeSet) -> None:
    entries = list(_entries(before, after))
    for entry in entries:
        if _SUBMODULE in (entry.old_mode, entry.new_mode):
            _collect_submodule(entry, before, after, prefix, found)
    files = [each for entry in entries if (each := _without_submodule(entry))]
    olds = before.contents([each.old for each in files if each.old])
    news = after.contents([each.new for each in files if each.new])
    news |= {
        each.new: after.link_target(each.new)
        for each in files
        if each.new and each.new_mode == _LINK and not after.commit
    }
    # Git sees a rename only once it is staged.
    gone = {olds[each.old]: each.old for each in files if each.old and not each.new and olds[each.old]}
    moved = {
        each.new: gone.pop(news[each.new]) for each in files if each.new and not each.old and news[each.new] in gone
    }
    sources = set(moved.values())
    for entry in (each for each in files if each.new or each.old not in sources):
        old, new = entry.old or moved.get(entry.new or ""), entry.new
        if old and old == new and _is_same(olds[old], news[old]) and entry.old_mode[:2] == entry.new_mode[:2]:
            continue
        try:
            change = _change(
                _Side(prefix + old, olds[old], entry.old_mode) if old else None,
                _Side(prefix + new, news[new], entry.new_mode) if new else None,
            )
            found.changes[change.path] = change
        except SkippedError as skip:
            found.skipped[label := printable(prefix + (new or old or ""))] = skip.reason
            if new and skip.reason == "secret_file" and not after.is_harmless(new):
                found.secret_files.append(label)


class _Side(NamedTuple):
    path: str
    data: bytes | SkippedError
    mode: str

    def document(self) -> Document:
        """Unmasked."""
        if self.mode == _LINK and isinstance(self.data, bytes):
            if b"annex/objects/" in self.data:
                raise SkippedError("pointer")
            return Document(printable(self.path), f"A symbolic link to {printable(os.fsdecode(self.data))}\n")
        if isinstance(self.data, SkippedError):
            raise self.data
        return to_document(printable(self.path), self.data, named=False)


def _change(old: _Side | None, new: _Side | None) -> Change:
    after = new and new.document()
    try:
        before = old and old.document()
    except SkippedError as skip:
        if after is None or skip.reason == "secret_file":  # A new name does not make it sendable.
            raise
        before = None  # What stands there now can be reviewed whole.
    change = masked_change(before, after)
    if before and after and before.path == after.path and not change.diff:
        raise SkippedError("same_text")
    return change


def _is_same(old: bytes | SkippedError, new: bytes | SkippedError) -> bool:
    """With filters off, git takes a file that LFS has checked out for a change of its pointer."""
    if not (isinstance(old, bytes) and isinstance(new, bytes)):
        return False
    return old == new or ((wanted := lfs_object(old)) is not None and wanted == hashlib.sha256(new).hexdigest())


def _without_submodule(entry: _Entry) -> _Entry | None:
    """What remains where a file has become a submodule, or the reverse."""
    old = None if entry.old_mode == _SUBMODULE else entry.old
    new = None if entry.new_mode == _SUBMODULE else entry.new
    return entry._replace(old=old, new=new) if old or new else None


def _collect_submodule(entry: _Entry, before: Revision, after: Revision, prefix: str, found: ChangeSet) -> None:
    if entry.new is None or entry.new_mode != _SUBMODULE:
        found.skipped[printable(f"{prefix}{entry.old}")] = "removed_submodule"
        return
    folder = after.base / entry.new
    start, end = entry.old_id if entry.old_mode == _SUBMODULE else None, after.commit and entry.new_id
    if _is_repository(folder) and all(git(folder, "cat-file", "-e", each) is not None for each in (start, end) if each):
        roots = replace(after.roots, cwd=folder)
        _collect(Revision(roots, start or empty_tree(folder)), Revision(roots, end), f"{prefix}{entry.new}/", found)
    elif entry.old_id != entry.new_id or not start:
        found.skipped[printable(prefix + entry.new)] = "submodule"


def _is_repository(folder: Path) -> bool:
    return (folder / ".git").exists() and folder.resolve() == folder


def _entries(before: Revision, after: Revision) -> Iterator[_Entry]:
    # To tell whether a submodule is dirty, git would run that repository's own filters.
    folder, options = after.base, ("--raw", "-z", "--relative", "--no-ext-diff", "--ignore-submodules=dirty")
    command = (
        ["diff-tree", "-r", f"{before.commit}", after.commit] if after.commit else ["diff-index", f"{before.commit}"]
    )
    config = without_filters(folder)
    # Finding renames needs the files' contents, which a partial clone may lack.
    outputs = (git(folder, command[0], *more, *options, *command[1:], config=config) for more in (["-M"], []))
    output = next((each for each in outputs if each is not None), None)
    if output is None:
        raise InputError(f"git cannot compare the revisions in {folder}. Try git status there, and git fetch.")
    fields, named = iter(names(output)), set()
    untracked = set() if after.commit else set(ls_files(folder) or ())
    for header in fields:
        old_mode, new_mode, old_id, new_id, status = header[1:].split()
        old = next(fields)
        named.add(new := next(fields) if status[0] in "RC" else old)
        is_gone = status == "D" and old not in untracked and (after.commit or not is_shut(folder / old))
        new_mode = old_mode if status == "D" and not is_gone else new_mode
        yield _Entry(None if status == "A" else old, None if is_gone else new, old_mode, new_mode, old_id, new_id)
    for path in sorted(untracked - named):
        mode = _SUBMODULE if path.endswith("/") else _LINK if os.path.islink(folder / path) else ""  # noqa: PTH114
        yield _Entry(None, path.rstrip("/"), new_mode=mode)
    for line in () if after.commit else names(git(folder, "ls-files", "-z", "--stage")):
        if line.startswith(_SUBMODULE) and (path := line.partition("\t")[2]) not in named:
            yield _Entry(path, path, _SUBMODULE, _SUBMODULE, line.split()[1], line.split()[1])
