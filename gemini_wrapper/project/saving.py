"""A staged text as the bytes to write: with the file's own secrets, encoding and line ends."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from gemini_wrapper.domain.staged import Staged
from gemini_wrapper.errors import InputError
from gemini_wrapper.line_diff import LineDiff
from gemini_wrapper.project.decoding import VISIBLE_NUL, Decoded, likely_encoding
from gemini_wrapper.project.editorconfig import editorconfig_of
from gemini_wrapper.project.reading import decode_file
from gemini_wrapper.project.secrets import unmask

_LINE_ENDS = {"lf": "\n", "crlf": "\r\n", "cr": "\r"}
_REPLACED = re.compile("\ufffd+")
_CHARSETS = {"utf-8-bom": "utf-8-sig", "latin1": "latin-1", "utf-16le": "utf-16-le", "utf-16be": "utf-16-be"}


def to_bytes(path: str, staged: Staged, file: Path, original: bytes | None) -> bytes:
    """A new file follows `.editorconfig`, and otherwise is UTF-8 with `\\n`."""
    before = decode_file(path, original or b"")
    text = unmask(staged.text or "", staged.original or "", before.text or "")
    if original:
        # ASCII fits every encoding, so only a declaration in the file can call for another than UTF-8.
        encoding = likely_encoding(original) if original.isascii() and not before.is_assumed else before.encoding
    else:
        style = editorconfig_of(file)
        text = text.removesuffix("\n") if style.get("insert_final_newline") == "false" else text
        text = text.replace("\n", _LINE_ENDS.get(style.get("end_of_line", ""), "\n"))
        encoding = _CHARSETS.get(style.get("charset", ""), "utf-8")
    try:
        return _edited(original, before, text, encoding) if original else text.encode(encoding)
    except UnicodeEncodeError as error:
        raise InputError(f"{path} is in {encoding}, which has no {error.object[error.start]!r}.") from None


def _edited(original: bytes, before: Decoded, text: str, encoding: str) -> bytes:
    """Kept lines are copied, since encoding them again would lose a stray byte. New lines get the usual line end."""
    old_bytes, old_ends = _split(original.removeprefix(before.bom), encoding)
    old_lines, lines = (before.text or "").split("\n"), text.split("\n")
    known = dict(zip(old_lines, old_bytes, strict=False))
    nul = "\0" if "\0" in original.decode(encoding, errors="replace") else VISIBLE_NUL
    strays = [each for line in sorted(known.keys() - set(lines)) for each in _strays(line, known[line], encoding)]
    new_bytes = [
        known[line] if line in known else _encoded(line.replace(VISIBLE_NUL, nul), encoding, strays) for line in lines
    ]
    usual = Counter(old_ends).most_common(1)[0][0] if old_ends else "\n".encode(encoding)
    ends = [usual] * len(lines)
    # Matching is slow, and matters only where lines that read the same are stored differently.
    if len(set(old_ends)) > 1 or len(set(old_bytes)) > len(known):
        old_ends.append(usual)
        for old, new, size in LineDiff(old_lines, lines).get_matching_blocks():
            new_bytes[new : new + size] = old_bytes[old : old + size]
            ends[new : new + size] = old_ends[old : old + size]
    ends[-1] = b""
    return before.bom + b"".join(line + end for line, end in zip(new_bytes, ends, strict=True))


class _Stray(NamedTuple):
    """Bytes that are no text in the file's encoding, with the text around them on their line."""

    data: bytes
    before: str
    after: str


def _strays(line: str, data: bytes, encoding: str) -> Iterator[_Stray]:
    position = 0
    for run in _REPLACED.finditer(line):
        start = position or len(line[: run.start()].encode(encoding))
        following = line[run.end() :].partition("\ufffd")[0].encode(encoding)
        end = data.find(following, start + 1) if following else len(data)
        yield _Stray(data[start:end], line[: run.start()], line[run.end() :])
        position = end + len(following)


def _encoded(line: str, encoding: str, strays: Sequence[_Stray]) -> bytes:
    """Each stray byte that an edited line still shows is put back, from the old place that reads most like its own."""
    parts, position = [], 0
    for run in _REPLACED.finditer(line) if strays else ():
        likeness = [
            Postfix.similarity(each.before, line[: run.start()]) + Prefix.similarity(each.after, line[run.end() :])
            for each in strays
        ]
        parts += [line[position : run.start()].encode(encoding), strays[likeness.index(max(likeness))].data]
        position = run.end()
    return b"".join([*parts, line[position:].encode(encoding)])


def _split(data: bytes, encoding: str) -> tuple[list[bytes], list[bytes]]:
    """The lines, and the line ends between them."""
    cr, lf = "\r".encode(encoding), "\n".encode(encoding)
    lines, ends, start = [], [], 0
    # In UTF-16 and UTF-32, the bytes of a line end can also straddle two characters.
    for match in re.finditer(b"(?=(%b|%b|%b))" % (cr + lf, cr, lf), data):
        if match.start() >= start and match.start() % len(lf) == 0:
            lines.append(data[start : match.start()])
            ends.append(match[1])
            start = match.end(1)
    return [*lines, data[start:]], ends
