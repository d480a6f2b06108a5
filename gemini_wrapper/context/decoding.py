"""Bytes to text."""

import io
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from chardet import DetectionDict


class Decoded(NamedTuple):
    text: str | None
    """With every line end as `\\n`. None for a binary file."""
    encoding: str | None
    mime_type: str | None


def decode(data: bytes) -> Decoded:
    found = _detector()(data, max_bytes=len(data) or 1)
    encoding = found["encoding"]
    text = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read() if encoding else None
    return Decoded(text, encoding, found["mime_type"])


@cache
def _detector() -> "Callable[..., DetectionDict]":
    import chardet.pipeline.language

    # Having settled on an encoding, chardet guesses the human language: nine tenths of its time, with no option to
    # skip it. Should this name ever go, decoding is slower and no less right.
    chardet.pipeline.language._LANG_SCORE_MAX_BYTES = 0
    # Ordinary ASCII source can also be valid in these two, and would come out as Chinese.
    return partial(chardet.detect, exclude_encodings=("utf-7", "hz-gb-2312"))
