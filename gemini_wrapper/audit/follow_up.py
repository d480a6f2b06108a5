"""Answering a further question about files that a job has read."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.findings import counts, merge
from gemini_wrapper.audit.question import Answered, ask_index
from gemini_wrapper.audit.reader import Brief, Reader
from gemini_wrapper.audit.scope import Scope, open_scope
from gemini_wrapper.audit.summary import Reading
from gemini_wrapper.audit.verification import unverified
from gemini_wrapper.domain.findings import Cited, Finding
from gemini_wrapper.domain.results import ReadingResult, Turn
from gemini_wrapper.formatting import counted
from gemini_wrapper.index.code_index import Lines
from gemini_wrapper.project.selecting import Selection
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.reading.budgets import UNDERSTANDING_TOKENS

R = TypeVar("R", bound=ReadingResult)

RECALLED_PLACES = 20


async def answer_question(
    job: Job, selection: Selection, previous: R, question: str, context_files: Sequence[str] = ()
) -> Outcome[R]:
    tally = Tally()
    scope = tally.add(await open_scope(job, selection, context_files, may_rank=True))
    return tally.outcome(tally.add(await answer_from(job, scope, previous, question)))


async def answer_from(job: Job, scope: Scope, previous: R, question: str, about: Iterable[str] = ()) -> Outcome[R]:
    """From the earlier notes and findings, and all the files or those that rank best, such as those it is `about`."""
    tally, conversation = Tally(), previous.conversation
    if previous.answer:
        asked = previous.question or "What did you work out?"
        conversation = [*conversation, Turn(question=asked, answer=previous.answer)]
    brief = Brief(question=question, conversation=conversation)
    earlier = Reading(findings=previous.findings, notes=previous.notes)
    if stale := await job.compute(_stale, previous.findings, scope):
        tally.warn(f"The code quoted by {', '.join(stale[:10])} has changed since. Run the audit again to update them.")
    own = scope.with_files(())
    whole = Shard.of(own.documents)
    if whole.pieces and not scope.context and whole.tokens <= job.room(UNDERSTANDING_TOKENS):
        answered = Answered(tally.add(await Reader(job, own, brief).conclude(earlier, [whole.pieces])) or Reading())
        if answered.reading.answer and (left := len(own.documents) - len(answered.reading.shown.documents)):
            tally.warn(f"The backend had no room for {counted(left, 'file')}.")
    else:
        words = set(re.findall(r"[\w-]+", question))
        named = _places(each for each in previous.findings if each.id in words)
        cited = [*map(Lines, about), *_places([*previous.evidence, *previous.findings])[:RECALLED_PLACES]]
        answered = tally.add(await ask_index(job, scope, brief, earlier, named=named, cited=cited))

    reading = answered.reading
    known, merged = {each.id: each for each in previous.findings}, merge(previous.findings + reading.findings)
    new = [
        unverified(each, "The findings of a follow-up are not verified.")
        for each in merged
        if each != known.get(each.id)
    ]
    found = new + [each for each in merged if each == known.get(each.id)]
    changes = {
        "answer": reading.answer,
        "basis": answered.basis,
        "counts": counts(found, previous.refuted),
        "evidence": reading.evidence + previous.evidence,
        "findings": found,
        "conversation": conversation,
        "question": question,
        "advice": answered.advice,
        "shown": {"evidence": len(reading.evidence), "findings": len(new)},
    }
    return tally.outcome(previous.model_copy(update=changes), "scope", "citations")


def _stale(known: Sequence[Finding], scope: Scope) -> list[str]:
    texts = {each.path: each.text for each in scope.with_files(each.path for each in known).documents}
    return [each.id for each in known if not each.removed and each.first_quoted_line not in texts.get(each.path, "")]


def _places(cited: Iterable[Cited]) -> list[Lines]:
    places = (place for each in cited for place in (each, *each.related))
    return [Lines(each.path, each.file_line, each.file_line) if each.file_line else Lines(each.path) for each in places]
