"""Audit a codebase, or answer a question about it."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Literal

from pydantic import Field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.comparison import Comparison
from gemini_wrapper.audit.findings import counts, merge
from gemini_wrapper.audit.follow_up import answer_question
from gemini_wrapper.audit.question import Answered, ask_index
from gemini_wrapper.audit.reader import Brief, Reader
from gemini_wrapper.audit.secret_findings import secret_file, secrets_in
from gemini_wrapper.audit.summary import Reading, summarise
from gemini_wrapper.audit.verification import Verifier
from gemini_wrapper.domain.base import Tier
from gemini_wrapper.domain.findings import Finding
from gemini_wrapper.domain.results import AnalyzeResult
from gemini_wrapper.index.corpus import IndexedCorpus, index_of, with_files
from gemini_wrapper.index.graph import import_graph
from gemini_wrapper.index.related import RelatedCode
from gemini_wrapper.project.corpus import Corpus
from gemini_wrapper.project.selecting import MANIFEST, Selection
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.reading.budgets import WHOLE_QUESTION_TOKENS
from gemini_wrapper.tasks.task import ANY_CASE, AnyCaseDepth, CachedArguments, Paths, Pattern, Task

Focus = Literal["architecture", "patterns", "dependencies", "security", "performance", "all"]


class Args(CachedArguments):
    path: Paths
    pattern: Pattern = ()
    depth: AnyCaseDepth = Field("medium", description="Deeper means smaller shards and a closer reading.")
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


async def run(args: Args, job: Job) -> Outcome[AnalyzeResult]:
    tally, selection, brief = Tally(), args.selection(), Brief(args.focus, args.depth, args.question)
    corpus: Corpus | IndexedCorpus
    if args.question and args.depth != "deep":
        corpus = tally.add(await job.gather_or_index(selection, whole_tokens=job.budget(WHOLE_QUESTION_TOKENS)))
    else:
        corpus = tally.add(await job.gather(selection))
    comparison = await job.compute(Comparison, job, corpus, await job.earlier(args.since)) if args.since else None
    related = cache(lambda: RelatedCode(index_of(corpus)))
    graph = await job.compute(lambda: import_graph(related().index)) if args.is_structural else None
    verifier = Verifier(job, related, args.depth)
    is_question = bool(args.question or args.is_structural)

    answered = Answered(Reading())
    if isinstance(corpus, IndexedCorpus):
        answered = tally.add(await ask_index(job, corpus, brief))
        parts = [answered.reading]
    else:
        reader = await job.compute(Reader, job, corpus, brief, graph)
        parts = tally.add(await (reader.survey() if is_question else reader.hunt()))
    notes = [note for part in parts for note in part.notes]
    found = await job.compute(lambda: merge([*_secrets(args, corpus), *(f for part in parts for f in part.findings)]))
    compared = tally.add(await comparison.compare(found)) if comparison else None
    verified = tally.add(await verifier.verify(compared.findings if compared else found))

    last = Reading()
    if not is_question:
        last = Reading(tally.add(await summarise(job, args.focus, parts, verified.findings, is_whole=tally.is_whole)))
    elif isinstance(corpus, IndexedCorpus) or (parts and parts[0].answer):
        last = parts[0]
    elif notes or job.dry_run:
        manifests = Shard.of([each for each in corpus.documents if graph and MANIFEST.search(each.path)][:30]).pieces
        rankings = [*([each] for each in manifests), *(part.nominees for part in parts)]
        last = tally.add(await reader.conclude(Reading(findings=verified.findings, notes=notes), rankings)) or last
        found = merge(verified.findings + last.findings)
        verified = tally.add(await verifier.verify(comparison.marked(found) if comparison else found, verified))
    if args.question and last.answer and not last.evidence:
        tally.warn("No checked quote supports the answer.")
    if last.answer and verified.refuted:
        tally.warn("A second opinion refuted some findings, and the answer may still rest on them.")

    cited = {path for finding in verified.findings for path in finding.paths}
    documents = (await job.compute(with_files, corpus, cited)).documents
    result = AnalyzeResult(
        summary=last.summary,
        answer=last.answer,
        basis=answered.basis,
        advice=answered.advice,
        counts=counts(verified.findings, verified.refuted),
        evidence=last.evidence,
        findings=verified.findings,
        refuted=verified.refuted,
        since=compared.counts(verified.findings) if compared else None,
        fixed=compared.fixed if compared else [],
        not_checked=compared.not_checked if compared else [],
        diagram=await job.compute(graph.diagram) if graph else [],
        notes=notes if isinstance(corpus, Corpus) else [],
        question=args.question,
        hashes={each.path: each.content_hash for each in documents if each.path in cited},
        base=job.roots.label(corpus.base),
        is_from_search=bool(answered.basis),
    )
    return tally.outcome(result, "scope", "citations")


async def follow_up(args: Args, previous: AnalyzeResult, message: str, job: Job) -> Outcome[AnalyzeResult]:
    return await answer_question(job, args.selection(), previous, message)


def _secrets(args: Args, corpus: Corpus | IndexedCorpus) -> Sequence[Finding]:
    if args.focus != "security" and (args.focus != "all" or args.question):
        return []
    entries = corpus.index.entries if isinstance(corpus, IndexedCorpus) else {}
    read = with_files(corpus, (path for path, entry in entries.items() if entry.secrets))
    files = [secret_file(path, "low") for path, reason in read.skipped.items() if reason == "secret_file"]
    return [*(finding for document in read.documents for finding in secrets_in(document)), *files]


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
    result=AnalyzeResult,
    positional="path",
    run=run,
    follow_up=follow_up,
)
