"""Answering a question from the index: the best-ranked code first, then what the model looks up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.reader import Brief, in_one_call, read
from gemini_wrapper.audit.scope import Scope
from gemini_wrapper.audit.summary import Reading, so_far
from gemini_wrapper.domain.answers import QuestionAnswer
from gemini_wrapper.formatting import clip, compact, counted
from gemini_wrapper.index.code_index import Lines
from gemini_wrapper.index.shortlist import Shortlist, shortlist
from gemini_wrapper.project.layout import main_folders
from gemini_wrapper.reading.budgets import MAPPED_FOLDERS, SHORTLIST_TOKENS
from gemini_wrapper.reading.exploring import Explorer

_ASKS_ABOUT_ALL = re.compile(r"(?i)\b(all|every\w*|any(where)?|unused|dead code|how many)\b")
_SPEAKS_OF_ALL = re.compile(
    r"(?i)\b(nowhere|anywhere|no other|the only (place|file|call|use)|(never|not) (used|called)"
    r"|all (the )?(places|calls|callers|uses))"
)


@dataclass(frozen=True)
class Answered:
    reading: Reading
    basis: str | None = None
    """What was read, if that was not all."""
    advice: str | None = None


async def ask_index(
    job: Job,
    scope: Scope,
    brief: Brief,
    earlier: Reading | None = None,
    *,
    named: Sequence[Lines] = (),
    cited: Sequence[Lines] = (),
) -> Outcome[Answered]:
    index = await job.compute(lambda: scope.related.index)
    tally, own = Tally(searched=set(index.paths)), scope.with_files(()).documents
    variables = {
        **vars(brief),
        "folder_map": " ".join(await job.compute(main_folders, index.paths, most=MAPPED_FOLDERS)),
        "is_part": True,
        "imports": None,
        "earlier": earlier and so_far(earlier.notes, earlier.findings),
    }

    async def ask(chosen: Shortlist) -> Outcome[Reading | None]:
        own, known = variables | {"outlines": chosen.outlines}, earlier.findings if earlier else None
        return await read(Explorer(job, index), "answer", own, QuestionAnswer, chosen.shard, known)

    words = "\n".join(filter(None, [brief.question, *(turn.question for turn in brief.conversation[-1:])]))
    pictures = [Lines(path) for path, entry in index.entries.items() if entry.is_attached]
    choose = partial(
        shortlist, index, words, named=[*named, *pictures, *(Lines(each.path) for each in own)], cited=cited
    )
    room = min(job.room(SHORTLIST_TOKENS), job.settings.max_input_tokens)
    reading = tally.add(await in_one_call(job, room, choose, ask))
    if not (reading and reading.answer):
        return tally.outcome(Answered(reading or Reading()))
    tally.warn_of_encodings(reading.shown.documents.values())
    is_all_shown = len(reading.shown.documents) == len(index.paths) and not reading.shown.cut_paths
    if is_all_shown:
        return tally.outcome(Answered(reading))
    searched_all = any(each.kind in ("references", "search") for each in reading.lookups)
    is_sweeping = _ASKS_ABOUT_ALL.search(str(brief.question).partition("\n")[0]) or _SPEAKS_OF_ALL.search(
        reading.answer
    )
    is_open = not reading.is_settled or bool(is_sweeping and not searched_all)
    if is_open:
        tally.warn("The answer may be incomplete: it holds for the code that was read, and most files were not.")
    return tally.outcome(
        Answered(reading, _basis(reading, len(index.paths)), _advice(scope, index.tokens) if is_open else None)
    )


def _basis(reading: Reading, files: int) -> str:
    shown, parts = len(reading.shown.documents), len(reading.shown.cut_paths)
    basis = (
        f"Read {counted(shown - parts, 'file')} whole and {parts:,} in part, about {reading.shown.tokens:,} tokens. "
        f"The other {files - shown:,} were only searched."
    )
    lookups = ", ".join(dict.fromkeys(f"{each.kind} {clip(each.target, 60)}" for each in reading.lookups))
    return f"{basis} Looked up: {clip(lookups, 500)}." if lookups else basis


def _advice(scope: Scope, tokens: int) -> str:
    arguments = {"path": scope.corpus.selection.paths, "pattern": scope.corpus.selection.patterns, "depth": "deep"}
    return (
        f"To ask it of every file (about {tokens:,} input tokens): "
        f"gemini_analyze {clip(compact(arguments), 300)} with question."
    )
