"""The text of Word, Excel and PowerPoint files."""

import contextlib
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from gemini_wrapper.project.documents import Part

if TYPE_CHECKING:
    from pptx.chart.chart import Chart
    from pptx.shapes.base import BaseShape

MAX_SHEET_ROWS = 1_048_576
# Office keeps a password-protected file as this stream of an OLE container, in place of a zip archive.
_OLE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_ROOT_WITHOUT_PREFIX = re.compile(rb"\A[^<]*(?:<\?[^>]*>\s*)*<w:\w++(?![^>]*xmlns:r=)")
_PREFIX = b' xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"


class EncryptedError(Exception):
    pass


class TooLargeError(Exception):
    pass


def check_archive(data: bytes, max_bytes: int) -> None:
    """The libraries unpack whatever they are given, so this comes first."""
    if data.startswith(_OLE) and _ENCRYPTED_STREAM in data:
        raise EncryptedError
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if any(member.flag_bits & 1 for member in members):
            raise EncryptedError
        if sum(member.file_size for member in members) > max_bytes:
            raise TooLargeError
        # A member that understates its size fails its checksum. Only these two methods can be unpacked in steps.
        if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise zipfile.BadZipFile("Office uses no such compression.")
        if name := archive.testzip():
            raise zipfile.BadZipFile(f"{name} fails its checksum.")


def word_text(data: bytes) -> str:
    """A line for each paragraph and table row."""
    from docx2python import docx2python

    with docx2python(_with_relationship_prefix(data), duplicate_merged_cells=False) as word:
        if not word.docx_reader.file_of_type("officeDocument").root_element.tag.endswith("}document"):
            raise ValueError("The archive holds another kind of Office file.")
        # Word stores each text box twice, the second time for older readers.
        for file in word.docx_reader.content_files():
            for fallback in list(file.root_element.iter(_FALLBACK)):
                fallback.clear()
        lines = list(_word_lines(word.body))
        others = {
            "headers": _word_lines(word.header),
            "footers": _word_lines(word.footer),
            "footnotes": _word_lines(word.footnotes),
            "endnotes": _word_lines(word.endnotes),
            "comments": (f"{author}: {_row([text])}" for _, author, _, text in word.comments),
        }
        for name, found in others.items():
            if own := list(found):
                lines += [f"--- {name} ---", *own]
    return "".join(f"{line}\n" for line in lines)


def _with_relationship_prefix(data: bytes) -> io.BytesIO:
    """The library fails on a part that leaves this prefix undeclared, as programs other than Word do."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(stream, "w") as copy:
        for name in set(source.namelist()):
            copy.writestr(name, _ROOT_WITHOUT_PREFIX.sub(lambda root: root[0] + _PREFIX, source.read(name)))
    return stream


def _word_lines(tables: list[list[list[list[str]]]]) -> Iterator[str]:
    """The library gives running text as a table of one cell."""
    for row in (row for table in tables for row in table):
        for text in row[0] if len(row) == 1 else [_row(" ".join(cell) for cell in row)]:
            yield from filter(str.strip, text.splitlines())


def sheets(data: bytes, max_characters: int) -> Iterator[Part]:
    """Line n of a sheet is its row n."""
    from openpyxl import load_workbook

    # It warns of each feature that it could not save again.
    warnings.filterwarnings("ignore", module="openpyxl")
    with (
        contextlib.closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as values,
        contextlib.closing(load_workbook(io.BytesIO(data), read_only=True)) as formulas,
    ):
        size = 0
        for name in values.sheetnames:
            lines: list[str] = []
            for row in zip(_sheet_rows(values[name]), _sheet_rows(formulas[name]), strict=True):
                cells = list(map(_cell, *row))
                # A small archive can repeat one long string in every cell.
                size += len(cells) + sum(map(len, cells))
                if size > max_characters or len(lines) == MAX_SHEET_ROWS:
                    raise TooLargeError
                lines.append(_row(cells))
            yield Part("\n".join(lines).rstrip("\n"), f"sheet: {_row([name])}")


def _sheet_rows(sheet: Any) -> Iterator[tuple[object, ...]]:
    if hasattr(sheet, "iter_rows"):  # A chart on a tab of its own has no cells.
        sheet.reset_dimensions()  # Some programs state them wrongly, and the rest would be cut off.
        yield from sheet.iter_rows(values_only=True)


def _cell(value: object, formula: object) -> str:
    """A formula has a value only once a spreadsheet program has saved it."""
    if value is None:
        return str(getattr(formula, "text", formula) or "")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    # Excel shows 15 digits, and so 0.3 for 0.1 + 0.2.
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def slides(data: bytes) -> Iterator[Part]:
    from pptx import Presentation

    for slide in Presentation(io.BytesIO(data)).slides:
        texts = list(_shape_texts(slide.shapes))
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            texts.append(f"Speaker notes: {notes.text}")
        title = slide.shapes.title
        name = _row([title.text]) if title is not None and title.has_text_frame else ""
        lines = (line for text in texts for line in text.splitlines() if line.strip())
        yield Part("\n".join(lines), f"slide: {name}" if name else "slide")


def _shape_texts(shapes: "Iterable[BaseShape]") -> Iterator[str]:
    from pptx.shapes.autoshape import Shape
    from pptx.shapes.graphfrm import GraphicFrame
    from pptx.shapes.group import GroupShape

    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _shape_texts(shape.shapes)
        elif isinstance(shape, Shape):
            yield shape.text
        elif isinstance(shape, GraphicFrame) and shape.has_table:
            yield from (_row(cell.text for cell in row.cells) for row in shape.table.rows)
        elif isinstance(shape, GraphicFrame) and shape.has_chart:
            yield from _chart_texts(shape.chart)


def _chart_texts(chart: "Chart") -> Iterator[str]:
    if chart.has_title:
        yield chart.chart_title.text_frame.text
    # The library does not know every kind of plot, and the rest of the slide is still worth reading.
    with contextlib.suppress(ValueError, NotImplementedError):
        for plot in chart.plots:
            yield _row(["", *plot.categories])
            yield from (_row([each.name, *(_cell(value, None) for value in each.values)]) for each in plot.series)


def _row(cells: Iterable[str]) -> str:
    """One line, without the empty cells at its end."""
    texts = [" ".join(cell.splitlines()).strip() for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " | ".join(texts)
