"""Small files of the formats that need more than decoding."""

import json
import struct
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
