import datetime
import io
import struct

import openpyxl
import pptx
import pytest
import xlsxwriter
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.harness import write
from tests.project.planted import TOKEN
from tests.project.samples import archive, docx, members_of, notebook, old_notebook, paragraph, pdf, saved
from tests.tasks.test_generate import writes

BOX = (0, 0, 100, 100)


def report():
    rows = "".join(
        "<w:tr>" + "".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) + "</w:tr>"
        for row in (("Plan", "Fee"), ("Gold", "12 FLAW"))
    )
    box = f"<w:txbxContent>{paragraph('In a box')}</w:txbxContent>"
    choices = f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
    return docx(
        f"{paragraph('Café ', 'terms')}{paragraph()}<w:tbl>{rows}</w:tbl><w:p><w:r>{choices}</w:r></w:p>",
        header=paragraph("Draft"),
        footer=paragraph("Acme"),
        footnotes=f'<w:footnote w:id="1">{paragraph("Before tax")}</w:footnote>',
    )


def workbook():
    book = openpyxl.Workbook()
    book.active.append([datetime.date(2031, 2, 1), 0.1 + 0.2, 0, "=B1*2"])
    fees = book.create_sheet("Fees")
    fees["A2"], fees["A5"], fees["C5"] = "two\nlines", "Gold", "FLAW"
    return saved(book)


def deck():
    presentation = pptx.Presentation()
    presentation.slides.add_slide(presentation.slide_layouts[6])
    slide = presentation.slides.add_slide(presentation.slide_layouts[5])
    slide.shapes.title.text = "Fees"
    slide.shapes.add_group_shape().shapes.add_textbox(*BOX).text = "Grouped\vand broken"
    table = slide.shapes.add_table(1, 2, *BOX).table
    table.cell(0, 0).text, table.cell(0, 1).text = "Gold", "12"
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Sales", [3, 4.5])
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, *BOX, data)
    slide.notes_slide.notes_text_frame.text = "Skip the FLAW."
    return saved(presentation)


def with_member(data, name, change):
    members = members_of(data)
    return archive(members | {name: change(members[name])})


async def read(tools, api, project, name, data):
    write(project, {name: data})
    (found,) = (await tools.analyze(path=name, question="What are the fees?"))["result"]["findings"]
    return api.calls[0].prompt.files[name].splitlines(), found


async def test_a_word_file_goes_whole_and_is_cited_by_line(tools, api, project):
    lines, found = await read(tools, api, project, "terms.DOCX", report())
    assert lines == [
        *("Café terms", "Plan | Fee", "Gold | 12 FLAW", "In a box"),
        *("--- headers ---", "Draft", "--- footers ---", "Acme", "--- footnotes ---", "footnote1)\tBefore tax"),
    ]
    assert found["line"] == 3 and found["quote"].startswith("Gold | 12 FLAW")


@pytest.mark.parametrize("dimensions", [b"A2:C5", b"A1:A1"])
async def test_a_workbook_is_cited_by_sheet_and_row(tools, api, project, dimensions):
    data = with_member(workbook(), "xl/worksheets/sheet2.xml", lambda xml: xml.replace(b"A2:C5", dimensions))
    lines, found = await read(tools, api, project, "fees.xlsx", data)
    assert lines == [
        *("--- page 1 (sheet: Sheet) ---", "2031-02-01 | 0.3 | 0 | =B1*2"),
        *("--- page 2 (sheet: Fees) ---", "", "two lines", "", "", "Gold |  | FLAW"),
    ]
    assert (found["page"], found["line"]) == (2, 5)


async def test_a_formula_goes_as_its_saved_value(tools, api, project):
    data = with_member(workbook(), "xl/worksheets/sheet1.xml", lambda xml: xml.replace(b"</f><v>", b"</f><v>0.6"))
    lines, _ = await read(tools, api, project, "fees.xlsx", data)
    assert lines[1].endswith("| 0 | 0.6")


async def test_a_presentation_is_cited_by_slide(tools, api, project):
    lines, found = await read(tools, api, project, "talk.pptx", deck())
    assert lines == [
        *("--- page 1 (slide) ---", "", "--- page 2 (slide: Fees) ---", "Fees", "Grouped", "and broken", "Gold | 12"),
        *(" | May | June", "Sales | 3 | 4.5", "Speaker notes: Skip the FLAW."),
    ]
    assert (found["page"], found["line"]) == (2, 7)


async def test_an_old_notebook_is_cited_by_cell(tools, api, project):
    output = {"output_type": "pyout", "text": ["OUTPUT"], "prompt_number": 1}
    data = old_notebook(
        {"cell_type": "heading", "level": 2, "source": ["Fees"]},
        {"cell_type": "code", "language": "python", "input": ["import os\n", "eval(x)  # FLAW"], "outputs": [output]},
    )
    lines, found = await read(tools, api, project, "old.ipynb", data)
    assert lines == ["--- cell 1 (markdown) ---", "## Fees", "--- cell 2 (code) ---", "import os", "eval(x)  # FLAW"]
    assert (found["cell"], found["line"]) == (2, 2)


async def test_a_secret_in_a_document_is_masked(tools, api, project):
    write(project, {"a.docx": docx(paragraph("Use ", TOKEN[:10], TOKEN[10:]))})
    await tools.analyze(path=".")
    assert "Use MASKED_SECRET" in api.sent and TOKEN not in api.sent


async def test_a_document_that_cannot_be_read_is_skipped_with_its_reason(tools, project):
    locked = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + "EncryptedPackage".encode("utf-16-le")
    bomb = archive({"word/document.xml": bytes(51_000_000)})
    repeating = io.BytesIO()
    with xlsxwriter.Workbook(repeating) as book:  # It stores a repeated string once.
        book.add_worksheet().write_column(0, 0, ["x" * 30_000] * 2_000)
    skipped = {
        "cut.docx": ("damaged", report()[:-40]),
        "empty.pptx": ("damaged", b""),
        "other.xlsx": ("damaged", report()),
        "other.docx": ("damaged", workbook()),
        "xml.xlsx": ("damaged", with_member(workbook(), "xl/worksheets/sheet2.xml", lambda xml: xml[:-30])),
        "old.ipynb": ("damaged", '{"nbformat": 3}'),
        "lying.docx": ("damaged", bomb.replace(struct.pack("<I", 51_000_000), struct.pack("<I", 100))),
        **{f"locked.{suffix}": ("encrypted", locked) for suffix in ("docx", "xlsx", "pptx")},
        "bomb.docx": ("too_large", bomb),
        "repeating.xlsx": ("too_large", repeating.getvalue()),
    }
    write(project, {path: data for path, (_, data) in skipped.items()} | {"a.py": "x = 1\n"})
    whole = await tools.whole(await tools.analyze(path="."))
    assert {each["path"]: each["reason"] for each in whole["skipped"]} == {
        path: reason for path, (reason, _) in skipped.items()
    }


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.pptx", "a.pdf", "empty.ipynb", "new.docx"])
async def test_extracted_text_is_never_written_back(tools, api, project, name):
    write(project, {"a.docx": report(), "a.xlsx": workbook(), "a.pptx": deck()})
    write(project, {"a.pdf": pdf(["Fees."]), "empty.ipynb": notebook()})
    reply = await tools.generate(spec="Reword it.", files=writes(api, {name: "Text.\n"}))
    assert "not plain text" in reply["error"]["message"]
