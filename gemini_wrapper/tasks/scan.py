"""Map a tree: facts from the syntax tree, and a summary of each file from the model."""

import asyncio
import posixpath
from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.follow_up import answer_question
from gemini_wrapper.audit.summary import Reading, summarise
from gemini_wrapper.domain.answers import ScanAnswer
from gemini_wrapper.domain.results import ScannedFile, ScanResult, Structure
from gemini_wrapper.formatting import counted
from gemini_wrapper.project.documents import Document, outlined
from gemini_wrapper.project.layout import folders_above, main_folders
from gemini_wrapper.project.selecting import Selection
from gemini_wrapper.reading.budgets import HUNTING_TOKENS
from gemini_wrapper.reading.descriptions import Describer, Descriptions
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


async def run(args: Args, job: Job) -> Outcome[ScanResult]:
    tally = Tally()
    documents = tally.add(await job.gather(args.selection())).documents
    outlining = asyncio.create_task(job.compute(outlined, () if job.dry_run else documents))
    described, summary = Descriptions(), None
    if args.include_content:
        describer = Describer(job, ScanAnswer, lambda piece: [] if _is_empty(piece.document) else [""])
        described = tally.add(
            await describer.describe(documents, tokens=HUNTING_TOKENS["medium"], files=FILES_PER_SHARD)
        )
        parts = [Reading(note, notes=[note]) for note in described.notes]
        summary = tally.add(await summarise(job, None, parts, [], is_whole=not tally.lost))
    texts = described.texts | {
        (each.path, ""): "Empty." for each in documents if args.include_content and _is_empty(each)
    }
    outlines = await outlining
    files = await job.compute(lambda: [_facts(each, texts.get((each.path, ""))) for each in outlines])
    structure = await job.compute(_structure, files)
    if summary is None:
        summary = f"{counted(len(files), 'file')} with {counted(structure.lines, 'line')}."
    result = ScanResult(
        summary=summary, total_files=len(files), structure=structure, files=files, notes=described.notes
    )
    return tally.outcome(result, "scope")


async def follow_up(args: Args, previous: ScanResult, message: str, job: Job) -> Outcome[ScanResult]:
    return await answer_question(job, args.selection(), previous, message)


def _is_empty(document: Document) -> bool:
    return not (document.text.strip() or document.attachment)


def _facts(document: Document, summary: str | None) -> ScannedFile:
    suffix = posixpath.splitext(document.path)[1].lstrip(".").lower()
    return ScannedFile(
        path=document.path,
        type="notebook" if suffix == "ipynb" else document.language or suffix or "text",
        lines=document.line_count - len(document.sections),
        summary=summary,
        exports=list(document.outline.exports),
        imports=list(dict.fromkeys(each.module for each in document.outline.imports)),
    )


def _structure(files: Sequence[ScannedFile]) -> Structure:
    """Files by folder, counting subfolders, and by type."""
    sizes = Counter(folder for each in files for folder in folders_above(each.path))
    return Structure(
        folders={folder: sizes[folder] for folder in main_folders((each.path for each in files), most=40)},
        types=dict(Counter(each.type for each in files).most_common(12)),
        lines=sum(each.lines for each in files),
    )


TASK = Task(
    name="gemini_file_scan",
    command="scan",
    gist="Map a tree: exports, imports and summaries.",
    description="Map a tree: each file's lines, exports and imports from its syntax tree, and a summary from the "
    "model. With include_content false it is local, quick and free. Not for finding one name: grep is quicker.",
    returns="`summary`, `total_files`, `structure` (files by folder and by type) and "
    "`files[path, type, lines, summary, exports, imports]`.",
    arguments=Args,
    result=ScanResult,
    positional="path",
    run=run,
    follow_up=follow_up,
)
