"""What the readers of several shards found, in a form for one more prompt, and summed up."""

from functools import partial

from gemini_wrapper.engine.job import Job
from gemini_wrapper.results import Json, clip
from gemini_wrapper.tasks.steps import findings
from gemini_wrapper.tasks.steps.budgets import NOTES_CHARACTERS

LISTED_FINDINGS = 150


async def summarise(job: Job, subject: str | None, notes: list[str], found: list[Json]) -> str:
    """Of an audit of `subject`, or without one of what the project does. The model cites findings by id."""
    if not notes and not job.plan:
        return ""
    check = partial(findings.unknown_ids, findings=found)
    text = await job.attempt(job.write("summary", {"subject": subject, "earlier": so_far(notes, found)}, check=check))
    return (text or "").strip()


def so_far(notes: list[str], found: list[Json]) -> Json:
    share = NOTES_CHARACTERS // max(1, len(notes))
    return {
        "notes": [clip(note, share) for note in notes],
        "findings": found[:LISTED_FINDINGS],
        "counts": findings.counts(found),
    }
