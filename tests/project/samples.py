"""Small files of the formats that need more than decoding."""

import io
import json
import struct
import zipfile
import zlib


def pdf(*pages):
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for lines in pages:
        stream = "BT /F1 12 Tf 20 TL 50 750 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        resources = f"/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>/Contents {len(objects) + 2} 0 R"
        objects += [
            f"<</Type/Page/Parent 2 0 R{resources}>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()


def png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"\0\0")) + chunk(b"IEND", b"")


def notebook(*cells):
    output = {"output_type": "display_data", "data": {"image/png": "QUJD" * 250_000}}
    return json.dumps(
        {"cells": [{"cell_type": kind, "source": text.splitlines(True), "outputs": [output]} for kind, text in cells]}
    )


def old_notebook(*cells):
    """In nbformat 3."""
    return json.dumps({"nbformat": 3, "nbformat_minor": 0, "metadata": {"name": ""}, "worksheets": [{"cells": cells}]})


def archive(members, compression=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return stream.getvalue()


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def saved(document):
    """The bytes of a workbook or a presentation."""
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def paragraph(*runs):
    return "<w:p>" + "".join(f'<w:r><w:t xml:space="preserve">{run}</w:t></w:r>' for run in runs) + "</w:p>"


def docx(body, **parts):
    """Each is WordprocessingML. The `parts` are `header`, `footer` and `footnotes`."""
    base = "http://schemas.openxmlformats.org"
    names = f'xmlns:w="{base}/wordprocessingml/2006/main" xmlns:mc="{base}/markup-compatibility/2006"'
    roots = {"header": "hdr", "footer": "ftr", "footnotes": "footnotes"}

    def relationships(targets):
        links = "".join(
            f'<Relationship Id="{kind}" Type="{base}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
            for kind, target in targets.items()
        )
        return f'<Relationships xmlns="{base}/package/2006/relationships">{links}</Relationships>'

    return archive(
        {
            "_rels/.rels": relationships({"officeDocument": "word/document.xml"}),
            "word/_rels/document.xml.rels": relationships({kind: f"{kind}.xml" for kind in parts}),
            "word/document.xml": f"<w:document {names}><w:body>{body}</w:body></w:document>",
            **{f"word/{kind}.xml": f"<w:{roots[kind]} {names}>{xml}</w:{roots[kind]}>" for kind, xml in parts.items()},
        }
    )
