"""Answering a further question about files that a job has read."""

import re

from gemini_wrapper.context.corpus import Corpus
from gemini_wrapper.engine.job import Job
from gemini_wrapper.results import Json, Listing, Result, clip, compact, counted
from gemini_wrapper.tasks.steps import findings
from gemini_wrapper.tasks.steps.reading import Reader, Reading


async def answer_question(job: Job, corpus: Corpus, previous: Result, question: str) -> Result:
    """From all the files if they went in one call; else from the notes and the files most likely to matter."""
    known = previous.items("findings")
    notes = previous.memory.get("notes", [])
    conversation = previous.items("conversation")
    if answer := previous.head.get("answer"):
        asked = previous.memory.get("question") or "What did you work out?"
        conversation = [*conversation, {"question": asked, "answer": answer}]
    if stale := _stale(known, corpus):
        job.ledger.warn(
            f"The code quoted by {', '.join(stale[:10])} has changed since. Run the audit again to update them."
        )
    reader = Reader(
        job, corpus, {"focus": "all", "depth": "medium", "question": question, "conversation": conversation}
    )
    paths = _cited_paths(corpus, previous, question)
    if len(notes) <= 1:
        paths += [document.path for document in corpus.documents]
    reading = await reader.conclude(Reading(findings=known, notes=notes), paths)

    old = {finding["id"]: finding for finding in known}
    new = [each for each in reading.findings if each != old.get(each["id"])]
    new = [each | {"status": "unconfirmed"} if findings.is_doubtful(each) else each for each in new]
    ordered = new + [each for each in reading.findings if each == old.get(each["id"])]
    head: Json = {
        **previous.head,
        "answer": reading.answer,
        "basis": None,
        "counts": findings.counts(ordered, previous.items("refuted")),
    }
    advice = None
    if reading.answer and len(reading.key_files) < len(corpus.documents):
        used = f"{len(reading.key_files):,} of {counted(len(corpus.documents), 'file')} whole"
        head["basis"] = f"The earlier notes and findings, and {used}."
        rescan = clip(compact({"path": corpus.selection.paths, "pattern": corpus.selection.patterns}), 300)
        advice = (
            f"To ask it of every file (about {corpus.tokens:,} input tokens): gemini_analyze {rescan} with question."
        )
    lists = {name: each.model_copy(update={"shown": 0}) for name, each in previous.lists.items()} | {
        "evidence": Listing(items=reading.evidence + previous.items("evidence"), shown=len(reading.evidence)),
        "findings": findings.listing(ordered, shown=len(new)),
        "conversation": Listing(items=conversation, shown=0),
    }
    memory = {**previous.memory, "question": question}
    return Result(
        head=head,
        lists=lists,
        staged=previous.staged,
        diagram=previous.diagram,
        read=previous.read,
        checked=("scope", "citations"),
        advice=advice,
        memory=memory,
    )


def _stale(known: list[Json], corpus: Corpus) -> list[str]:
    texts = {document.path: document.text for document in corpus.documents}
    quoted = [(each, findings.first_quoted_line(each)) for each in known if "quote" in each and "removed" not in each]
    return [each["id"] for each, line in quoted if line not in texts.get(each["path"], "")]


def _cited_paths(corpus: Corpus, previous: Result, question: str) -> list[str]:
    """Files that the question names, directly or by a finding's id; then those that earlier turns relied on."""
    words = {word.strip("./") for word in re.findall(r"[\w./-]+", question)}
    named = [
        document.path
        for document in corpus.documents
        if any(f"/{document.path}".endswith(f"/{word}") for word in words if "." in word or "/" in word)
    ]
    cited = sorted(
        previous.items("evidence") + previous.items("findings"), key=lambda item: item.get("id") not in words
    )
    places = [place["path"] for item in cited for place in (item, *item.get("related", ()))]
    return [*named, *places, *previous.memory.get("key_files", ())]
