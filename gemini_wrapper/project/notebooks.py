"""The cells of a Jupyter notebook."""

from gemini_wrapper.domain.base import Record
from gemini_wrapper.project.documents import Part
from gemini_wrapper.syntax.languages import language_of


class _Cell(Record):
    cell_type: str
    source: str | list[str]


class _LanguageInfo(Record):
    file_extension: str = ".py"


class _Metadata(Record):
    language_info: _LanguageInfo | None = None


class _Version(Record):
    nbformat: int = 4


class _Notebook(Record):
    cells: list[_Cell]
    metadata: _Metadata | None = None


def cells_and_language(text: str) -> tuple[list[Part], str | None]:
    if _Version.model_validate_json(text).nbformat < 4:
        import nbformat  # Slow to import, and strict about outputs that are never sent: only where it is needed.

        notebook = _Notebook.model_validate(nbformat.reads(text, as_version=4))  # type: ignore[no-untyped-call]
    else:
        notebook = _Notebook.model_validate_json(text)
    cells = [Part("".join(cell.source), cell.cell_type, cell.cell_type == "code") for cell in notebook.cells]
    info = (notebook.metadata and notebook.metadata.language_info) or _LanguageInfo()
    return cells, language_of(f"kernel{info.file_extension}")
