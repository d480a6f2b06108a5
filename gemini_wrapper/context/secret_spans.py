"""Finding where the secrets in a text are."""

import re
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

PLACEHOLDER = re.compile(r"MASKED_SECRET_[0-9a-f]{6}")

_TEMPLATE = re.compile(r"[._]%s|\$\{\w[^}]*\}|\{\{|%\(\w+\)[sd]|\{[\w.]*\}|^(?:\$\w+|\$[({].*|<.*>|%s|\*+)$")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z][a-z]{2}|[A-Z]{3,}(?![a-z])")
_UNPRONOUNCEABLE = re.compile(r"(?i)^[^aeiouy]+$|[^aeiouy]{5}|^[a-f]+$|q[^ul]|[jvz][^aeiouys]")
_SWITCH = re.compile(r"[A-Za-z](?=[^A-Za-z_./:-])|[^A-Za-z_./:-](?=[A-Za-z])|[a-z](?=[A-Z])")
_NO_PASSWORD = re.compile(r"(?i)\w*passw(or)?d\d|\w+_\w+")
_ATTRIBUTE = re.compile(r"(?i)[a-z]\w*(\??\.[a-z]\w*)+")
# Code that is given as a password says what it holds, as `form.password1` does and `john.doe1984` does not.
_TELLING_NAME = re.compile(r"^(self|this)\.|((?<![A-Za-z])|(?=[A-Z]))(?i:pass|pw|secret|key|token|cred|hash)")
_HOST = re.compile(r"(https?://)?([a-z0-9-]+\.)+[a-z]{2,6}/?")
_SHORTEST_REPEATED = 8
_PEM = re.compile(rb"(?s)BEGIN[A-Z0-9 ]{0,40}PRIVATE KEY((?:(?!--- ?(?:BEGIN|END) ).){0,30000}+)")
_KEY_PARTS = {b"digit": rb"(?:[A-Za-z0-9+/]|\\/|\\u002[Bb])", b"gap": rb"(?:\\+[nr]|[^A-Za-z0-9]){1,100}+"}
# Lines of base64, however they are quoted and joined, and the short last one.
_KEY_BODY = re.compile(
    rb"(?<!\\)%(digit)b{16,}+=*(?:%(gap)b(?:%(digit)b{16,}+=*|%(digit)b++=*(?=%(gap)b\Z)))*" % _KEY_PARTS
)
_PUBLIC_KEY = re.compile(rb"(?i)pub(lic)?[_-]?key(_md5|_sha256)?\W{1,20}$")


class Span(NamedTuple):
    start: int
    end: int
    """Both in bytes."""
    kind: str
    certain: bool


def secret_spans(data: bytes) -> list[Span]:
    return _merged([*_private_keys(data), *_scanned(data)])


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
            if len(body[0]) >= 40 and _looks_random(body[0].decode("ascii", errors="ignore")):
                yield Span(*body.span(), kind="private key", certain=True)


def _scanned(data: bytes) -> Iterator[Span]:
    for finding in load_scanner().result().scan(data):
        start, end = finding.location["start_offset"], finding.location["end_offset"]
        is_guess = re.search(r"^gemini_wrapper\.|generic|curl", finding.rule_id)
        is_public = is_guess and _PUBLIC_KEY.search(data, max(0, start - 50), start)
        if _is_secret(finding) and not is_public and not _PEM.search(data, start, end):
            yield Span(start, end, _kind(finding), finding.visible and not is_guess)


def _is_secret(finding: "Finding") -> bool:
    value = finding.secret
    if PLACEHOLDER.search(value):
        return False
    if not finding.rule_id.startswith("gemini_wrapper."):
        # The scanner also finds the host that a key belongs to, with or without a key.
        return finding.visible or not _HOST.fullmatch(value)
    if _TEMPLATE.search(value):
        return False
    if finding.rule_id.endswith(".password"):
        is_code = ".quoted." not in finding.rule_id and _ATTRIBUTE.fullmatch(value) and _TELLING_NAME.search(value)
        return _mixes_letters_and_digits(value) and not (is_code or _NO_PASSWORD.fullmatch(value))
    return _looks_random(value) or not finding.rule_id.endswith(".random")


def is_distinctive(value: str) -> bool:
    return len(value) >= _SHORTEST_REPEATED and (_mixes_letters_and_digits(value) or _looks_random(value))


def _mixes_letters_and_digits(value: str) -> bool:
    return bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))


def _looks_random(value: str) -> bool:
    """Names and paths are mostly words. Keys keep switching between cases, digits and symbols."""
    body = re.sub(r"[-_./:]", "", value)
    if re.fullmatch(r"(?i)(?=.*[a-f])(?=.*\d)[0-9a-f]{16,}", body):
        return True
    if "://" in value or not value.isascii() or sum(map(str.isalpha, body)) * 6 < len(body):
        return False
    in_words = sum(len(word) for word in _WORD.findall(value) if not _UNPRONOUNCEABLE.search(word))
    switches = len(_SWITCH.findall(value))
    if in_words >= 0.8 * len(body):
        return switches >= max(4, 0.25 * len(body))
    return switches >= 3 or (len(value) >= 20 and value.isalnum())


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
