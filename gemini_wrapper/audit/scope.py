"""The files of an analysis: those that it is about, and those that it may only look into."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.index.code_index import CodeIndex
from gemini_wrapper.index.corpus import IndexedCorpus
from gemini_wrapper.index.related import RelatedCode
from gemini_wrapper.index.updating import index_documents, index_files
from gemini_wrapper.project.corpus import Corpus
from gemini_wrapper.project.reader import DocumentReader
from gemini_wrapper.project.selecting import Selection, printable, select
from gemini_wrapper.reading.budgets import WHOLE_QUESTION_TOKENS


@dataclass(frozen=True)
class Scope:
    corpus: Corpus | IndexedCorpus
    context: CodeIndex | None = None

    @cached_property
    def related(self) -> RelatedCode:
        """Of both. Made on first use, which can take seconds: not for the event loop."""
        own = self.corpus.index if isinstance(self.corpus, IndexedCorpus) else index_documents(self.corpus.documents)
        return RelatedCode(self.context.overlaid_with(own) if self.context else own)

    def with_files(self, paths: Iterable[str]) -> Corpus:
        """What has been read of the corpus, and these files too, as far as they may be sent."""
        own = self.corpus if isinstance(self.corpus, Corpus) else self.corpus.unread()
        missing = set(paths).difference(each.path for each in own.documents)
        is_indexed = self.context or isinstance(self.corpus, IndexedCorpus)
        more = self.related.index.documents(sorted(missing)) if missing and is_indexed else ()
        return replace(own, documents=(*own.documents, *more))


async def open_scope(
    job: Job, selection: Selection, context_files: Sequence[str] = (), *, may_rank: bool
) -> Outcome[Scope]:
    """With `may_rank`, files that are too many for one call are indexed and not read."""
    tally, whole = Tally(), job.budget(WHOLE_QUESTION_TOKENS)
    corpus: Corpus | IndexedCorpus = tally.add(
        await (job.gather_or_index(selection, whole_tokens=whole) if may_rank else job.gather(selection))
    )
    if not context_files:
        return tally.outcome(Scope(corpus))
    reader = DocumentReader(job.known)
    context = await job.compute(_index_context, job, context_files, corpus.base, reader)
    job.known, tally.searched = reader.known, set(context.paths) - tally.documents.keys()
    if isinstance(corpus, Corpus):
        corpus = replace(
            corpus, documents=await job.compute(tuple, (each.without(job.known) for each in corpus.documents))
        )
    else:
        corpus = replace(corpus, index=corpus.index.masking(job.known))
    return tally.outcome(Scope(corpus, context))


def _index_context(job: Job, paths: Sequence[str], base: Path, reader: DocumentReader) -> CodeIndex:
    _, candidates = select(Selection(tuple(paths)), job.roots)
    from_base = [
        each._replace(path=printable(Path(os.path.relpath(each.file, base)).as_posix())) for each in candidates
    ]
    return index_files(from_base, reader)
