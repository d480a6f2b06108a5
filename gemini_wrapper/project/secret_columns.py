"""Finding the cells of a CSV or TSV file that stand under a telling heading."""

import re
from collections.abc import Iterator

from gemini_wrapper.project import secret_values as values
from gemini_wrapper.project.secret_literals import Literal
from gemini_wrapper.project.secret_names import Evidence, evidence_of
from gemini_wrapper.project.secret_syntax import Source


def column_secrets(source: Source) -> Iterator[Literal]:
    if not re.search(r"(?i)\.[ct]sv(?:\.(?:example|sample|dist|bak))?$", source.origin) or source.is_translation:
        return
    rows = _rows(source.data)
    names = [cell.text(source) for cell in next(rows, [])]
    if not (telling := {column: name for column, name in enumerate(names) if evidence_of(name)}):
        return
    for row in rows:
        for column, name in telling.items():
            value = row[column].text(source) if column < len(row) else ""
            if values.is_blank(value) or values.is_reference(value, expands=False) or values.is_label(value, name):
                continue
            is_doubtful = evidence_of(name) < Evidence.STRONG or (name.lower() == "pass" and value.isdigit())
            if not is_doubtful or values.looks_like_a_password(value):
                yield row[column]


def _rows(data: bytes) -> Iterator[list[Literal]]:
    """The `csv` module gives no offsets."""
    separator = max((b",", b"\t", b";", b"|"), key=data.lstrip().partition(b"\n")[0].count)
    cell = rb'[ ]*+(?:"((?:[^"]|"")*+)"[ ]*|([^%b\n]*?))(?:([%b])|\r?\n|\Z)' % (separator, separator)
    row = []
    for found in re.compile(cell).finditer(data, len(data) - len(data.lstrip(b"\r\n"))):
        row.append(Literal(*found.span(2 if found[1] is None else 1)))
        if not found[3]:
            yield row
            row = []
