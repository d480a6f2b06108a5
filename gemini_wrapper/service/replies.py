"""From a session to the reply about it."""

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Tally
from gemini_wrapper.domain.reply import Failure, Reply, Usage
from gemini_wrapper.errors import WrapperError
from gemini_wrapper.formatting import Json, clip, without_empty
from gemini_wrapper.models.dry_run import DryRun
from gemini_wrapper.models.wrappers.daily_limit import free_calls_a_day, too_many_calls
from gemini_wrapper.project.layout import sizes_by_folder
from gemini_wrapper.sessions.records import Session


def frame(session: Session) -> Reply:
    """All of the reply but the result."""
    resume = f'gemini_continue(session_id="{session.id}")'
    advice = {
        "running": f"{resume} waits for it.",
        "partial": f"{resume} does what is left.",
        "cancelled": f"{resume} resumes it.",
        "invalid": f"{resume} asks again for what was wrong.",
        "failed": f"Once that is remedied, {resume}.",
    }
    return Reply(
        status=session.status,
        session_id=session.id,
        validation=session.validation,
        input=session.input,
        usage=session.usage,
        progress=None if session.status == "complete" else session.progress,
        next=advice.get(session.status),
        error=session.error,
    )


def refusal(error: WrapperError) -> Reply:
    return Reply(status="failed", error=Failure.of(error))


def planned(job: Job, dry_run: DryRun, tally: Tally) -> Reply:
    target, documents = job.client.target, tally.documents.values() if dry_run.calls else ()
    result = {
        "calls": dry_run.calls,
        "input_tokens": dry_run.tokens,
        "tokens_by_folder": sizes_by_folder(((each.path, each.tokens) for each in documents), most=25),
    }
    usage = Usage(backend=target.backend.name, models=[target.model.id], cached_calls=tally.usage.cached_calls)
    usage.seconds = job.client.monitor.usage_so_far().seconds
    advice = "The same call without dry_run runs it."
    if dry_run.calls and target.obstacle:
        advice = f"It cannot run yet: {target.obstacle}."
    elif target.backend.seems_free() and dry_run.calls > (allowed := free_calls_a_day(job.client.route) or 0) > 0:
        advice = too_many_calls(dry_run.calls, allowed)
    return Reply(status="planned", result=result, input=tally.input(job.roots.project), usage=usage, next=advice)


def listed(session: Session) -> Json:
    return without_empty(
        {
            "session_id": session.id,
            "task": session.task,
            "title": session.title,
            "status": session.status,
            "updated": f"{session.updated:%Y-%m-%dT%H:%M:%SZ}",
            "unapplied": session.unapplied or None,
            "backend": session.usage and session.usage.backend,
            "summary": session.summary and clip(session.summary, 200),
        }
    )
