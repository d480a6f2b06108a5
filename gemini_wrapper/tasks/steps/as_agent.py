"""Doing a task as an agent with tools, in a private copy of the project."""

import asyncio
import contextlib
import re
from collections.abc import Sequence

from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.shards import Shard
from gemini_wrapper.context.workspace import workspace
from gemini_wrapper.engine.exchange import MOST_REPAIRS
from gemini_wrapper.engine.job import Job
from gemini_wrapper.engine.prompts import Tools
from gemini_wrapper.programs import is_agent_configuration
from gemini_wrapper.results import compact
from gemini_wrapper.tasks.steps.assignment import Assignment, Done
from gemini_wrapper.tasks.steps.briefing import Briefing
from gemini_wrapper.tasks.steps.editing import Project

CONTEXT_TOKENS = 100_000
_DELETION = re.compile(r"(?m)^DELETE: `?(.+?)`?\n?$")


async def as_agent(assignment: Assignment, project: Project, context: Sequence[Document]) -> Done:
    briefing = await assignment.brief(context, CONTEXT_TOKENS)
    if assignment.job.plan:
        return await assignment.answer(briefing)
    return await _in_copy(assignment, project, briefing)


async def _in_copy(assignment: Assignment, project: Project, briefing: Briefing) -> Done:
    """The edits are kept after every run, however it ends, and a resumed job starts from them."""
    job, earlier, access = assignment.job, assignment.previous, assignment.variables["access"]
    key = [compact(assignment.variables)]
    done = await job.recall(key, shape=Done) or Done(
        session_id=earlier.head.get("backend_session_id"),
        workspace=earlier.memory.get("workspace"),
        staged=earlier.staged,
    )
    job.ledger.note_sent(Shard.of(list(project.documents.values())))
    if done.is_answered and not done.problems:
        return done
    edits = {path: file.text for path, file in project.carried(done.staged).items()}
    edited = {path: document.text for path, document in project.documents.items()} | edits
    texts = {path: text for path, text in edited.items() if text is not None}
    with contextlib.ExitStack() as stack:
        copy = await asyncio.to_thread(stack.enter_context, workspace(access, texts, preferred=done.workspace))
        for _ in range(MOST_REPAIRS + 1):
            said, tools = None, Tools(access, copy.folder, done.session_id)
            try:
                said = await job.attempt(assignment.answer(briefing, tools, is_agent=True, problems=done.problems))
            finally:
                done = (said or done).model_copy(update={"workspace": copy.folder.name, "is_answered": bool(said)})
                if access == "write":
                    edits |= dict.fromkeys(_DELETION.findall(said.answer) if said and assignment.schema is None else ())
                    deleted = {path: None for path, text in edits.items() if text is None and path in texts}
                    all_edits = edits | _allowed(await asyncio.to_thread(copy.edits), job) | deleted
                    done.staged = await asyncio.to_thread(project.staged, all_edits)
                await job.keep(key, done)
            if not (said and done.problems):
                break
        await asyncio.to_thread(stack.close)
    return done


def _allowed(edits: dict[str, str | None], job: Job) -> dict[str, str | None]:
    refused = set(filter(is_agent_configuration, edits))
    for path in sorted(refused - {".gemini/settings.json"}):  # That one is ours, and confines the CLI.
        job.ledger.warn(f"{path} was not staged, as a delegate may not write what configures an agent.")
    return {path: text for path, text in edits.items() if path not in refused}
