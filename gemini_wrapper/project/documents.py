"""A file as the model sees it."""

import bisect
import itertools
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from gemini_wrapper.project.secrets import NO_SECRETS, KnownSecrets, Secret, mask
from gemini_wrapper.syntax.languages import GRAMMARS, language_of
from gemini_wrapper.syntax.outline import Outline, outline
from gemini_wrapper.syntax.parse_pool import parse_each

ATTACHMENT_TOKENS = 1_500
DRAFT = "your draft"
"""The note on what a model wrote in this session, as opposed to what was read from the project."""


class Section(NamedTuple):
    """A notebook's cell, or a page, slide or sheet. Its heading stands on the line before `first_line`."""

    unit: Literal["cell", "page"]
    number: int
    first_line: int
    is_code: bool = False


class Part(NamedTuple):
    """What a section is made from."""

    text: str
    note: str = ""
    """For its heading."""
    is_code: bool = False


class Attachment(NamedTuple):
    mime_type: str
    data: bytes
    pages: int = 1


@dataclass(frozen=True, eq=False)
class Document:
    path: str
    text: str = field(repr=False)
    sections: tuple[Section, ...] = ()
    secrets: tuple[Secret, ...] = ()
    attachment: Attachment | None = field(default=None, repr=False)
    """An image or a scanned PDF, which has no text."""
    stated_language: str | None = None
    content_hash: str | None = None
    """Of the bytes that it was read from."""
    note: str = ""
    """For its heading in a prompt, where it is not simply the file."""
    companion_tokens: int = 0
    """Room that a shard must keep for what will be sent with it."""
    assumed_encoding: str | None = None
    """The encoding that it was read in, where its bytes allow more than one."""
    is_extracted: bool = False
    """The text was drawn out of another format, so writing it to the file would destroy that."""
    _outline: list[Outline] = field(default_factory=list, init=False, repr=False)
    """Empty until it is made."""
    _searched_for: list[KnownSecrets] = field(default_factory=lambda: [NO_SECRETS], init=False, repr=False)

    @cached_property
    def language(self) -> str | None:
        return self.stated_language or language_of(self.path)

    @cached_property
    def line_count(self) -> int:
        return self.text.count("\n") + (not self.text.endswith("\n") and bool(self.text))

    @cached_property
    def line_starts(self) -> Sequence[int]:
        """Offsets into the text, and one past its end."""
        return array("I", itertools.accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0))

    @cached_property
    def tokens(self) -> int:
        return self.attachment.pages * ATTACHMENT_TOKENS if self.attachment else estimate_tokens(self.text)

    @property
    def outline(self) -> Outline:
        """Made on first use, which for a large file takes seconds: not for the event loop."""
        if self.language not in GRAMMARS:
            return Outline()
        if not self._outline:
            outlined([self])
        return self._outline[0]

    @property
    def code(self) -> str:
        """The text, with every line that is not code left blank."""
        if not self.sections:
            return self.text
        return "\n".join(line if self._is_code(number) else "" for number, line in enumerate(self.text.split("\n"), 1))

    def masked(self) -> "Document":
        """With the secrets that its own text gives away masked."""
        text, secrets = mask(self.text, self.path)
        return replace(self, text=text, secrets=secrets) if secrets else self

    def without(self, known: KnownSecrets) -> "Document":
        text = self.text if known.fingerprint == self.searched_for.fingerprint else known.mask(self.text)
        document = self if text is self.text else replace(self, text=text)
        document._searched_for[0] = known
        return document

    @property
    def searched_for(self) -> KnownSecrets:
        """Secrets that the text is known not to hold, so that it need not be searched again."""
        return self._searched_for[0]

    def position(self, line: int) -> dict[str, int]:
        """Where a reader finds `line` of the text: that line, or a line of a cell or page."""
        section = self._section_at(line)
        if section is None:
            return {"line": line}
        return {section.unit: section.number, "line": max(1, line - section.first_line + 1)}

    def _section_at(self, line: int) -> Section | None:
        index = bisect.bisect_right(self.sections, line + 1, key=lambda section: section.first_line)
        return self.sections[index - 1] if index else None

    def _is_code(self, line: int) -> bool:
        section = self._section_at(line)
        return section is not None and section.is_code and line >= section.first_line


def secrets_of(documents: Iterable[Document | None]) -> Iterator[Secret]:
    return (secret for document in documents if document for secret in document.secrets)


def outlined(documents: Sequence[Document]) -> Sequence[Document]:
    """The same documents, with their outlines made together, which is quicker than one by one."""
    new = [each for each in documents if each.language in GRAMMARS and not each._outline]
    for document, made in zip(new, parse_each(outline, [(each.code, each.language) for each in new]), strict=True):
        document._outline.append(made)
    return documents


def estimate_tokens(text: str) -> int:
    """About four bytes a token for code and prose, and two for minified text and non-Latin scripts."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    minified = size > 2_000 and size > 1_000 * (text.count("\n") + 1)
    return (size // 2 if minified else len(text) // 4 + (size - len(text)) * 5 // 8) + 1
