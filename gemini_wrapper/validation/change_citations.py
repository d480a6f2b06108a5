"""Citations in a review, which may quote a file as it is, a diff with its signs, or lines that are gone."""

import re
from collections.abc import Mapping
from dataclasses import replace

from gemini_wrapper.domain.answers import Location
from gemini_wrapper.project.changes import Change
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.validation.citations import Locator, Match, Miss


class ChangeLocator(Locator):
    def __init__(self, changes: Mapping[str, Change], sent: Shard) -> None:
        news = [change.new or Document(path, "") for path, change in changes.items()]
        super().__init__(Shard(Shard.of(news).pieces + sent.only(sent.documents.keys() - changes.keys()).pieces))
        self._changes = changes
        self._before: dict[str, Locator] = {}

    def _locate(self, path: str, quote: str, symbol: str) -> Match | Miss:
        lines = [line for line in quote.split("\n") if line.strip() != "@@"]
        kept, before = ("\n".join(re.sub(r"^[+-]", "", line) for line in lines if line[:1] != sign) for sign in "-+")
        change = self._changes.get(path)
        found = super()._locate(path, quote, symbol)
        if isinstance(found, Miss) and kept.strip():
            found = super()._locate(path, kept, symbol)
        if isinstance(found, Match):
            found = self._placed(found)
        # The same line may have been removed here and still stand elsewhere in the file.
        if change and change.old and (isinstance(found, Miss) or not found.citation.in_change):
            if path not in self._before:
                self._before[path] = Locator(Shard.of([replace(change.old, path=path)]))
            for text in filter(str.strip, (quote, before)):
                gone = self._before[path].locate(Location(path=path, quote=text, symbol=symbol))
                if isinstance(gone, Match) and (starts := _among(gone, change.removed_lines)):
                    return _with(gone, starts, removed=True, in_change=True)
        return found

    def _placed(self, match: Match) -> Match:
        """Of several places, those in the change are the ones meant."""
        change = self._changes.get(match.citation.path)
        if change is None or change.new is None or not match.lines:
            return _with(match, match.lines, in_change=change is not None)
        starts = _among(match, change.touched_lines)
        return _with(match, starts or match.lines, in_change=bool(starts))


def _among(match: Match, lines: set[int]) -> tuple[int, ...]:
    return tuple(start for start in match.lines if not lines.isdisjoint(range(start, start + match.line_count)))


def _with(match: Match, lines: tuple[int, ...], **marks: bool) -> Match:
    return replace(match, lines=lines, citation=match.citation.model_copy(update=marks))
