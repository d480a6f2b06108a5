"""Answering a further question about files that a job has read."""

import re
from collections.abc import Sequence
from typing import TypeVar

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.findings import counts, merge
from gemini_wrapper.audit.reader import Brief, Reader
from gemini_wrapper.audit.summary import Reading
from gemini_wrapper.audit.verification import unconfirmed
from gemini_wrapper.domain.findings import Finding
from gemini_wrapper.domain.results import ReadingResult, Turn
from gemini_wrapper.formatting import clip, compact, counted
from gemini_wrapper.project.corpus import Corpus
from gemini_wrapper.project.shards import Shard

R = TypeVar("R", bound=ReadingResult)


async def answer_question(job: Job, gathered: Outcome[Corpus], previous: R, question: str) -> Outcome[R]:
    """From all the files if they went in one call; else from the notes and the files most likely to matter."""
    tally, conversation = Tally(), previous.conversation
    corpus = tally.add(gathered)
    if previous.answer:
        conversation = [
            *conversation,
            Turn(question=previous.question or "What did you work out?", answer=previous.answer),
        ]
    if stale := _stale(previous.findings, corpus):
        tally.warn(f"The code quoted by {', '.join(stale[:10])} has changed since. Run the audit again to update them.")
    by_path = {document.path: document for document in corpus.documents}
    paths = _cited_paths(corpus, previous, question) + (list(by_path) if len(previous.notes) <= 1 else [])
    wanted = Shard.of([by_path[path] for path in dict.fromkeys(paths) if path in by_path]).pieces
    reader = Reader(job, corpus, Brief(question=question, conversation=conversation))
    earlier = Reading(findings=previous.findings, notes=previous.notes)
    reading = tally.add(await reader.conclude(earlier, [wanted])) or Reading()

    known, merged = {each.id: each for each in previous.findings}, merge(previous.findings + reading.findings)
    new = [unconfirmed(each) for each in merged if each != known.get(each.id)]
    found = new + [each for each in merged if each == known.get(each.id)]
    basis = advice = None
    if reading.answer and len(reading.nominees) < len(corpus.documents):
        basis = (
            f"The earlier notes and findings, and {len(reading.nominees):,} of {counted(len(by_path), 'file')} whole."
        )
        rescan = clip(compact({"path": corpus.selection.paths, "pattern": corpus.selection.patterns}), 300)
        advice = (
            f"To ask it of every file (about {corpus.tokens:,} input tokens): gemini_analyze {rescan} with question."
        )
    changes = {
        "answer": reading.answer,
        "basis": basis,
        "counts": counts(found, previous.refuted),
        "evidence": reading.evidence + previous.evidence,
        "findings": found,
        "conversation": conversation,
        "question": question,
        "advice": advice,
        "shown": {"evidence": len(reading.evidence), "findings": len(new)},
    }
    return tally.outcome(previous.model_copy(update=changes), "scope", "citations")


def _stale(known: Sequence[Finding], corpus: Corpus) -> list[str]:
    texts = {document.path: document.text for document in corpus.documents}
    return [each.id for each in known if not each.removed and each.first_quoted_line not in texts.get(each.path, "")]


def _cited_paths(corpus: Corpus, previous: ReadingResult, question: str) -> list[str]:
    """Files that the question names, directly or by a finding's id; then those that earlier turns relied on."""
    words = {word.strip("./") for word in re.findall(r"[\w./-]+", question)}
    endings = tuple(f"/{word}" for word in words if "." in word or "/" in word)
    named = [document.path for document in corpus.documents if f"/{document.path}".endswith(endings)]
    cited = [*(each for each in previous.findings if each.id in words), *previous.evidence, *previous.findings]
    return [*named, *(path for each in cited for path in each.paths), *previous.key_files]
