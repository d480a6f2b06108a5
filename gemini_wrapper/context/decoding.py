"""Bytes to text."""

import io
from typing import NamedTuple


class Decoded(NamedTuple):
    text: str | None
    """With every line end as `\\n`. None for a binary file."""
    encoding: str | None
    mime_type: str | None


def decode(data: bytes) -> Decoded:
    import chardet

    # Ordinary ASCII source can also be valid in these two, and would come out as Chinese.
    found = chardet.detect(data, max_bytes=len(data) or 1, exclude_encodings=("utf-7", "hz-gb-2312"))
    encoding = found["encoding"]
    text = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read() if encoding else None
    return Decoded(text, encoding, found["mime_type"])
