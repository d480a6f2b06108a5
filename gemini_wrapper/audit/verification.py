"""Having a fresh call try to refute each serious or doubtful finding, with the code that decides it in view."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.findings import ranked
from gemini_wrapper.audit.verification_code import code_for
from gemini_wrapper.domain.answers import VerdictAnswer, VerdictJudgement
from gemini_wrapper.domain.base import Depth
from gemini_wrapper.domain.findings import Finding, SecondOpinion
from gemini_wrapper.errors import UnreadError
from gemini_wrapper.formatting import Json, without_empty
from gemini_wrapper.hashing import digest
from gemini_wrapper.index.related import RelatedCode
from gemini_wrapper.project.changes import Change
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.reading.exploring import Explorer
from gemini_wrapper.validation.change_citations import ChangeLocator
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem, numbering_problems

FINDINGS_IN_A_CALL = 5
TOKENS_FOR_A_FINDING = {"medium": 3_000, "deep": 8_000}
LOOKUP_TOKENS = 6_000
TOO_SHALLOW = "Findings are verified at depth medium and deep."
STOPPED = "The job stopped first."


@dataclass(frozen=True)
class Verified:
    findings: list[Finding] = field(default_factory=list)
    """Those that should have been examined and were not are unconfirmed, and say why."""
    refuted: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Verifier:
    job: Job
    related: Callable[[], RelatedCode]
    """Called only if there is something to verify."""
    depth: Depth
    changes: Mapping[str, Change] = field(default_factory=dict)
    """In a review, by path."""
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def verify(self, found: Sequence[Finding]) -> Outcome[Verified]:
        tally, is_shallow = Tally(), self.depth == "shallow"
        groups = _sharing_code([each for each in found if each.is_doubtful and not is_shallow])
        examined = {f.id: f for group in tally.add(await self.job.each(groups, self._examine)) for f in group or ()}
        judged = [examined.get(each.id) or unverified(each, TOO_SHALLOW if is_shallow else STOPPED) for each in found]
        refuted = [each for each in judged if each.status == "refuted"]
        return tally.outcome(Verified(ranked(each for each in judged if each.status != "refuted"), refuted))

    async def _examine(self, group: list[Finding]) -> Outcome[list[Finding] | None]:
        job = self.job.for_second_opinion()
        async with self._one_at_a_time:
            related = await job.compute(self.related)
            each_room = TOKENS_FOR_A_FINDING[self.depth]
            code = await job.compute(code_for, group, related, self.changes, each_room, job.client.room)

        def check(answer: VerdictAnswer, locator: Locator) -> Iterator[Problem]:
            yield from locator.problems("judgements", (each.locations for each in answer.judgements))
            yield from numbering_problems(
                [each.finding for each in answer.judgements], "judgements", "finding", len(group)
            )

        variables = {"findings": list(map(_claim, group)), "reports": code.reports, "is_change": bool(self.changes)}
        explorer = Explorer(job, related.index, self._locator, LOOKUP_TOKENS)
        asked = await explorer.ask("refute", variables, VerdictAnswer, code.shard, check)
        asked.tally.unsent.clear()  # A finding stands without its second opinion.
        if isinstance(asked.error, UnreadError):
            return Outcome([unverified(each, str(asked.error)) for each in group], asked.tally)
        return asked.then(lambda explored: list(_judged(group, explored.answer.judgements, explored.locator)))

    def _locator(self, shard: Shard) -> Locator:
        changed = {path: self.changes[path] for path in shard.documents if path in self.changes}
        return ChangeLocator(changed, shard) if changed else Locator(shard)


def unverified(finding: Finding, why: str) -> Finding:
    return finding.model_copy(update={"status": "unconfirmed", "unverified": why}) if finding.is_doubtful else finding


def _sharing_code(due: Sequence[Finding]) -> list[list[Finding]]:
    """A file's findings share a call with those of neighbouring files, which tend to use the same code.

    Paths decide where calls part, so a new finding leaves most calls as they were, and so in the cache.
    """
    groups: list[list[Finding]] = []
    for path, found in itertools.groupby(sorted(due, key=lambda each: each.place), lambda each: each.path):
        own = list(found)
        if groups and len(groups[-1] + own) <= FINDINGS_IN_A_CALL and int(digest(path), 16) % FINDINGS_IN_A_CALL:
            groups[-1] += own
        else:
            groups += [own[start : start + FINDINGS_IN_A_CALL] for start in range(0, len(own), FINDINGS_IN_A_CALL)]
    return groups


def _claim(finding: Finding) -> Json:
    claim = {name: getattr(finding, name) for name in ("title", "description", "path", "quote")}
    return without_empty(
        claim | {"related": [{"path": each.path, "quote": each.quote or None} for each in finding.related]}
    )


def _judged(group: Sequence[Finding], judgements: Sequence[VerdictJudgement], locator: Locator) -> Iterator[Finding]:
    by_number = {each.finding: each for each in judgements}
    for number, finding in enumerate(group, 1):
        if (judgement := by_number.get(number)) is None:
            yield unverified(finding, "The verifier gave no judgement whose quotes are in the code.")
            continue
        cited = (locator.cite([location]) for location in judgement.locations)
        # A verdict either way needs a checked quote, and code that is gone refutes nothing.
        quote = next((c for c in cited if c.quote and not (c.removed and judgement.verdict == "refuted")), None)
        opinion = SecondOpinion(reason=judgement.reason, **dict(quote or {}))
        status = judgement.verdict if quote else "unconfirmed"
        yield finding.model_copy(update={"status": status, "second_opinion": opinion, "unverified": None})
