"""One file's bytes to an unmasked `Document`, or the reason why it has none."""

import os
import stat
import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from pydantic import ValidationError

from gemini_wrapper.context.decoding import decode
from gemini_wrapper.context.documents import Attachment, Document, Section
from gemini_wrapper.results import Model
from gemini_wrapper.syntax.languages import language_of

MAX_FILE_BYTES = 50_000_000
MAX_ATTACHMENT_BYTES = 10_000_000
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


def to_document(path: str, data: bytes, *, named: bool) -> Document:
    """What cannot be masked, an image or a scanned PDF, is taken only when the caller `named` it."""
    text, _, mime_type = decode(data)
    if text is not None:
        return _notebook(path, text) if path.lower().endswith(".ipynb") else Document(path, text)
    pages = 1
    if mime_type == "application/pdf":
        texts = _pdf_pages(data)
        if any(page.strip() for page in texts):
            return _in_sections(path, "page", [(page, "", False) for page in texts])
        pages = len(texts)
    elif mime_type not in _IMAGES:
        raise SkippedError("binary")
    if not named:
        raise SkippedError("image" if mime_type in _IMAGES else "scanned_pdf")
    if len(data) > MAX_ATTACHMENT_BYTES:
        raise SkippedError("too_large")
    return Document(path, "", attachment=Attachment(mime_type, data, pages))


class _Cell(Model):
    cell_type: str
    source: str | list[str]


class _LanguageInfo(Model):
    file_extension: str = ".py"


class _Metadata(Model):
    language_info: _LanguageInfo | None = None


class _Notebook(Model):
    cells: list[_Cell]
    metadata: _Metadata | None = None


def _notebook(path: str, text: str) -> Document:
    try:
        notebook = _Notebook.model_validate_json(text)
    except ValidationError:
        raise SkippedError("damaged") from None
    cells = [("".join(cell.source), f" ({cell.cell_type})", cell.cell_type == "code") for cell in notebook.cells]
    info = (notebook.metadata and notebook.metadata.language_info) or _LanguageInfo()
    return replace(_in_sections(path, "cell", cells), stated_language=language_of(f"kernel{info.file_extension}"))


def _pdf_pages(data: bytes) -> list[str]:
    import pypdfium2

    try:
        with _PDFIUM, pypdfium2.PdfDocument(data) as pdf:
            # PDFium marks a hyphen that only breaks a line with one of these two.
            return [page.get_textpage().get_text_bounded().translate({0x02: None, 0xFFFE: None}) for page in pdf]
    except pypdfium2.PdfiumError as error:
        raise SkippedError("encrypted" if "password" in str(error) else "damaged") from None


def _in_sections(path: str, unit: Literal["cell", "page"], parts: Iterable[tuple[str, str, bool]]) -> Document:
    """Each part is its text, a note for its heading, and whether it is code."""
    lines: list[str] = []
    sections = []
    for number, (text, note, is_code) in enumerate(parts, 1):
        lines.append(f"--- {unit} {number}{note} ---")
        sections.append(Section(unit, number, len(lines) + 1, is_code))
        lines += text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
    return Document(path, "".join(f"{line}\n" for line in lines), tuple(sections))
