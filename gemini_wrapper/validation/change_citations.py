"""Citations in a review, which may quote a file as it is, a diff with its signs, or lines that are gone."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gemini_wrapper.context.changes import Change
from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.shards import Shard
from gemini_wrapper.validation.citations import Citation, Locator, Miss


class ChangeLocator(Locator):
    def __init__(self, changes: Mapping[str, Change], others: Sequence[Document]) -> None:
        """`others` are the unchanged files that were sent."""
        news = [change.new or Document(path, "") for path, change in changes.items()]
        super().__init__(Shard.of([*news, *(each for each in others if each.path not in changes)]))
        self._changes = changes

    def _locate(self, path: str, quote: str, symbol: str) -> Citation | Miss:
        lines = [line for line in quote.split("\n") if line.strip() != "@@"]
        kept, before = ("\n".join(re.sub(r"^[+-]", "", line) for line in lines if line[:1] != sign) for sign in "-+")
        change = self._changes.get(path)
        found = super()._locate(path, quote, symbol)
        if isinstance(found, Miss) and kept.strip():
            found = super()._locate(path, kept, symbol)
        if isinstance(found, Citation):
            found = self._placed(found)
        # The same line may have been removed here and still stand elsewhere in the file.
        if change and change.old and (isinstance(found, Miss) or not found.in_change):
            old = Locator(Shard.of([replace(change.old, path=path)]))
            for text in filter(str.strip, (quote, before)):
                gone = old.locate({"path": path, "quote": text, "symbol": symbol})
                if isinstance(gone, Citation) and (positions := _among(gone, change.old, change.removed_lines)):
                    return replace(gone, positions=positions, removed=True, in_change=True)
        return found

    def _placed(self, citation: Citation) -> Citation:
        """Of several places, those in the change are the ones meant."""
        change = self._changes.get(citation.path)
        if change is None or change.new is None or not citation.positions:
            return replace(citation, in_change=change is not None)
        positions = _among(citation, change.new, change.touched_lines)
        return replace(citation, positions=positions or citation.positions, in_change=bool(positions))


def _among(citation: Citation, document: Document, lines: set[int]) -> tuple[dict[str, int], ...]:
    starts = [document.position(line - back) for line in lines for back in range(citation.line_count)]
    return tuple(position for position in citation.positions if position in starts)
