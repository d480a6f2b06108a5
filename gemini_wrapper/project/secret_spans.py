"""Finding where the secrets in a text are."""

import re
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, NamedTuple

from gemini_wrapper.project.decoding import VISIBLE_NUL
from gemini_wrapper.project.secret_assignments import assigned_secrets
from gemini_wrapper.project.secret_columns import column_secrets
from gemini_wrapper.project.secret_commands import command_secrets, url_passwords
from gemini_wrapper.project.secret_syntax import Source, Syntax
from gemini_wrapper.project.secret_values import (
    PLACEHOLDER,
    could_be_code,
    is_reference,
    letters_in_words,
    looks_random,
    reads_as_a_name,
)

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

_NUL = VISIBLE_NUL.encode()
_LEAD = "gemini_wrapper.lead"
_HOST = re.compile(r"(https?://)?([a-z0-9-]+\.)+[a-z]{2,6}/?")
_PEM = re.compile(rb"(?s)BEGIN[A-Z0-9 ]{0,40}PRIVATE KEY((?:(?!--- ?(?:BEGIN|END) ).){0,30000}+)")
_KEY_PARTS = {b"digit": rb"(?:[A-Za-z0-9+/]|\\/|\\u002[Bb])", b"gap": rb"(?:\\+[nr]|[^A-Za-z0-9]){1,100}+"}
# Lines of base64, however they are quoted and joined, and the short last one.
_KEY_BODY = re.compile(
    rb"(?<!\\)%(digit)b{16,}+=*(?:%(gap)b(?:%(digit)b{16,}+=*|%(digit)b++=*(?=%(gap)b\Z)))*" % _KEY_PARTS
)
_NO_SECRET_NAME = re.compile(rb"(?i)(pub(lic)?[_-]?key(_md5|_sha256)?|MASKED_SECRET_[0-9a-f]{6})\W{1,20}$")


class Span(NamedTuple):
    start: int
    end: int
    """Both in bytes."""
    kind: str
    certain: bool


def secret_spans(data: bytes, origin: str) -> list[Span]:
    # A NUL parts words, as in a dump of the environment. Spaces of the same length keep the offsets true.
    data = data.replace(b"\0", b" ")
    data = data if data.isascii() else data.replace(_NUL, b" " * len(_NUL))
    source = Source(data, origin)
    spans = [*_private_keys(data), *_scanned(source)]
    spans += (Span(each.start, each.end, "password in a url", False) for each in url_passwords(source))
    spans += (Span(each.start, each.end, "secret in a table", False) for each in column_secrets(source))
    # A catalogue of translations holds only sentences, and a great many that mention a password.
    if not source.origin.endswith((".po", ".pot")):
        named = (each for each in assigned_secrets(source) if not _PEM.search(data, each.start, each.end))
        spans += (Span(each.start, each.end, "secret assigned to a name", False) for each in named)
    return _merged(spans)


@cache
def load_scanner() -> "Future[Scanner]":
    """Start loading the rules, which takes seconds the first time on a machine and 0.2 s after that."""
    future: Future[Scanner] = Future()

    def load() -> None:
        try:
            from kingfisher_sdk import Rules, Scanner

            with resources.as_file(resources.files(__package__) / "secret_rules.yml") as own:
                future.set_result(Scanner(Rules([own])))
        except Exception as error:  # noqa: BLE001 - raised again in whoever waits
            future.set_exception(error)

    threading.Thread(target=load, name="secret-rules").start()
    return future


def _private_keys(data: bytes) -> Iterator[Span]:
    """The scanner takes all from one PEM header to the next, though code that handles keys has headers too."""
    for block in _PEM.finditer(data):
        for body in _KEY_BODY.finditer(data, *block.span(1)):
            if len(body[0]) >= 40 and looks_random(body[0].decode("ascii", errors="ignore")):
                yield Span(*body.span(), kind="private key", certain=True)


def _scanned(source: Source) -> Iterator[Span]:
    data = source.data
    if not (findings := load_scanner().result().scan(data)):
        return
    leads = [each.location["start_offset"] for each in findings if each.rule_id == _LEAD]
    given = list(command_secrets(source, leads)) if leads else []
    yield from (Span(each.start, each.end, "password given to a program", False) for each in given)
    ends = {each.end + quotes for each in given for quotes in (0, 1)}
    for finding in findings:
        # The scanner's rule for curl takes the user's name too.
        if finding.rule_id == _LEAD or ("curl" in finding.rule_id and finding.location["end_offset"] in ends):
            continue
        is_guess = bool(re.search(r"^gemini_wrapper\.|generic|curl", finding.rule_id))
        if not _is_secret(finding, is_guess=is_guess):
            continue
        start, end = finding.location["start_offset"], finding.location["end_offset"]
        is_harmless = is_guess and (
            _NO_SECRET_NAME.search(data, max(0, start - 50), start) or _is_code(source, start, end)
        )
        # Of a credentials object the scanner takes all, but its secret members have telling names.
        is_object = "gcp" in finding.rule_id and data[start : start + 1] == b"{"
        if not is_harmless and not is_object and not _PEM.search(data, start, end):
            yield Span(start, end, _kind(finding), finding.visible and not is_guess)


def _is_secret(finding: "Finding", *, is_guess: bool) -> bool:
    value = finding.secret
    if finding.rule_id.startswith("gemini_wrapper."):
        return looks_random(value) and not is_reference(value) and not re.search("[._]%s", value)
    if PLACEHOLDER.search(value) or (is_guess and (reads_as_a_name(value) or is_reference(value))):
        return False
    # The scanner also finds the host that a key belongs to, with or without a key.
    return finding.visible or not _HOST.fullmatch(value)


def _is_code(source: Source, start: int, end: int) -> bool:
    syntax = source.syntax_at(start)
    value = source.data[start:end].decode(errors="replace")
    if source.data[start - 1 : start] in (b'"', b"'"):
        # A list of names, as in `__all__`, puts each name after the one before it.
        is_listed = source.data[max(0, start - 20) : start - 1].rstrip().endswith((b",", b",\\"))
        return (is_listed and letters_in_words(value) >= len(value) / 2) or source.is_between_strings(start, end)
    if syntax not in (Syntax.CODE, Syntax.MIXED):
        return False
    if syntax is Syntax.CODE:
        return not source.is_text_in_code(start)
    # No name is both this long and without a word in it.
    return (len(value) < 20 or "." in value) and could_be_code(re.sub(r"[-+*/=!~^%]+", ".", value).strip("."))


def _merged(found: Iterable[Span]) -> list[Span]:
    """Spans that do not overlap, each named by the surest rule."""
    spans: list[Span] = []
    for span in sorted(found, key=lambda each: (each.start, not each.certain, each.kind)):
        if spans and span.start < spans[-1].end:
            spans[-1] = spans[-1]._replace(end=max(span.end, spans[-1].end))
        else:
            spans.append(span)
    return spans


def _kind(finding: "Finding") -> str:
    if finding.rule_id.startswith("gemini_wrapper."):
        return finding.rule_name.lower()
    return re.sub(r"^(betterleaks\.|veles\.secrets/)|\.\d+$", "", finding.rule_id).replace("-", " ")
