"""One file's bytes to an unmasked `Document`, or the reason why it has none."""

import contextlib
import os
import posixpath
import re
import stat
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal

from gemini_wrapper.project import office
from gemini_wrapper.project.decoding import Decoded, decode, decode_text
from gemini_wrapper.project.documents import Attachment, Document, Part, Section
from gemini_wrapper.project.notebooks import cells_and_language
from gemini_wrapper.project.skips import is_pointer
from gemini_wrapper.syntax.languages import language_of

MAX_FILE_BYTES = 50_000_000
MAX_ATTACHMENT_BYTES = 10_000_000
MAX_STRAY_BYTES = 1_000
_WORD, _EXCEL, _POWERPOINT = (".docx", ".docm"), (".xlsx", ".xlsm"), (".pptx", ".pptm")
# Beside the languages that `language_of` knows.
_OTHER_SOURCE = re.compile(
    r"(?i)\.(bat|cmd|ps1|psm1|vbs|zsh|ksh|fish|p[lm]|r|jl|sql|groovy|gradle|vue|svelte|pyw|pyx|phtml|jsp|aspx?|erb|"
    r"rake|mm?|fs|vb|clj|erl|cmake|mk|toml|ini|cfg|conf|xml|svg|ipynb)$|(^|/)((docker|make|jenkins|rake|gem)file)$"
)
_NEVER_TEXT = re.compile(
    r"(?i)\.(png|jpe?g|gif|webp|avif|ico|bmp|tiff?|psd|mp[34]|mov|avi|mkv|webm|wav|ogg|flac|woff2?|[ot]tf|fbx|glb|blend|"
    r"zip|t?gz|xz|7z|bin|onnx|pth?|safetensors|h5|np[yz]|parquet|jar|exe|dll|so)$"
)
_IMAGES = ("image/png", "image/jpeg", "image/webp", "image/heic", "image/heif")
_PDFIUM = threading.Lock()  # The library is not thread-safe, even across documents.


class SkippedError(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason


def read_bytes(file: str, most_bytes: int = MAX_FILE_BYTES) -> bytes:
    try:
        status = os.lstat(file)
        if stat.S_ISLNK(status.st_mode):
            raise SkippedError("symlink")
        if not stat.S_ISREG(status.st_mode):
            raise SkippedError("not_a_file" if os.access(file, os.R_OK) else "unreadable")
        if status.st_size > most_bytes:
            raise SkippedError("too_large")
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
            return stream.read()
    except (FileNotFoundError, NotADirectoryError):
        raise SkippedError("deleted") from None
    except OSError:
        raise SkippedError("unreadable") from None


def bytes_or_skip(file: str) -> bytes | SkippedError:
    try:
        return read_bytes(file)
    except SkippedError as skip:
        return skip


def to_document(path: str, data: bytes, *, named: bool) -> Document:
    """What cannot be masked, an image or a scanned PDF, is taken only when the caller `named` it."""
    if is_pointer(data):
        raise SkippedError("binary" if _NEVER_TEXT.search(path) and not named else "pointer")
    if is_office_file(path):
        return _office_document(path, data)
    if data.startswith(b"%PDF-") and not _is_source(path, data):
        pages = _pdf_pages(data)
        if any(page.strip() for page in pages):
            return _in_sections(path, "page", map(Part, pages))
        return _attached(path, Attachment("application/pdf", data, len(pages)), named=named)
    decoded = decode_file(path, data)
    if decoded.text is None:
        if decoded.mime_type not in _IMAGES:
            raise SkippedError("binary")
        return _attached(path, Attachment(decoded.mime_type, data), named=named)
    assumed_encoding = decoded.encoding if decoded.is_assumed else None
    if not path.lower().endswith(".ipynb"):
        return Document(path, decoded.text, assumed_encoding=assumed_encoding)
    with _skipping_failures():
        cells, language = cells_and_language(decoded.text)
    return replace(_in_sections(path, "cell", cells), stated_language=language, assumed_encoding=assumed_encoding)


def decode_file(path: str, data: bytes) -> Decoded:
    """Source code is never called binary: interpreters run past control bytes, which would hide it from a review."""
    decoded = decode(data)
    if decoded.text is not None or not _is_source(path, data):
        return decoded
    if data.decode(errors="replace").count("\ufffd") > MAX_STRAY_BYTES:
        raise SkippedError("damaged")  # Such as a video named .ts. Unlike `binary`, this leaves a review incomplete.
    return decode_text(data)


def is_office_file(path: str) -> bool:
    # Office keeps a `~$` file, which holds only the user's name, beside each open document.
    return path.lower().endswith(_WORD + _EXCEL + _POWERPOINT) and not posixpath.basename(path).startswith("~$")


def _is_source(path: str, data: bytes) -> bool:
    return bool(language_of(path) or data.startswith(b"#!") or _OTHER_SOURCE.search(path))


def _attached(path: str, attachment: Attachment, *, named: bool) -> Document:
    if not named:
        raise SkippedError("image" if attachment.mime_type in _IMAGES else "scanned_pdf")
    if len(attachment.data) > MAX_ATTACHMENT_BYTES:
        raise SkippedError("too_large")
    return Document(path, "", attachment=attachment)


def _office_document(path: str, data: bytes) -> Document:
    with _skipping_failures():
        office.check_archive(data, MAX_FILE_BYTES)
        if path.lower().endswith(_WORD):
            return Document(path, office.word_text(data), is_extracted=True)
        parts = office.sheets(data, MAX_FILE_BYTES) if path.lower().endswith(_EXCEL) else office.slides(data)
        return _in_sections(path, "page", parts)


@contextlib.contextmanager
def _skipping_failures() -> Iterator[None]:
    try:
        yield
    except office.EncryptedError:
        raise SkippedError("encrypted") from None
    except office.TooLargeError:
        raise SkippedError("too_large") from None
    except ImportError:
        raise  # The installation is at fault, not the file.
    except Exception as error:  # These libraries meet a malformed file with whatever error it happens to cause.
        raise SkippedError("damaged") from error


def _pdf_pages(data: bytes) -> list[str]:
    import pypdfium2

    try:
        with _PDFIUM, pypdfium2.PdfDocument(data) as pdf:
            # PDFium marks a hyphen that only breaks a line with one of these two.
            return [page.get_textpage().get_text_bounded().translate({0x02: None, 0xFFFE: None}) for page in pdf]
    except pypdfium2.PdfiumError as error:
        raise SkippedError("encrypted" if "password" in str(error) else "damaged") from None


def _in_sections(path: str, unit: Literal["cell", "page"], parts: Iterable[Part]) -> Document:
    lines: list[str] = []
    sections = []
    for number, (text, note, is_code) in enumerate(parts, 1):
        lines.append(f"--- {unit} {number} ({note}) ---" if note else f"--- {unit} {number} ---")
        sections.append(Section(unit, number, len(lines) + 1, is_code))
        lines += text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
    return Document(path, "".join(f"{line}\n" for line in lines), tuple(sections), is_extracted=True)
