"""Doing a task as an agent with tools, in a private copy of the project."""

import contextlib
import re
from collections.abc import Sequence

from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.prompts import Tools
from gemini_wrapper.asking.repair import repaired
from gemini_wrapper.formatting import compact
from gemini_wrapper.programs import is_agent_configuration
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.workspace import Workspace, workspace
from gemini_wrapper.reading.briefing import Briefing
from gemini_wrapper.tasks.delegate.assignment import Assignment, Done
from gemini_wrapper.tasks.delegate.project import Project

CONTEXT_TOKENS = 100_000
_OUR_SETTINGS = ".gemini/settings.json"
_DELETION = re.compile(r"(?m)^DELETE: `?(.+?)`?\n?$")


async def as_agent(assignment: Assignment, project: Project, context: Sequence[Document]) -> Outcome[Done | None]:
    tally = Tally()
    briefing = tally.add(await assignment.brief(context, CONTEXT_TOKENS))
    if assignment.job.dry_run:
        return tally.outcome(tally.add(await assignment.answer(briefing)))
    tally.note_prompt(project.documents.values())
    return tally.outcome(tally.add(await _in_copy(assignment, project, briefing)))


async def _in_copy(assignment: Assignment, project: Project, briefing: Briefing) -> Outcome[Done]:
    """The edits are kept after every run, however it ends, and a resumed job starts from them."""
    tally, job, earlier = Tally(), assignment.job, assignment.previous
    turns = [{"question": each.question, "answer": each.answer} for each in assignment.conversation]
    key = [compact(assignment.variables | {"conversation": turns})]
    start = Done(session_id=earlier.backend_session_id, workspace=earlier.workspace, staged=earlier.staged)
    start = await job.recall(key, shape=Done) or start
    if start.is_answered and not start.problems:
        return tally.outcome(start)
    carried = tally.add(project.carried(start.staged))
    edits = {path: file.text for path, file in carried.items()}
    edited = {path: document.text for path, document in project.documents.items()} | edits
    texts = {path: text for path, text in edited.items() if text is not None}

    async def work(copy: Workspace, before: Done, problems: Sequence[str]) -> Done:
        said, tools = None, Tools(assignment.access, copy.folder, before.session_id)
        try:
            said = tally.add(await assignment.answer(briefing, tools, is_agent=True, problems=problems))
        finally:
            transcript = f"{before.transcript}\n{said.transcript if said else ''}"
            changes = {"workspace": copy.folder.name, "is_answered": bool(said), "transcript": transcript}
            done = (said or before).model_copy(update=changes)
            if assignment.access == "write":
                made = await job.compute(copy.edits)
                for path in sorted(set(filter(is_agent_configuration, made)) - {_OUR_SETTINGS}):
                    tally.warn(f"{path} was not staged, as a delegate may not write what configures an agent.")
                allowed = {path: text for path, text in made.items() if not is_agent_configuration(path)}
                deleted = dict.fromkeys(_DELETION.findall(transcript))
                all_edits = deleted | edits | allowed | {path: None for path in deleted if path in texts}
                done.staged = await job.compute(project.staged, all_edits, transcript, carried)
            await job.keep(key, done)
        return done

    async def find(done: Done) -> list[str]:
        return done.problems if done.is_answered else []

    with contextlib.ExitStack() as stack:
        copy = await job.compute(stack.enter_context, workspace(assignment.access, texts, preferred=start.workspace))
        done, _ = await repaired(await work(copy, start, start.problems), find, lambda *args: work(copy, *args))
        await job.compute(stack.close)
    return tally.outcome(done)
