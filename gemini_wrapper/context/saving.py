"""A staged text as the bytes to write: with the file's own secrets, encoding and line ends."""

import codecs
import difflib
import re
from collections import Counter
from pathlib import Path

from gemini_wrapper.context.decoding import decode
from gemini_wrapper.context.editorconfig import editorconfig_of
from gemini_wrapper.context.secrets import unmask
from gemini_wrapper.errors import InputError
from gemini_wrapper.results import Staged

_LINE_ENDS = {"lf": "\n", "crlf": "\r\n", "cr": "\r"}
_CHARSETS = {"utf-8-bom": "utf-8-sig", "latin1": "latin-1", "utf-16le": "utf-16-le", "utf-16be": "utf-16-be"}
_BIG_ENDIAN = {"utf-16": codecs.BOM_UTF16_BE, "utf-32": codecs.BOM_UTF32_BE}


def to_bytes(path: str, staged: Staged, file: Path, original: bytes | None) -> bytes:
    """A new file follows `.editorconfig`, and otherwise is UTF-8 with `\\n`."""
    before, encoding, _ = decode(original or b"")
    text = unmask(staged.text or "", staged.original or "", before or "")
    if original and encoding:
        try:
            text = _with_line_ends_of(original.decode(encoding), text)
        except UnicodeDecodeError as error:
            raise InputError(
                f"Byte {error.start} of {path} is not {encoding}, and writing the file would destroy it."
            ) from None
        encoding = "utf-8" if encoding == "ascii" else encoding.lower()
        if original.startswith(_BIG_ENDIAN.get(encoding, ())):
            encoding, text = f"{encoding}-be", f"\ufeff{text}"
    else:
        style = editorconfig_of(file)
        text = text.removesuffix("\n") if style.get("insert_final_newline") == "false" else text
        text = text.replace("\n", _LINE_ENDS.get(style.get("end_of_line", ""), "\n"))
        encoding = _CHARSETS.get(style.get("charset", ""), "utf-8")
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        raise InputError(f"{path} is in {encoding}, which has no {text[error.start]!r}.") from None


def _with_line_ends_of(original: str, text: str) -> str:
    """New lines get the file's usual end, and where it mixes several, each kept line keeps its own."""
    parts = re.split(r"(\r\n|\r|\n)", original)
    old_lines, old_ends = parts[::2], parts[1::2]
    usual = Counter(old_ends).most_common(1)[0][0] if old_ends else "\n"
    lines = text.split("\n")
    ends = [usual] * (len(lines) - 1) + [""]
    if len(set(old_ends)) > 1:
        for old, new, size in difflib.SequenceMatcher(None, old_lines[:-1], lines[:-1]).get_matching_blocks():
            ends[new : new + size] = old_ends[old : old + size]
    return "".join(line + end for line, end in zip(lines, ends, strict=True))
