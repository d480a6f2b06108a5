"""A file that a job has written, before it is in the project."""

import re

from gemini_wrapper.domain.base import Record
from gemini_wrapper.line_diff import LineDiff


class Staged(Record):
    """A file that waits for `gemini_apply`. Its texts are masked."""

    text: str | None
    """None deletes the file."""
    original: str | None = None
    base_hash: str | None = None
    """Of the bytes that were read. None if there was no file."""
    problems: list[str] = []
    removed: list[str] = []
    """What its writer has removed from the original on purpose: definitions, blocks, secrets and the like."""

    @property
    def change(self) -> str:
        if self.text == self.original:
            return "unchanged"
        return "deleted" if self.text is None else "added" if self.original is None else "modified"

    def diff(self, path: str) -> str:
        before, after = (re.findall(r".*\n|.+", text or "") for text in (self.original, self.text))
        names = "/dev/null" if self.original is None else f"a/{path}", "/dev/null" if self.text is None else f"b/{path}"
        diff, lines = LineDiff(before, after), []
        for hunk in diff.get_grouped_opcodes():
            old, new = _range(hunk[0][1], hunk[-1][2]), _range(hunk[0][3], hunk[-1][4])
            lines += [f"@@ -{old} +{new} @@\n", *diff.signed(hunk)]
        lines[:0] = [f"--- {names[0]}\n", f"+++ {names[1]}\n"] if lines else []
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _range(start: int, end: int) -> str:
    return f"{start + 1}" if end - start == 1 else f"{start + bool(end - start)},{end - start}"
