"""Audit a codebase, or answer a question about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.comparison import Compared, Comparison, since_counts
from gemini_wrapper.audit.findings import counts, merge
from gemini_wrapper.audit.follow_up import answer_question
from gemini_wrapper.audit.hunting import Hunter
from gemini_wrapper.audit.question import ask_index
from gemini_wrapper.audit.reader import Brief, Reader
from gemini_wrapper.audit.scope import Scope, open_scope
from gemini_wrapper.audit.secret_findings import secret_file, secrets_in
from gemini_wrapper.audit.summary import Reading, summarise
from gemini_wrapper.audit.verification import Verified, Verifier
from gemini_wrapper.domain.base import Tier
from gemini_wrapper.domain.findings import Finding
from gemini_wrapper.domain.results import AnalyzeResult
from gemini_wrapper.index.corpus import IndexedCorpus
from gemini_wrapper.index.graph import ImportGraph, import_graph
from gemini_wrapper.project.corpus import Corpus
from gemini_wrapper.project.selecting import MANIFEST, Selection
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.tasks.task import ANY_CASE, AnyCaseDepth, CachedArguments, Paths, Pattern, Task, Texts

Focus = Literal["architecture", "patterns", "dependencies", "security", "performance", "all"]


class Args(CachedArguments):
    path: Paths
    pattern: Pattern = ()
    depth: AnyCaseDepth = Field(
        "medium", description="Deeper means a closer reading. A question reads every file only at deep."
    )
    focus: Annotated[Focus, ANY_CASE] = Field("all", description="What to look for.")
    question: str | None = Field(None, description="Answered from the files, with checked quotes.")
    context_files: Texts = Field((), description="May be searched and sent as context, but are not audited.")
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
        return self.path + self.context_files


async def run(args: Args, job: Job) -> Outcome[AnalyzeResult]:
    tally, may_rank = Tally(), bool(args.question) and args.depth != "deep"
    scope = tally.add(await open_scope(job, args.selection(), args.context_files, may_rank=may_rank))
    comparison = await job.compute(Comparison, job, scope, await job.earlier(args.since)) if args.since else None
    graph = await job.compute(lambda: import_graph(scope.related.index)) if args.is_structural else None
    analysis = _Analysis(args, job, scope, comparison, graph)
    if not (args.question or args.is_structural):
        result = tally.add(await analysis.audit())
    elif isinstance(scope.corpus, IndexedCorpus) or (may_rank and scope.context):
        result = tally.add(await analysis.ask_by_search())
    else:
        result = tally.add(await analysis.read_all(scope.corpus))
    if args.question and result.answer and not result.evidence:
        tally.warn("No checked quote supports the answer.")
    if result.answer and result.refuted:
        tally.warn("A second opinion refuted some findings, and the answer may still rest on them.")

    cited = {path for finding in result.findings for path in finding.paths}
    documents = (await job.compute(scope.with_files, cited)).documents
    result.hashes = {each.path: each.content_hash for each in documents if each.path in cited}
    result.counts, result.question = counts(result.findings, result.refuted), args.question
    result.diagram, result.base = await job.compute(graph.diagram) if graph else [], job.roots.label(scope.corpus.base)
    result.since = since_counts(result) if comparison else None
    return tally.outcome(result, "scope", "citations")


async def follow_up(args: Args, previous: AnalyzeResult, message: str, job: Job) -> Outcome[AnalyzeResult]:
    return await answer_question(job, args.selection(), previous, message, args.context_files)


@dataclass(frozen=True)
class _Analysis:
    args: Args
    job: Job
    scope: Scope
    comparison: Comparison | None
    graph: ImportGraph | None

    async def audit(self) -> Outcome[AnalyzeResult]:
        tally, job = Tally(), self.job
        parts = tally.add(await Hunter(job, self.scope, self._brief).hunt())
        result = tally.add(await self._settled(parts))
        result.summary = tally.add(
            await summarise(job, self.args.focus, parts, result.findings, is_whole=tally.is_whole)
        )
        return tally.outcome(result)

    async def ask_by_search(self) -> Outcome[AnalyzeResult]:
        tally = Tally()
        answered = tally.add(await ask_index(self.job, self.scope, self._brief))
        result = _with_answer(tally.add(await self._settled([answered.reading])), answered.reading)
        result.basis, result.advice, result.notes = answered.basis, answered.advice, []
        result.is_from_search = bool(answered.basis)
        return tally.outcome(result)

    async def read_all(self, corpus: Corpus) -> Outcome[AnalyzeResult]:
        """In one call if the files fit, and else in shards and a last call."""
        tally, job = Tally(), self.job
        reader = await job.compute(Reader, job, corpus, self._brief, self.graph)
        parts = tally.add(await reader.survey())
        result = tally.add(await self._settled(parts))
        if parts and parts[0].answer:
            return tally.outcome(_with_answer(result, parts[0]))
        if not (result.notes or job.dry_run):
            return tally.outcome(result)
        manifests = Shard.of([each for each in corpus.documents if self.graph and MANIFEST.search(each.path)][:30])
        rankings = [*([each] for each in manifests.pieces), *(part.nominees for part in parts)]
        earlier = Reading(findings=result.findings, notes=result.notes)
        last = tally.add(await reader.conclude(earlier, rankings)) or Reading()
        found = merge(result.findings + last.findings)
        verified = tally.add(await self._verify(self.comparison.marked(found) if self.comparison else found))
        result.findings, result.refuted = verified.findings, result.refuted + verified.refuted
        return tally.outcome(_with_answer(result, last))

    async def _settled(self, parts: Sequence[Reading]) -> Outcome[AnalyzeResult]:
        """The parts' findings merged, compared and verified."""
        tally = Tally()
        found = await self.job.compute(lambda: merge([*self._secrets(), *(f for part in parts for f in part.findings)]))
        compared = tally.add(await self.comparison.compare(found)) if self.comparison else Compared(found)
        verified = tally.add(await self._verify(compared.findings))
        return tally.outcome(
            AnalyzeResult(
                findings=verified.findings,
                refuted=verified.refuted,
                fixed=compared.fixed,
                not_checked=compared.not_checked,
                notes=[note for part in parts for note in part.notes],
            )
        )

    async def _verify(self, found: Sequence[Finding]) -> Outcome[Verified]:
        return await Verifier(self.job, lambda: self.scope.related, self.args.depth).verify(found)

    def _secrets(self) -> Sequence[Finding]:
        if self.args.focus != "security" and (self.args.focus != "all" or self.args.question):
            return []
        entries = self.scope.corpus.index.entries if isinstance(self.scope.corpus, IndexedCorpus) else {}
        read = self.scope.with_files(path for path, entry in entries.items() if entry.secrets)
        files = [secret_file(path, "low") for path, reason in read.skipped.items() if reason == "secret_file"]
        return [*(finding for document in read.documents for finding in secrets_in(document)), *files]

    @property
    def _brief(self) -> Brief:
        return Brief(self.args.focus, self.args.depth, self.args.question)


def _with_answer(result: AnalyzeResult, reading: Reading) -> AnalyzeResult:
    return result.model_copy(
        update={"summary": reading.summary, "answer": reading.answer, "evidence": reading.evidence}
    )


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
