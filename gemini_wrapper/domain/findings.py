"""Claims about code, with the places that code has checked."""

import re
from typing import Literal, get_args

from gemini_wrapper.domain.base import FrozenRecord

Severity = Literal["critical", "high", "medium", "low", "info"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
_LESSER = re.compile("(?i)med|mod|low|min|info|warn|nit|note|triv|sugg|none")
SERIOUS: tuple[Severity, ...] = ("critical", "high")


class Citation(FrozenRecord):
    path: str = ""
    cell: int | None = None
    page: int | None = None
    line: int | None = None
    """Within the cell or page, if there is one."""
    also_at: tuple[int | dict[str, int], ...] = ()
    """The other places that the quote fits."""
    symbol: str = ""
    """The definition around it, where its first line alone would not tell it from other places."""
    quote: str = ""
    """The file's own lines, not the model's copy."""
    unquoted: bool = False
    removed: bool = False
    """Whether it quotes lines that a change took away, and so has their old position."""
    in_change: bool | None = None

    @property
    def place(self) -> tuple[str, int, int]:
        return self.path, self.cell or self.page or 0, self.line or 0

    @property
    def file_line(self) -> int | None:
        """A line of a cell, of a page or of removed code is no line of the file."""
        return None if self.cell or self.page or self.removed else self.line

    @property
    def first_quoted_line(self) -> str:
        """As it stands in the file, without the marks of an excerpt."""
        return self.quote.partition("\n")[0].strip(" …")


class Cited(Citation):
    related: tuple[Citation, ...] = ()

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(each.path for each in (self, *self.related)))


class Evidence(Cited):
    claim: str


class SecondOpinion(Citation):
    reason: str


class _Claim(FrozenRecord):
    id: str = ""
    category: str
    severity: Severity
    title: str
    description: str
    recommendation: str
    needs: tuple[str, ...] = ()
    """Code that decides it and that its finder did not see."""


class Finding(Cited, _Claim):
    status: Literal["confirmed", "refuted", "unconfirmed"] | None = None
    second_opinion: SecondOpinion | None = None
    unverified: str | None = None
    """Why it has had no second opinion, though it should have."""
    since: Literal["new", "still_present"] | None = None
    source: Literal["scanner"] | None = None
    unlocated: bool = False
    """Serious, and names no invented file, but has no quote that could be matched."""

    @property
    def is_doubtful(self) -> bool:
        """Whether it should have a second opinion, and has had none."""
        return not (self.source or self.second_opinion) and bool(self.needs or self.severity in SERIOUS)


class Fixed(FrozenRecord):
    id: str
    severity: Severity
    title: str
    path: str
    reason: str


def is_serious(item: object) -> bool:
    """Of an item as a model wrote it, which may not fit its schema. A severity of its own, such as blocker, counts."""
    return isinstance(item, dict) and not _LESSER.match(str(item.get("severity", "low")).strip())
