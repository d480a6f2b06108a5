"""One file's change. Its diff is made here, of two masked texts."""

from dataclasses import dataclass, replace
from functools import cached_property

from gemini_wrapper.line_diff import LineDiff
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.project.secrets import KnownSecrets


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
        hunks = self._matcher.get_grouped_opcodes()
        return "".join(f"{line}\n" for hunk in hunks for line in ("@@", *self._matcher.signed(hunk)))

    @cached_property
    def touched_lines(self) -> set[int]:
        """Of the new text: those that were added, and the two around a plain deletion."""
        spans = [(start, end) for kind, _, _, start, end in self._matcher.get_opcodes() if kind != "equal"]
        return {line for start, end in spans for line in (range(start + 1, end + 1) or (start, start + 1))}

    @cached_property
    def removed_lines(self) -> set[int]:
        spans = [(start, end) for kind, start, end, _, _ in self._matcher.get_opcodes() if kind != "equal"]
        return {line for start, end in spans for line in range(start + 1, end + 1)}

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
        diff = Document(self.path, self.diff, note=note, companion_tokens=companion, stated_language="diff")
        file = self.new or self.old
        return replace(diff, secrets=file.secrets, assumed_encoding=file.assumed_encoding)

    @cached_property
    def _matcher(self) -> LineDiff:
        texts = (each.text if each else "" for each in (self.old, self.new))
        return LineDiff(*(text.removesuffix("\n").split("\n") if text else [] for text in texts))


def masked_change(old: Document | None, new: Document | None) -> Change:
    """A secret that stays keeps its placeholder, so the diff shows a change only where there was one."""
    new = new and new.masked()
    if old is None:
        return Change(None, new)
    hidden = replace(old, path=f"{old.path} before").masked()
    kept = {secret.value: secret.placeholder for secret in (new.secrets if new else ())}
    renamed = {secret.placeholder: kept.get(secret.value, secret.placeholder) for secret in hidden.secrets}
    text = PLACEHOLDER.sub(lambda match: renamed.get(match[0], match[0]), hidden.text)
    if new:
        text = KnownSecrets(new.secrets).mask(text)
        new = new.without(KnownSecrets(hidden.secrets))
    return Change(replace(hidden, path=old.path, text=text), new)
