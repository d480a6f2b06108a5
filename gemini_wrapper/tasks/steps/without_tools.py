"""Doing a task on a backend that cannot be confined to a copy: it is sent the files, and writes whole ones back."""

import asyncio
from collections.abc import Iterator, Sequence

from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.shards import Shard
from gemini_wrapper.errors import InputError
from gemini_wrapper.results import Json, Staged
from gemini_wrapper.tasks.steps.assignment import Assignment, Done
from gemini_wrapper.tasks.steps.authoring import draft
from gemini_wrapper.tasks.steps.briefing import Briefing
from gemini_wrapper.tasks.steps.budgets import UNDERSTANDING_TOKENS
from gemini_wrapper.tasks.steps.editing import Project
from gemini_wrapper.validation.problems import Problem


async def without_tools(assignment: Assignment, project: Project, context: Sequence[Document]) -> Done:
    job, staged = assignment.job, project.carried(assignment.previous.staged)
    current = project.documents | {path: draft(path, file.text or "") for path, file in staged.items()}
    deleted = {path for path, file in staged.items() if file.text is None}
    wanted = {each.path: each for each in context} | {path: current[path] for path in current if path not in deleted}
    briefing = await assignment.brief(list(wanted.values()), UNDERSTANDING_TOKENS)
    if assignment.variables["access"] == "read":
        return await assignment.answer(briefing)

    def check(answer: Json) -> Iterator[Problem]:
        for index, edit in enumerate(answer["edits"]):
            try:
                project.target(edit["path"])
            except InputError as refusal:
                yield Problem("scope", str(refusal), ("edits", index), repairable=False)

    variables = assignment.variables | {"notes": briefing.notes}
    edits = (await job.ask("edits", variables, answer="edits", shard=briefing.shard, check=check))["edits"]

    async def edit_one(edit: Json) -> tuple[str, Staged]:
        target = await asyncio.to_thread(project.target, edit["path"])
        if edit["action"] == "delete":
            return target.path, target.staged(None)
        named = [wanted[path] for path in dict.fromkeys([*edit.get("must_see", ()), target.path]) if path in wanted]
        more = {"edits": edits, "instructions": edit["instructions"]}
        return target.path, await project.author.write("edit", target, variables | more, Shard.of(named))

    staged |= dict(filter(None, await job.each(edits, edit_one)))
    staged = {path: file for path, file in staged.items() if file.change != "unchanged"}
    diffs = "".join(file.diff(path) for path, file in staged.items())
    done = await assignment.answer(Briefing(Shard(())), edits=diffs or "None.")
    return done.model_copy(update={"staged": staged})
