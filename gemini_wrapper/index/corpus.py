"""Files that are too many to send whole, and so are indexed and not read."""

from dataclasses import dataclass
from pathlib import Path

from gemini_wrapper.index.code_index import CodeIndex
from gemini_wrapper.index.updating import index_files
from gemini_wrapper.project.corpus import Corpus, read_within
from gemini_wrapper.project.reader import DocumentReader
from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.secret_spans import load_scanner
from gemini_wrapper.project.selecting import Selection, select


@dataclass(frozen=True)
class IndexedCorpus:
    selection: Selection
    base: Path
    index: CodeIndex

    def unread(self) -> Corpus:
        """With its skipped files, and no documents."""
        return Corpus(self.selection, self.base, (), self.index.skipped)


def gather_or_index(
    selection: Selection, roots: Roots, reader: DocumentReader, *, whole_tokens: int
) -> Corpus | IndexedCorpus:
    load_scanner()
    base, candidates = select(selection, roots)
    if corpus := read_within(whole_tokens, selection, base, candidates, reader.known):
        return corpus
    return IndexedCorpus(selection, base, index_files(candidates, reader, max_files=selection.max_files))
