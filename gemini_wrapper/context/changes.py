"""What changed between two revisions. Git only names the files: each diff is made here, of two masked texts."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gemini_wrapper.context.corpus import masked
from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.git import git, ls_files, names, without_filters
from gemini_wrapper.context.reading import SkippedError
from gemini_wrapper.context.revisions import Revision
from gemini_wrapper.context.secrets import mask_known
from gemini_wrapper.context.selecting import path_order, printable
from gemini_wrapper.disk import is_shut
from gemini_wrapper.errors import InputError

_UNREAD_MODES = {"120000": "symlink", "160000": "submodule"}
_MAIN_BRANCHES = ("origin/HEAD", "main", "master", "origin/main", "origin/master")


@dataclass(frozen=True)
class Change:
    old: Document | None
    new: Document | None

    @property
    def path(self) -> str:
        document = self.new or self.old
        assert document
        return document.path

    @cached_property
    def diff(self) -> str:
        old, new = self._lines
        parts = []
        for hunk in self._matcher.get_grouped_opcodes():
            parts.append("@@")
            for kind, old_start, old_end, new_start, new_end in hunk:
                parts += [f"{' ' if kind == 'equal' else '-'}{line}" for line in old[old_start:old_end]]
                parts += [f"+{line}" for line in new[new_start:new_end] if kind != "equal"]
        return "".join(f"{part}\n" for part in parts)

    @cached_property
    def touched_lines(self) -> set[int]:
        """Of the new text: those that were added, and the two around a plain deletion."""
        spans = [(start, end) for kind, _, _, start, end in self._matcher.get_opcodes() if kind != "equal"]
        return {line for start, end in spans for line in (range(start + 1, end + 1) or (start, start + 1))}

    @cached_property
    def removed_lines(self) -> set[int]:
        spans = [(start, end) for kind, start, end, _, _ in self._matcher.get_opcodes() if kind != "equal"]
        return {line for start, end in spans for line in range(start + 1, end + 1)}

    def as_document(self, *, most_companion_tokens: int) -> Document:
        """What is sharded: the diff, with room for the whole file beside it. A new file is its own diff."""
        if self.old is None and self.new:
            return replace(self.new, note="new file")
        assert self.old
        note = (
            "diff; deleted"
            if self.new is None
            else "diff"
            if self.old.path == self.path
            else f"diff; was {self.old.path}"
        )
        companion = min(self.new.tokens, most_companion_tokens) if self.new else 0
        secrets = (self.new or self.old).secrets
        return Document(
            self.path, self.diff, secrets=secrets, note=note, companion_tokens=companion, stated_language="diff"
        )

    @cached_property
    def _lines(self) -> list[list[str]]:
        return [each.text.removesuffix("\n").split("\n") if each and each.text else [] for each in (self.old, self.new)]

    @cached_property
    def _matcher(self) -> "difflib.SequenceMatcher[str]":
        return difflib.SequenceMatcher(None, self._lines[0], self._lines[1])


def commit_named(folder: Path, name: str) -> str | None:
    if git(folder, "rev-parse", "--git-dir") is None:
        raise InputError(f"{folder} is not in a git repository, or git is not installed. gemini_analyze needs neither.")
    if name.startswith("-") or not name.isprintable():
        raise InputError(f"{name!r} is not the name of a commit.")
    return _first_line(git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"))


def existing_commit(folder: Path, name: str) -> str:
    if commit := commit_named(folder, name):
        return commit
    raise InputError(f"There is no commit {name} in this repository.")


def merge_base(folder: Path, base: str | None, commit: str) -> str:
    name = base or next((each for each in _MAIN_BRANCHES if commit_named(folder, each)), "main")
    if found := _first_line(git(folder, "merge-base", existing_commit(folder, name), commit)):
        return found
    raise InputError(f"{name} shares no history with the commit under review. In a shallow clone, fetch more of it.")


def parent_of(folder: Path, commit: str) -> str:
    """The first, so that a merge shows what it brought in."""
    parent = commit_named(folder, f"{commit}^")
    if parent is None and re.search(rb"\Atree \w+\nparent ", git(folder, "cat-file", "commit", commit) or b""):
        raise InputError("This shallow clone lacks that commit's parent. Fetch more of its history.")
    return parent or empty_tree(folder)


def empty_tree(folder: Path) -> str:
    return _first_line(git(folder, "hash-object", "-t", "tree", "--stdin")) or ""


def changes_between(before: Revision, after: Revision) -> tuple[list[Change], dict[str, str]]:
    """The changes in path order, and why any other changed file is left out."""
    entries = list(_entries(before, after))
    skipped = {printable(new or old or ""): reason for old, new, reason in entries if reason}
    pairs = [(old, new) for old, new, reason in entries if not reason]
    olds = before.contents([old for old, _ in pairs if old])
    news = after.contents([new for _, new in pairs if new])
    # Git sees a rename only once it is staged.
    gone = {olds[old]: old for old, new in pairs if old and not new and olds[old]}
    moved = {new: gone.pop(news[new]) for old, new in pairs if new and not old and news[new] in gone}
    changes = []
    for old, new in [(old or moved.get(new or ""), new) for old, new in pairs if new or old not in moved.values()]:
        if old and old == new and olds[old] == news[old]:
            continue
        try:
            change = _masked_change(
                before.document_of(old, olds[old]) if old else None, after.document_of(new, news[new]) if new else None
            )
            if old == new and not change.diff:
                raise SkippedError("same_text")
            changes.append(change)
        except SkippedError as skip:
            skipped[printable(new or old or "")] = skip.reason
    return sorted(changes, key=lambda change: path_order(change.path)), skipped


def _entries(before: Revision, after: Revision) -> Iterator[tuple[str | None, str | None, str | None]]:
    """The old path, the new path, and any reason not to read them."""
    folder, options = after.base, ("--raw", "-z", "-M", "--relative", "--no-ext-diff", "--ignore-submodules=dirty")
    command = (
        ["diff-tree", "-r", *options, f"{before.commit}", after.commit]
        if after.commit
        else ["diff-index", *options, f"{before.commit}"]
    )
    output = git(folder, *command, config=without_filters(folder))
    if output is None:
        raise InputError(f"git cannot compare the revisions in {folder}. Try git status there.")
    fields, deleted = iter(names(output)), set()
    untracked = [] if after.commit else ls_files(folder) or []
    for header in fields:
        old_mode, new_mode, _, _, status = header[1:].split()
        old = next(fields)
        new = next(fields) if status[0] in "RC" else old
        deleted |= {old} if status == "D" else set()
        is_gone = status == "D" and old not in untracked and (after.commit or not is_shut(folder / old))
        yield (
            None if status == "A" else old,
            None if is_gone else new,
            _UNREAD_MODES.get(new_mode) or _UNREAD_MODES.get(old_mode),
        )
    yield from ((None, path, "submodule" if path.endswith("/") else None) for path in untracked if path not in deleted)


def _masked_change(old: Document | None, new: Document | None) -> Change:
    """A secret that stays keeps its placeholder, so the diff shows a change only where there was one."""
    new = new and masked(new)
    if old is None:
        return Change(None, new)
    hidden = masked(replace(old, path=f"{old.path} before"))
    text = hidden.text
    kept = {secret.value: secret.placeholder for secret in (new.secrets if new else ())}
    for secret in hidden.secrets:
        text = text.replace(secret.placeholder, kept.get(secret.value, secret.placeholder))
    if new:
        (text,) = mask_known([text], new.secrets)
        (new_text,) = mask_known([new.text], hidden.secrets)
        new = replace(new, text=new_text)
    return Change(replace(hidden, path=old.path, text=text), new)


def _first_line(output: bytes | None) -> str | None:
    return output.decode().split()[0] if output else None
