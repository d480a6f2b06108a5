"""Review a change: its diff, the whole files, and the files that import them."""

import asyncio
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from gemini_wrapper.context.changes import Change, changes_between
from gemini_wrapper.context.commits import revisions_meant
from gemini_wrapper.context.corpus import Corpus
from gemini_wrapper.context.revisions import Revision
from gemini_wrapper.context.selecting import Selection
from gemini_wrapper.context.shards import Shard, fitting
from gemini_wrapper.engine.job import Job
from gemini_wrapper.errors import InputError
from gemini_wrapper.results import Json, Listing, Result, Tier, counted
from gemini_wrapper.tasks.steps import findings
from gemini_wrapper.tasks.steps.budgets import HUNTING_TOKENS
from gemini_wrapper.tasks.steps.findings import Citing
from gemini_wrapper.tasks.steps.follow_up import answer_question
from gemini_wrapper.tasks.steps.second_opinion import SecondOpinion
from gemini_wrapper.tasks.steps.summary import summarise
from gemini_wrapper.tasks.task import ANY_CASE, CachedArguments, Depth, Task
from gemini_wrapper.validation.change_citations import ChangeLocator


class Args(CachedArguments):
    mode: Annotated[Literal["uncommitted", "base", "commit", "custom"], ANY_CASE] = Field(
        "uncommitted", description="custom reviews only for what prompt says."
    )
    base: str | None = Field(None, description="Review from the merge base with this branch.")
    commit: str | None = Field(None, description="Review this commit or, with base, up to it.")
    prompt: str | None = Field(None, description="What to look for, in any mode.")
    depth: Depth = Field("medium", description="Deeper means smaller shards and a closer reading.")

    def title(self) -> str:
        return " ".join(filter(None, (self.mode, self.base, self.commit, self.prompt)))

    def tier(self) -> Tier:
        return "pro"

    def needs_model(self) -> bool:
        return False  # An empty diff needs none.


async def run(args: Args, job: Job) -> Result:
    after, changes, skipped = await asyncio.to_thread(_changes, args, job)
    tokens = job.budget(HUNTING_TOKENS[args.depth])
    diffs = await asyncio.to_thread(
        lambda: {p: c.as_document(most_companion_tokens=tokens // 2) for p, c in changes.items()}
    )
    job.adopt(Corpus(Selection((args.title(),)), after.base, tuple(diffs.values()), skipped))
    secrets = [each | {"in_change": True} for each in await asyncio.to_thread(_new_secrets, changes, skipped, after)]
    if not changes:
        summary = (
            f"Only {counted(len(skipped), 'file')} that cannot be read changed." if skipped else "Nothing has changed."
        )
        head = {"verdict": "not_reviewed" if skipped else "no_changes", "summary": summary}
        return Result(head=head, lists={"findings": findings.listing(findings.merge(secrets))})
    await asyncio.to_thread(after.knows_also, [each.old.path for each in changes.values() if each.old])
    variables = {"focus": "all", "depth": args.depth, "prompt": args.prompt, "only_prompt": args.mode == "custom"}
    one_at_a_time = asyncio.Lock()

    async def review(shard: Shard) -> tuple[str, list[Json]]:
        own = {path: changes[path] for path in shard.documents}
        async with one_at_a_time:
            sent = await asyncio.to_thread(_with_context, shard, own, after, tokens)
        citing = Citing(ChangeLocator(own, list(sent.documents.values())))
        others = [path for path in changes if path not in own][:200]
        answer = await job.ask("review", variables | {"others": others}, answer="audit", shard=sent, check=citing.check)
        return answer["summary"], citing.findings(answer)

    parts = await job.over(await job.shards(list(diffs.values()), tokens=tokens), review)
    opinion = SecondOpinion(job, after, args.depth, changes)
    found = await opinion.vet(findings.merge([*secrets, *(each for _, own in parts for each in own)]))
    notes = [note for note, _ in parts]
    is_own_enough = len(parts) == 1 and not (job.ledger.rejected or opinion.refuted or secrets)
    summary = notes[0] if is_own_enough else await summarise(job, "a change", notes, found)
    return Result(
        head={
            "verdict": _verdict(found, skipped, job),
            "summary": summary,
            "counts": findings.counts(found, opinion.refuted),
        },
        lists={"findings": findings.listing(found), "refuted": Listing(items=opinion.refuted, shown=0)},
        checked=("scope", "citations"),
        memory={"notes": notes},
    )


async def follow_up(args: Args, previous: Result, message: str, job: Job) -> Result:
    after, changes, skipped = await asyncio.to_thread(_changes, args, job)
    cited = [each["path"] for each in previous.items("findings") if each["path"] not in changes]
    others = await asyncio.to_thread(after.documents, dict.fromkeys(cited))
    changed = (each.new for each in changes.values() if each.new)
    corpus = Corpus(Selection((".",)), after.base, (*changed, *others), skipped)
    job.adopt(corpus)
    result = await answer_question(job, corpus, previous, message)
    verdict = _verdict(result.items("findings"), skipped, job)
    if verdict == "request_changes" or (verdict, previous.head.get("verdict")) == ("comment", "approve"):
        result.head["verdict"] = verdict
    return result


def _changes(args: Args, job: Job) -> tuple[Revision, dict[str, Change], dict[str, str]]:
    folder = job.roots.resolve(".")
    if args.mode == "custom" and not args.prompt:
        raise InputError("The mode custom needs a prompt.")
    start, end = revisions_meant(folder, args.mode, args.base, args.commit)
    after = Revision(job.roots, end)
    changes, skipped = changes_between(Revision(job.roots, start), after)
    return after, {change.path: change for change in changes}, skipped


def _with_context(shard: Shard, changes: dict[str, Change], after: Revision, tokens: int) -> Shard:
    """The diffs, then the whole files and their importers as far as there is room."""
    diffs = tuple(replace(piece, document=replace(piece.document, companion_tokens=0)) for piece in shard.pieces)
    whole = [replace(each.new, note="whole, after the change") for each in changes.values() if each.new and each.old]
    paths = {document.path for each in changes.values() for document in (each.old, each.new) if document}
    importers = [replace(each, note="imports a changed file") for each in after.importers_of(paths)]
    room = tokens - Shard(diffs).tokens
    fits = [each for each in (*whole, *importers) if each.tokens < room]
    return Shard(diffs + fitting(Shard.of(fits), room).pieces)


def _new_secrets(changes: dict[str, Change], skipped: dict[str, str], after: Revision) -> list[Json]:
    found = findings.secret_findings([each.new for each in changes.values() if each.new], skipped)
    return [
        each for each in found if (changes[each["path"]].touches(each) if "line" in each else after.has(each["path"]))
    ]


def _verdict(found: list[Json], skipped: dict[str, str], job: Job) -> str:
    if any(each["severity"] in ("critical", "high") for each in found):
        return "request_changes"
    has_gaps = job.ledger.unread() or {"unreadable", "too_large", "damaged"} & set(skipped.values())
    return "not_reviewed" if has_gaps else "comment" if found else "approve"


TASK = Task(
    name="gemini_review",
    command="review",
    gist="Review a git change.",
    description="Review a git change. It builds the diff itself: uncommitted work, a branch from its merge base, or a "
    "commit. Findings have checked quotes and say whether they lie in the change.",
    returns="as `gemini_analyze`, with `in_change` and `removed` on findings, and `verdict`. "
    "See [Reviews](reviews.md).",
    arguments=Args,
    run=run,
    follow_up=follow_up,
)
