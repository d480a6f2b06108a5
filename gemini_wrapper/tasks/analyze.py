"""Audit a codebase, or answer a question about it."""

import asyncio
from typing import Annotated, Literal

from pydantic import Field

from gemini_wrapper.context.graph import import_graph
from gemini_wrapper.context.selecting import Selection
from gemini_wrapper.context.surroundings import AmongDocuments
from gemini_wrapper.engine.job import Job
from gemini_wrapper.results import Json, Listing, Result, Tier
from gemini_wrapper.tasks.steps import findings
from gemini_wrapper.tasks.steps.follow_up import answer_question
from gemini_wrapper.tasks.steps.reading import Reader
from gemini_wrapper.tasks.steps.second_opinion import SecondOpinion
from gemini_wrapper.tasks.steps.since import Comparison, file_hashes
from gemini_wrapper.tasks.task import ANY_CASE, CachedArguments, Depth, Paths, Pattern, Task

Focus = Literal["architecture", "patterns", "dependencies", "security", "performance", "all"]


class Args(CachedArguments):
    path: Paths
    pattern: Pattern = ()
    depth: Depth = Field("medium", description="Deeper means smaller shards and a closer reading.")
    focus: Annotated[Focus, ANY_CASE] = Field("all", description="What to look for.")
    question: str | None = Field(None, description="Answered from the files, with checked quotes.")
    since: str | None = Field(None, description="An earlier audit's session id: report what is fixed and what is new.")

    @property
    def is_structural(self) -> bool:
        return self.focus in ("architecture", "dependencies")

    def selection(self) -> Selection:
        return Selection(self.path, self.pattern, manifests=self.is_structural)

    def title(self) -> str:
        return f"{', '.join(self.path)}: {self.question or f'{self.focus} audit'}"

    def tier(self) -> Tier:
        return "flash" if self.depth == "shallow" else "pro"

    def typed_paths(self) -> tuple[str, ...]:
        return self.path


async def run(args: Args, job: Job) -> Result:
    corpus = await job.gather(args.selection())
    comparison = Comparison(job, corpus, await job.earlier(args.since)) if args.since else None
    opinion = SecondOpinion(job, AmongDocuments(corpus.documents), args.depth)

    async def vet(found: list[Json]) -> list[Json]:
        return await opinion.vet(await comparison.compare(found) if comparison else found)

    graph = await asyncio.to_thread(import_graph, corpus.documents) if args.is_structural else None
    brief = {"focus": args.focus, "depth": args.depth, "question": args.question}
    reader = await asyncio.to_thread(Reader, job, corpus, brief, graph, vet)
    audits_security = args.focus == "security" or (args.focus == "all" and not args.question)
    secrets = list(findings.secret_findings(corpus.documents, corpus.skipped)) if audits_security else []
    reading = await (reader.understand if args.question or args.is_structural else reader.hunt)(secrets)
    if args.question and reading.answer and not reading.evidence:
        job.ledger.warn("No checked quote supports the answer.")
    if reading.answer and opinion.refuted:
        job.ledger.warn("A second opinion refuted some findings, and the answer may still rest on them.")
    found, hashes = reading.findings, file_hashes(corpus, reading.findings)
    return Result(
        head={
            "summary": reading.summary,
            "answer": reading.answer,
            "counts": findings.counts(found, opinion.refuted),
            "since": comparison and comparison.counts(found),
        },
        lists={
            "evidence": Listing(items=reading.evidence),
            "findings": findings.listing(found),
            **(comparison.lists() if comparison else {}),
            "refuted": Listing(items=opinion.refuted, shown=0),
        },
        diagram=await asyncio.to_thread(graph.diagram) if graph else [],
        checked=("scope", "citations"),
        memory={
            "notes": reading.notes,
            "key_files": reading.key_files,
            "question": args.question,
            "hashes": hashes,
            "base": job.roots.label(corpus.base),
        },
    )


async def follow_up(args: Args, previous: Result, message: str, job: Job) -> Result:
    return await answer_question(job, await job.gather(args.selection()), previous, message)


TASK = Task(
    name="gemini_analyze",
    command="analyze",
    gist="Audit code, or answer a question about files.",
    description="Audit code of any size, or answer a question about code, documents or PDFs, without reading them "
    "yourself. Every quote is matched against the files and given its line; that proves the place, not the claim. "
    "Pays above about 10 files; read fewer yourself.",
    returns="`summary`, `answer`, `counts`, `evidence[claim, path, line, quote]` and `findings[id, category, severity, "
    "title, description, recommendation, path, line, quote, related]`. See [Validation](validation.md).",
    arguments=Args,
    positional="path",
    run=run,
    follow_up=follow_up,
)
