"""What the readers of several shards found: in a form for one more prompt, and summed up."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.findings import counts, merge, unknown_ids
from gemini_wrapper.domain.answers import Claim, Lookup
from gemini_wrapper.domain.findings import Evidence, Finding
from gemini_wrapper.formatting import Json, clip, counted
from gemini_wrapper.project.shards import Piece, Shard
from gemini_wrapper.reading.budgets import NOTES_CHARACTERS

LISTED_FINDINGS = 150


@dataclass(frozen=True)
class Reading:
    summary: str = ""
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    nominees: list[Piece] = field(default_factory=list)
    """The files that matter most."""
    answer: str = ""
    evidence: list[Evidence] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    """The findings that could be located, as the model gave them."""
    shown: Shard = field(default_factory=lambda: Shard(()))
    """What the answer was given from."""
    lookups: list[Lookup] = field(default_factory=list)
    is_settled: bool = True
    """False if the model lacked something."""


async def summarise(
    job: Job, subject: str | None, parts: Sequence[Reading], found: Sequence[Finding], *, is_whole: bool
) -> Outcome[str]:
    """Of an audit of `subject`, or without one of what the project does. The model cites findings by id.

    `is_whole` says that no shard was lost and no item rejected.
    """
    tally, notes = Tally(), [note for part in parts for note in part.notes]
    # One shard's own summary will do, unless it may rest on a finding that is gone or miss one that was added.
    if is_whole and len(parts) == 1 and _claims(merge(parts[0].findings)) == _claims(found):
        scanned = sum(bool(each.source) for each in found)
        return tally.outcome(
            parts[0].summary + f" The secret scanner adds {counted(scanned, 'finding')}." * bool(scanned)
        )
    if not (notes or job.dry_run):
        return tally.outcome("")
    variables = {"subject": subject, "earlier": so_far(notes, found)}
    text = tally.add(await job.write("summary", variables, check=lambda text: unknown_ids(text.body, found)))
    return tally.outcome(text.body.strip() if text else "")


def so_far(notes: Sequence[str], found: Sequence[Finding]) -> Json:
    share = NOTES_CHARACTERS // max(1, len(notes))
    return {
        "notes": [clip(note, share) for note in notes],
        "findings": found[:LISTED_FINDINGS],
        "counts": counts(found),
    }


def _claims(findings: Sequence[Finding]) -> set[tuple[object, ...]]:
    return {(each.place, each.title) for each in findings if not each.source}
