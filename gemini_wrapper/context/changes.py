"""What changed between two revisions. Git only names the files: each diff is made here, of two masked texts."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gemini_wrapper.context.documents import Document, secrets_of
from gemini_wrapper.context.git import git, ls_files, names, without_filters
from gemini_wrapper.context.reading import SkippedError
from gemini_wrapper.context.revisions import Revision
from gemini_wrapper.context.secrets import KnownSecrets
from gemini_wrapper.context.selecting import path_order, printable
from gemini_wrapper.disk import is_shut
from gemini_wrapper.errors import InputError
from gemini_wrapper.results import Json

_UNREAD_MODES = {"120000": "symlink", "160000": "submodule"}
_LONG_STRETCH = 500


class _LineMatcher(difflib.SequenceMatcher[str]):
    """Halves a long stretch at a line that stands only once, or many small edits would take quadratic time."""

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        if ahi and bhi and ahi - alo > _LONG_STRETCH:
            middle, drift = (alo + ahi) // 2, abs((ahi - alo) - (bhi - blo)) + _LONG_STRETCH
            for old in range(middle, middle + _LONG_STRETCH // 2):
                places = self.b2j.get(self.a[old], ())  # type: ignore[attr-defined]
                if len(places) == 1 and blo <= places[0] < bhi and abs((places[0] - blo) - (old - alo)) < drift:
                    return difflib.Match(old, places[0], 1)
        return super().find_longest_match(alo, ahi, blo, bhi)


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

    def touches(self, place: Json) -> bool:
        """Whether this line of the new text, or of one of its cells or pages, is among the touched."""
        return any(self.new and self.new.position(line).items() <= place.items() for line in self.touched_lines)

    def without(self, known: KnownSecrets) -> "Change":
        masked = Change(self.old and self.old.without(known), self.new and self.new.without(known))
        return self if masked == self else masked  # This one may have its diff already.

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
    def _matcher(self) -> _LineMatcher:
        return _LineMatcher(None, self._lines[0], self._lines[1])


def changes_between(before: Revision, after: Revision) -> tuple[list[Change], dict[str, str]]:
    """The changes in path order, and why any other changed file is left out. `after` learns their secrets."""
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
    changes.sort(key=lambda change: path_order(change.path))
    after.known = KnownSecrets(secrets_of(document for each in changes for document in (each.new, each.old)))
    return [each.without(after.known) for each in changes], skipped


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
    new = new and new.masked()
    if old is None:
        return Change(None, new)
    hidden = replace(old, path=f"{old.path} before").masked()
    text = hidden.text
    kept = {secret.value: secret.placeholder for secret in (new.secrets if new else ())}
    for secret in hidden.secrets:
        text = text.replace(secret.placeholder, kept.get(secret.value, secret.placeholder))
    if new:
        text = KnownSecrets(new.secrets).mask(text)
        new = new.without(KnownSecrets(hidden.secrets))
    return Change(replace(hidden, path=old.path, text=text), new)
