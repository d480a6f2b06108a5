"""Having a fresh call try to refute the findings that matter most, with the code around them in view."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.findings import ranked
from gemini_wrapper.domain.answers import VerdictAnswer
from gemini_wrapper.domain.base import Depth
from gemini_wrapper.domain.findings import SEVERITIES, Finding, SecondOpinion
from gemini_wrapper.errors import UnreadError
from gemini_wrapper.formatting import without_empty
from gemini_wrapper.project.changes import Change
from gemini_wrapper.project.related_files import RelatedFiles
from gemini_wrapper.project.shards import Shard, fitting, stretch_around
from gemini_wrapper.validation.change_citations import ChangeLocator
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem

MAX_VERIFIED = {"shallow": 0, "medium": 5, "deep": None}
FILES_TOKENS = 100_000


@dataclass(frozen=True)
class Verified:
    findings: list[Finding] = field(default_factory=list)
    """Those that should have been examined and were not are unconfirmed."""
    refuted: list[Finding] = field(default_factory=list)
    asked: int = 0


@dataclass(frozen=True)
class Verifier:
    job: Job
    related: RelatedFiles
    depth: Depth
    changes: Mapping[str, Change] = field(default_factory=dict)
    """In a review, by path."""
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def verify(self, found: Sequence[Finding], earlier: Verified | None = None) -> Outcome[Verified]:
        """`earlier` is a round of the same job, whose calls count against the limit."""
        tally, earlier, limit = Tally(), earlier or Verified(), MAX_VERIFIED[self.depth]
        due = sorted((f for f in found if f.is_doubtful), key=lambda f: (SEVERITIES.index(f.severity), not f.needs))
        chosen = due[: None if limit is None else max(0, limit - earlier.asked)]
        examined = {each.id: each for each in tally.add(await self.job.each(chosen, self._examine)) if each}
        judged = [examined.get(each.id) or unconfirmed(each) for each in found]
        refuted = earlier.refuted + [each for each in judged if each.status == "refuted"]
        standing = ranked(each for each in judged if each.status != "refuted")
        return tally.outcome(Verified(standing, refuted, earlier.asked + len(chosen)))

    async def _examine(self, finding: Finding) -> Outcome[Finding | None]:
        job = self.job.for_second_opinion()
        async with self._one_at_a_time:
            shard = await job.compute(self._files_for, finding, min(FILES_TOKENS, job.client.room))
        changed = {path: self.changes[path] for path in shard.documents if path in self.changes}
        locator = ChangeLocator(changed, list(shard.documents.values())) if changed else Locator(shard)

        def check(answer: VerdictAnswer) -> Iterator[Problem]:
            return locator.problems("locations", ([each] for each in answer.locations))

        def judged(answer: VerdictAnswer) -> Finding:
            cited = (locator.cite([location]) for location in answer.locations)
            # A verdict either way needs a checked quote, and code that is gone refutes nothing.
            quote = next((c for c in cited if c.quote and not (c.removed and answer.verdict == "refuted")), None)
            opinion = SecondOpinion(reason=answer.reason, **dict(quote or {}))
            return finding.model_copy(
                update={"status": answer.verdict if quote else "unconfirmed", "second_opinion": opinion}
            )

        claim = {name: getattr(finding, name) for name in ("title", "description", "path", "quote", "needs")}
        claim["related"] = [{"path": each.path, "quote": each.quote or None} for each in finding.related]
        variables = {"finding": without_empty(claim), "is_change": bool(self.changes)}
        asked = await job.ask("refute", variables, VerdictAnswer, shard=shard, check=check)
        asked.tally.unsent.clear()  # A finding stands without its second opinion.
        if isinstance(asked.error, UnreadError):
            none = SecondOpinion(reason=f"None could be had. {asked.error}")
            return Outcome(finding.model_copy(update={"status": "unconfirmed", "second_opinion": none}), asked.tally)
        return asked.then(judged)

    def _files_for(self, finding: Finding, room: int) -> Shard:
        related = self.related
        lines = {place.path: place.line or 1 for place in reversed([finding, *finding.related])}
        own = related.documents(finding.paths)
        change = self.changes.get(finding.path)
        others = [change.as_document(most_companion_tokens=0)] if change and change.old else []
        others += [each for need in finding.needs[:5] for each in related.named(need, finding.path)]
        others += [each for document in own[:1] for each in related.imported_by(document)[:10]]
        others += related.importers_of([finding.path])[:10]
        pieces = [stretch_around(each, lines[each.path], room // 3) for each in own]
        more = Shard.of([each for each in dict.fromkeys(others) if each not in own])
        return fitting(Shard((*pieces, *more.pieces)), room)


def unconfirmed(finding: Finding) -> Finding:
    return finding.model_copy(update={"status": "unconfirmed"}) if finding.is_doubtful else finding
