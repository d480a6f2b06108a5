"""Bytes to text."""

import codecs
import itertools
import re
from typing import NamedTuple

VISIBLE_NUL = "␀"
"""Stands for NUL in text, since the secret scanner takes many NULs for UTF-16 and then misses what follows."""

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_WIDE_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_ISO_2022 = re.compile(rb"\x1b\$[@B()]")
# All but bell, backspace, white space, DOS's end of file and escape, which ordinary text holds.
_CONTROLS = bytes([*range(0x07), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
# Random bytes are 9% controls. Valid UTF-8 with no NUL is hardly ever binary, and may use them as separators.
MAX_CONTROL_SHARE = 0.01
MAX_SEPARATOR_SHARE = 0.5
MAX_UNPRINTABLE_SHARE = 0.05
HEAD_BYTES = 4_096
MAX_PASSAGES = 2_000

# On a few words, the rest of chardet's encodings win more often by chance than by right.
_USUAL_ENCODINGS = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "cp866"),
    *("koi8-r", "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)
MAX_THIN_SAMPLE_CHARACTERS = 15
_DECLARATION = re.compile(rb"\A(?:.*\n)?[ \t]*#.*coding[:=].*|<\?xml[^>]*>|(?i:<meta[^>]*charset[^>]*>)|\A@charset.*")
_PASSAGE = re.compile(rb"[^\n\x80-\xff]{0,32}(?:[\x80-\xff][^\n\x80-\xff]{0,32})++")


class Decoded(NamedTuple):
    text: str | None
    """With every line end as `\\n`, and U+FFFD for a stray byte. None for a binary file."""
    encoding: str = "utf-8"
    """Of what follows the `bom`."""
    bom: bytes = b""
    is_assumed: bool = False
    """The bytes can be read in more than one way."""
    mime_type: str | None = None
    """Of a binary file."""


def decode(data: bytes) -> Decoded:
    if data.startswith(tuple(_WIDE_BOMS)):
        bom, encoding = next(each for each in _WIDE_BOMS.items() if data.startswith(each[0]))
        decoded = _decoded(data, encoding, bom)
        return decoded if _is_printable(decoded.text or "") else Decoded(None)
    if not _has_many_controls(data):
        return decode_text(data)
    encoding, mime_type = _detect(data[:HEAD_BYTES])
    if encoding.startswith(("utf-16", "utf-32")):
        decoded = _decoded(data, encoding, is_assumed=True)
        # With no mark to vouch for it, it could be any table of small numbers.
        if _is_printable(text := decoded.text or "") and re.search(r"\w\w", text) and re.search(r"[ \n]", text):
            return decoded
    return Decoded(None, mime_type=mime_type)


def decode_text(data: bytes) -> Decoded:
    """For what is known to be text in an extension of ASCII, whatever control characters it holds."""
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    if b"\x1b" in data and data.isascii() and (escape := _ISO_2022.search(data)):
        encoding, _ = _detect(data[escape.start() :])
        if encoding.startswith("iso2022"):
            return _decoded(data, encoding, is_assumed=True)
    decoded = _decoded(data, "utf-8", bom)
    text = decoded.text or ""
    strays = text.count("\ufffd") - data.count("\ufffd".encode()) if "\ufffd" in text else 0
    if bom or not strays:
        return decoded
    # No detector will name UTF-8 for bytes that break it, yet legacy text seldom forms its sequences by chance.
    well_formed = len(text) - len(text.encode("ascii", errors="ignore")) - strays - data.count(0)
    if well_formed > 3 * (strays - 1):
        return decoded._replace(is_assumed=True)
    return _decoded(data, likely_encoding(data), is_assumed=True)


def likely_encoding(data: bytes) -> str:
    """The one that the file declares, or that its non-ASCII passages suggest. With neither, UTF-8."""
    # Given a whole source file, chardet judges by the code, which is the same in every encoding.
    lines = b"\n".join(line for line in data.splitlines() if not line.isascii())
    sample = b"\n".join(each[0] for each in itertools.islice(_PASSAGE.finditer(lines), MAX_PASSAGES))
    # It also rules out Japanese for eight characters or more that start with under four bytes, as kana do.
    leads = re.findall(rb"([\x80-\xff]).", sample)
    if len(leads) >= 8 and len(set(leads)) < 4 and (kana := re.search(rb"(?:[\x80-\xff].){4,7}", sample)):
        sample = kana[0]
    if declaration := _DECLARATION.search(data[:HEAD_BYTES]):
        return _detect(declaration[0] + b"\n" + sample)[0]
    is_thin = len(leads) <= MAX_THIN_SAMPLE_CHARACTERS
    return _detect(sample, _USUAL_ENCODINGS if is_thin else None)[0] if sample else "utf-8"


def _detect(sample: bytes, candidates: tuple[str, ...] | None = None) -> tuple[str, str | None]:
    """The encoding, by Python's name for it, and the MIME type."""
    import chardet

    # Ordinary ASCII source can also be valid in these two, and would come out as Chinese.
    found = chardet.detect(sample, include_encodings=candidates, exclude_encodings=("utf-7", "hz"), compat_names=False)
    encoding = found["encoding"] or "cp1252"
    return "utf-8" if encoding == "ascii" else encoding, found["mime_type"]


def _decoded(data: bytes, encoding: str, bom: bytes = b"", *, is_assumed: bool = False) -> Decoded:
    text = data[len(bom) :].decode(encoding, errors="replace")
    # Bytes are searched faster than text, and few files hold either.
    if b"\r" in data or b"\0" in data:
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", VISIBLE_NUL)
    return Decoded(text, encoding, bom, is_assumed)


def _has_many_controls(data: bytes) -> bool:
    controls = len(data) - len(data.translate(None, _CONTROLS))
    if controls <= len(data) * MAX_CONTROL_SHARE:
        return False
    try:
        data.decode()
    except UnicodeDecodeError:
        return True
    return controls > (1 if b"\0" in data else len(data) * MAX_SEPARATOR_SHARE)


def _is_printable(text: str) -> bool:
    head = re.sub(r"[\s\x1b]", " ", text[:HEAD_BYTES])
    unprintable = sum(each in ("\ufffd", VISIBLE_NUL) or not each.isprintable() for each in head)
    return unprintable <= len(head) * MAX_UNPRINTABLE_SHARE
