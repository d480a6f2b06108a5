"""Hunting flaws shard by shard, each with the code that it uses from the others.

A shard's audit is cached by its own text. When only its context changes, just the code that uses that is read again.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Rejection, Tally
from gemini_wrapper.asking.prompts import Variables
from gemini_wrapper.audit.findings import located
from gemini_wrapper.audit.profile import learn_project
from gemini_wrapper.audit.reader import Brief, read, span_of
from gemini_wrapper.audit.rules import rule_paths, rules_for
from gemini_wrapper.audit.scope import Scope
from gemini_wrapper.audit.summary import Reading
from gemini_wrapper.domain.answers import AuditAnswer, Claim
from gemini_wrapper.domain.base import Record
from gemini_wrapper.domain.findings import Finding
from gemini_wrapper.index.code_index import Lines
from gemini_wrapper.index.excerpts import Excerpts
from gemini_wrapper.index.shard_context import ShardContext, chunk_named
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.layout import main_folders
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.reading.budgets import HUNTING_TOKENS, MAPPED_FOLDERS
from gemini_wrapper.reading.exploring import Explorer
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.schemas import load_schema

CONTEXT_SHARE = 0.29
LEAST_CONTEXT_TOKENS = 3_000
ONLY_CONTEXT = "It quotes only context, which is not this shard's to audit."


class ShardAudit(Record):
    summary: str
    claims: list[Claim]
    unlocated: list[Finding]
    rejected: list[tuple[str, str]]
    fingerprints: dict[str, str]
    """Of what each chunk needed from outside the shard."""


@dataclass(frozen=True)
class _Plan:
    shard: Shard
    fingerprints: dict[str, str]
    context: Shard
    rules: list[Document]


class Hunter:
    def __init__(self, job: Job, scope: Scope, brief: Brief) -> None:
        self._job, self._scope, self._corpus, self._brief = job, scope, scope.with_files(()), brief
        self._variables: Variables = {}
        self._rules: Callable[[list[str]], list[Document]] = lambda _: []
        self._one_at_a_time = asyncio.Lock()

    async def hunt(self) -> Outcome[list[Reading]]:
        tally, job, documents = Tally(), self._job, self._corpus.documents
        shards = await job.shards(documents, tokens=job.budget(HUNTING_TOKENS[self._brief.depth]))
        base, paths, profile = self._corpus.base, [each.path for each in documents], None
        if await job.compute(lambda: any((base / each).is_file() for each in rule_paths(paths))):
            self._rules = (await job.tree(base)).documents
        if self._brief.focus == "security" and (shards[1:] or self._scope.context):
            profile = tally.add(await learn_project(job, await job.compute(lambda: self._scope.related.index)))
        folders = await job.compute(main_folders, paths, most=MAPPED_FOLDERS)
        self._variables = {**vars(self._brief), "folder_map": " ".join(folders), "profile": profile}
        return tally.outcome(tally.add(await job.over(shards, self._audit)))

    async def _audit(self, shard: Shard) -> Outcome[Reading | None]:
        tally, job = Tally(), self._job
        async with self._one_at_a_time:
            plan = await job.compute(self._plan, shard)
        texts = [
            text for each in shard.pieces for text in (each.document.path, each.text, str(each.document.content_hash))
        ]
        inputs = ["audit", self._brief.focus, self._brief.depth, *texts, *(each.text for each in plan.rules)]
        audit = tally.add(await job.cached(inputs, shape=ShardAudit)) if self._is_part(shard) else None
        kept, stale = await job.compute(self._what_holds, audit, plan) if audit else ([], [])
        if audit and not stale:
            tally.note_prompt(shard.documents.values())
            return await job.compute(self._reading, audit, plan, tally)

        own, context = await job.compute(self._users, plan, stale) if audit else (shard, plan.context)
        if own.tokens > shard.tokens // 2:
            audit, kept, own, context = None, [], shard, plan.context
        asked = await self._read(own, context, plan.rules, is_again=bool(audit))
        rejected, asked.tally.rejected = asked.tally.rejected, []
        if (reading := tally.add(Outcome(asked.value, asked.tally))) is None:
            return Outcome(None, tally, asked.error)
        tally.note_prompt(shard.documents.values(), failure=asked.error)
        audit = ShardAudit(
            summary=audit.summary if audit else reading.summary,
            claims=kept + reading.claims,
            unlocated=(audit.unlocated if audit else []) + [each for each in reading.findings if each.unlocated],
            rejected=[(each.title, each.reason) for each in rejected],
            fingerprints=plan.fingerprints,
        )
        if self._is_part(shard) and not (asked.error or tally.unsettled):
            await job.cache(inputs, audit)
        return replace(await job.compute(self._reading, audit, plan, tally), error=asked.error)

    def _plan(self, shard: Shard) -> _Plan:
        rules = rules_for(shard.documents, self._rules)
        if not self._is_part(shard):
            return _Plan(shard, {}, Shard(()), [each for each in rules if each.path not in shard.documents])
        # A small shard costs little, and so may take the context of a larger one.
        size = max(shard.tokens, self._job.budget(HUNTING_TOKENS[self._brief.depth]) // 2)
        room = min(int(size * CONTEXT_SHARE), self._job.spare(shard.tokens))
        planned = self._context.plan(shard, room)
        return _Plan(shard, planned.fingerprints, planned.context, rules)

    def _what_holds(self, audit: ShardAudit, plan: _Plan) -> tuple[list[Claim], list[Lines]]:
        """The claims that still stand, and the code that must be read again."""
        names = {name for name, _ in audit.fingerprints.items() ^ plan.fingerprints.items()}
        stale, kept = sorted(map(chunk_named, names)), []
        own, locator = Locator(plan.shard), Locator(plan.shard.joined(plan.context))
        for claim in audit.claims:
            cited = [own.cite([each]) for each in claim.locations if own.is_here(each)]
            places = [Lines(each.path, each.file_line, each.file_line) for each in cited if each.file_line]
            if self._located(claim, locator) is None:
                stale += places
            elif not any(p.path == each.path and each.first <= p.first <= each.last for p in places for each in stale):
                kept.append(claim)
        return kept, stale

    def _users(self, plan: _Plan, stale: Sequence[Lines]) -> tuple[Shard, Shard]:
        related = self._scope.related
        own = Excerpts(related.index, plan.shard.tokens * 2)
        own.fill(lines for each in stale for lines in (each, *related.surroundings(each.path, each.last, 200)))
        shard = own.shard()
        room = min(max(LEAST_CONTEXT_TOKENS, 2 * shard.tokens), plan.shard.tokens // 2)
        return shard, self._context.at_length(shard, stale, room)

    async def _read(
        self, own: Shard, context: Shard, rules: list[Document], *, is_again: bool
    ) -> Outcome[Reading | None]:
        job, is_part = self._job, self._is_part(own)
        variables = {**self._variables, "is_part": is_part, "is_again": is_again}
        # Version 0.1 sent a shard alone. What a session has paid for in that way stands.
        alone: Variables = variables | {"has_context": False, "rules": [], "profile": None}
        if await job.has_answer_from_0_1("audit", alone, load_schema("audit", without=("doubts",)), own):
            return await read(Explorer(job, None, without=("doubts",)), "audit", alone, AuditAnswer, own)
        explorer = Explorer(job, None, without=() if is_part and self._brief.depth != "shallow" else ("doubts",))
        variables |= {"has_context": bool(context.pieces), "rules": rules}
        return await read(explorer, "audit", variables, AuditAnswer, Shard(own.pieces + context.pieces))

    def _reading(self, audit: ShardAudit, plan: _Plan, tally: Tally) -> Outcome[Reading | None]:
        locator, found = Locator(plan.shard.joined(plan.context)), []
        tally.rejected += [Rejection(*each) for each in audit.rejected]
        for finding in filter(None, (self._located(each, locator) for each in audit.claims)):
            if any(each.unquoted or each.path in plan.shard.documents for each in (finding, *finding.related)):
                found.append(finding)
            else:
                tally.rejected.append(Rejection(finding.title, ONLY_CONTEXT))
        notes = [f"{span_of(plan.shard)}: {audit.summary}"] * bool(audit.summary)
        return tally.outcome(Reading(audit.summary, found + audit.unlocated, notes))

    def _located(self, claim: Claim, locator: Locator) -> Finding | None:
        """It may quote context that its shard is no longer given."""
        if not all(map(locator.is_here, claim.locations)):
            index = self._scope.related.index
            paths = dict.fromkeys(path for each in claim.locations for path in index.files_called(each.path))
            locator = Locator(Shard.of(index.documents(paths)))
        return located(claim, locator) if all(map(locator.is_here, claim.locations)) else None

    def _is_part(self, shard: Shard) -> bool:
        return bool(self._scope.context or len(shard.documents) < len(self._corpus.documents) or shard.cut_paths)

    @cached_property
    def _context(self) -> ShardContext:
        return ShardContext(self._scope.related, self._job.known)
