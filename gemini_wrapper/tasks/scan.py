"""Map a tree: facts from the syntax tree, and a summary of each file from the model."""

import asyncio
import posixpath
from collections import Counter

from pydantic import Field

from gemini_wrapper.context.corpus import Corpus
from gemini_wrapper.context.documents import Document, outlined
from gemini_wrapper.context.layout import folders_above, main_folders
from gemini_wrapper.context.selecting import Selection
from gemini_wrapper.engine.job import Job
from gemini_wrapper.results import Json, Listing, Result, counted, without_empty
from gemini_wrapper.tasks.steps.budgets import HUNTING_TOKENS
from gemini_wrapper.tasks.steps.covering import Coverer
from gemini_wrapper.tasks.steps.follow_up import answer_question
from gemini_wrapper.tasks.steps.summary import summarise
from gemini_wrapper.tasks.task import CachedArguments, Paths, Pattern, Task

FILES_PER_SHARD = 200


class Args(CachedArguments):
    path: Paths
    pattern: Pattern = ()
    max_files: int | None = Field(None, gt=0, description="Count the files after this many as skipped.")
    include_content: bool = Field(True, description="Have the model summarise each file. Without, nothing is sent.")
    recursive: bool = Field(True, description="Include subfolders.")

    def selection(self) -> Selection:
        return Selection(self.path, self.pattern, self.recursive, self.max_files)

    def title(self) -> str:
        return ", ".join(self.path)

    def needs_model(self) -> bool:
        return self.include_content

    def typed_paths(self) -> tuple[str, ...]:
        return self.path


async def run(args: Args, job: Job) -> Result:
    corpus = await job.gather(args.selection())
    to_outline = () if job.plan else corpus.documents
    outlining = asyncio.create_task(asyncio.to_thread(lambda: list(map(_facts, outlined(to_outline)))))
    summaries, notes = await _describe(job, corpus) if args.include_content else ({}, [])
    files = await outlining
    if args.include_content:
        summary = notes[0] if len(notes) == 1 else await summarise(job, None, notes, [])
    else:
        summary = f"{counted(len(files), 'file')} with {counted(sum(each['lines'] for each in files), 'line')}."
    return await asyncio.to_thread(_result, summary, files, summaries, notes)


def _result(summary: str, files: list[Json], summaries: dict[str, str], notes: list[str]) -> Result:
    return Result(
        head={"summary": summary, "total_files": len(files), "structure": _structure(files)},
        lists={
            "files": Listing(
                items=[without_empty(each | {"summary": summaries.get(each["path"])}) for each in files],
                brief=("path", "lines", "summary"),
            )
        },
        checked=("scope",),
        memory={"notes": notes},
    )


async def follow_up(args: Args, previous: Result, message: str, job: Job) -> Result:
    return await answer_question(job, await job.gather(args.selection()), previous, message)


async def _describe(job: Job, corpus: Corpus) -> tuple[dict[str, str], list[str]]:
    """Each file's summary, and a note on each shard."""
    empty = {each.path: "Empty." for each in corpus.documents if not (each.text.strip() or each.attachment)}
    coverer = Coverer(job, "scan", lambda piece: [] if piece.document.path in empty else [""])
    await coverer.cover(corpus.documents, tokens=HUNTING_TOKENS["medium"], files=FILES_PER_SHARD)
    return empty | {path: text for (path, _), text in coverer.texts.items()}, coverer.notes


def _facts(document: Document) -> Json:
    suffix = posixpath.splitext(document.path)[1].lstrip(".").lower()
    return {
        "path": document.path,
        "type": "notebook" if suffix == "ipynb" else document.language or suffix or "text",
        "lines": document.line_count - len(document.sections),
        "summary": None,
        "exports": list(document.outline.exports),
        "imports": list(dict.fromkeys(each.module for each in document.outline.imports)),
    }


def _structure(files: list[Json]) -> Json:
    """Files by folder, counting subfolders, and by type."""
    sizes = Counter(folder for each in files for folder in folders_above(each["path"]))
    folders = {folder: sizes[folder] for folder in main_folders((each["path"] for each in files), most=40)}
    types = dict(Counter(each["type"] for each in files).most_common(12))
    return without_empty({"folders": folders, "types": types, "lines": sum(each["lines"] for each in files)})


TASK = Task(
    name="gemini_file_scan",
    command="scan",
    gist="Map a tree: exports, imports and summaries.",
    description="Map a tree: each file's lines, exports and imports from its syntax tree, and a summary from the "
    "model. With include_content false it is local, quick and free. Not for finding one name: grep is quicker.",
    returns="`summary`, `total_files`, `structure` (files by folder and by type) and "
    "`files[path, type, lines, summary, exports, imports]`.",
    arguments=Args,
    positional="path",
    run=run,
    follow_up=follow_up,
)
