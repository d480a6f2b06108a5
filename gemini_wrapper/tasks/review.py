"""Review a change: its diff, the whole files, and the callers of what it changed."""

import asyncio
from collections.abc import Sequence
from functools import cache, partial
from typing import Annotated, Literal

from pydantic import Field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.change_context import ChangeContext
from gemini_wrapper.audit.findings import counts, merge
from gemini_wrapper.audit.follow_up import answer_from
from gemini_wrapper.audit.reader import read
from gemini_wrapper.audit.rules import rules_for
from gemini_wrapper.audit.scope import Scope
from gemini_wrapper.audit.secret_findings import secret_file, secrets_in
from gemini_wrapper.audit.summary import Reading, summarise
from gemini_wrapper.audit.verification import Verifier
from gemini_wrapper.domain.answers import AuditAnswer
from gemini_wrapper.domain.base import Tier
from gemini_wrapper.domain.findings import SERIOUS, Finding
from gemini_wrapper.domain.results import ReviewResult, Verdict
from gemini_wrapper.errors import InputError
from gemini_wrapper.formatting import counted
from gemini_wrapper.index.code_index import CodeIndex
from gemini_wrapper.index.corpus import IndexedCorpus
from gemini_wrapper.index.related import RelatedCode
from gemini_wrapper.index.updating import index_documents, index_revision
from gemini_wrapper.project.change_set import ChangeSet, changes_between
from gemini_wrapper.project.commits import commit_messages, revisions_meant
from gemini_wrapper.project.corpus import Corpus
from gemini_wrapper.project.revisions import Revision
from gemini_wrapper.project.selecting import Selection
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.project.skips import remedy_for
from gemini_wrapper.reading.budgets import HUNTING_TOKENS
from gemini_wrapper.reading.exploring import Explorer
from gemini_wrapper.tasks.task import ANY_CASE, AnyCaseDepth, CachedArguments, Task
from gemini_wrapper.validation.change_citations import ChangeLocator


class Args(CachedArguments):
    mode: Annotated[Literal["uncommitted", "base", "commit", "custom"], ANY_CASE] = Field(
        "uncommitted", description="custom reviews only for what prompt says."
    )
    base: str | None = Field(None, description="Review from the merge base with this branch.")
    commit: str | None = Field(None, description="Review this commit or, with base, up to it.")
    prompt: str | None = Field(None, description="What to look for, in any mode.")
    depth: AnyCaseDepth = Field("medium", description="Deeper means smaller shards and a closer reading.")

    def title(self) -> str:
        return " ".join(filter(None, (self.mode, self.base, self.commit, self.prompt)))

    def tier(self) -> Tier:
        return "pro"

    def needs_model(self) -> bool:
        return False  # An empty diff needs none.


async def run(args: Args, job: Job) -> Outcome[ReviewResult]:
    tally, tokens = Tally(), job.budget(HUNTING_TOKENS[args.depth])
    before, after, changed = await job.compute(_changes, args, job)
    changes, skipped = changed.changes, changed.skipped
    diffs = await job.compute(
        lambda: [each.as_document(most_companion_tokens=tokens // 2) for each in changes.values()]
    )
    tally.add(await job.adopt(Corpus(Selection((args.title(),)), after.base, tuple(diffs), skipped)))
    tally.lost |= {path: remedy for path, reason in skipped.items() if (remedy := remedy_for(reason))}
    variables = {"focus": "all", "depth": args.depth, "prompt": args.prompt, "only_prompt": args.mode == "custom"}
    related = cache(lambda: RelatedCode(_index_after(after, changed)))
    context = await job.compute(lambda: ChangeContext(related(), changes.values())) if changes else None
    job.known = job.known.and_also(after.reader.known)
    messages = await job.compute(commit_messages, after.base, str(before.commit), after.commit) if changes else []
    one_at_a_time = asyncio.Lock()

    async def review(shard: Shard) -> Outcome[Reading | None]:
        assert context
        own = {path: changes[path] for path in shard.documents}
        async with one_at_a_time:
            sent = await job.compute(context.added_to, shard, own.values(), tokens)
            rules = await job.compute(rules_for, own, before.documents)  # A change cannot write its own rules.
        others = [path for path in changes if path not in own][:200]
        more = {"others": others, "callers_left": sent.callers_left, "rules": rules, "messages": messages}
        explorer = Explorer(job, None, partial(ChangeLocator, own), without=("doubts",) * (args.depth == "shallow"))
        outcome = await read(explorer, "review", variables | more, AuditAnswer, sent.shard)
        if left := ", ".join(f"{count:,} of {name}" for name, count in sent.callers_left.items()):
            outcome.tally.warn(f"Some uses of changed definitions were not sent: {left}.")
        return outcome

    parts = tally.add(await job.over(await job.shards(diffs, tokens=tokens), review))
    found = await job.compute(lambda: merge([*_new_secrets(changed), *(f for part in parts for f in part.findings)]))
    verified = tally.add(await Verifier(job, related, args.depth, changes).verify(found))
    if changes:
        summary = tally.add(await summarise(job, "a change", parts, verified.findings, is_whole=not tally.rejected))
    else:
        summary = (
            f"Only {counted(len(skipped), 'file')} that cannot be read changed." if skipped else "Nothing has changed."
        )
    result = ReviewResult(
        verdict=_verdict(verified.findings, changed, is_finished=not (tally.has_gaps or tally.stop)),
        summary=summary,
        counts=counts(verified.findings, verified.refuted),
        findings=verified.findings,
        refuted=verified.refuted,
        notes=[note for part in parts for note in part.notes],
    )
    return tally.outcome(result, "scope", "citations")


async def follow_up(args: Args, previous: ReviewResult, message: str, job: Job) -> Outcome[ReviewResult]:
    _, after, changed = await job.compute(_changes, args, job)
    corpus = IndexedCorpus(Selection((".",)), after.base, await job.compute(_index_after, after, changed))
    job.known = after.reader.known
    outcome = await answer_from(job, Scope(corpus), previous, message, about=changed.changes)
    outcome.tally.base = after.base
    verdict = _verdict(outcome.value.findings, changed, is_finished=True)
    if verdict == "request_changes" or (verdict, previous.verdict) == ("comment", "approve"):
        outcome.value.verdict = verdict
    return outcome


def _changes(args: Args, job: Job) -> tuple[Revision, Revision, ChangeSet]:
    folder = job.roots.resolve(".")
    if args.mode == "custom" and not args.prompt:
        raise InputError("The mode custom needs a prompt.")
    start, end = revisions_meant(folder, args.mode, args.base, args.commit)
    before, after = Revision(job.roots, start), Revision(job.roots, end, job.known)
    return before, after, changes_between(before, after)


def _index_after(after: Revision, changed: ChangeSet) -> CodeIndex:
    """A commit's own listing lacks the files of its submodules."""
    index = index_revision(after)
    missing = [each.new for each in changed.changes.values() if each.new and each.path not in index.entries]
    return index.overlaid_with(index_documents(missing)) if missing else index


def _new_secrets(changed: ChangeSet) -> list[Finding]:
    found = [secret_file(path, "high") for path in changed.secret_files]
    for change in changed.changes.values():
        found += secrets_in(change.new, lines=change.touched_lines) if change.new and change.new.secrets else ()
    return [each.model_copy(update={"in_change": True}) for each in found]


def _verdict(found: Sequence[Finding], changed: ChangeSet, *, is_finished: bool) -> Verdict:
    if any(each.severity in SERIOUS for each in found):
        return "request_changes"
    if not changed.changes:
        return "not_reviewed" if set(changed.skipped.values()) - {"same_text"} else "no_changes"
    return "not_reviewed" if not is_finished else "comment" if found else "approve"


TASK = Task(
    name="gemini_review",
    command="review",
    gist="Review a git change.",
    description="Review a git change. It builds the diff itself: uncommitted work, a branch from its merge base, or a "
    "commit. Findings have checked quotes and say whether they lie in the change.",
    returns="as `gemini_analyze`, with `in_change` and `removed` on findings, and `verdict`. "
    "See [Reviews](reviews.md).",
    arguments=Args,
    result=ReviewResult,
    run=run,
    follow_up=follow_up,
)
