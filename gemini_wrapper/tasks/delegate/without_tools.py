"""Doing a task on a backend that cannot be confined to a copy: it is sent the files, and writes whole ones back."""

from collections.abc import Iterator, Sequence

from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.authoring.author import draft
from gemini_wrapper.domain.answers import EditsAnswer, EditsEdit
from gemini_wrapper.domain.staged import Staged
from gemini_wrapper.errors import InputError
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.reading.briefing import Briefing
from gemini_wrapper.reading.budgets import UNDERSTANDING_TOKENS
from gemini_wrapper.tasks.delegate.assignment import Assignment, Done
from gemini_wrapper.tasks.delegate.project import Project
from gemini_wrapper.validation.problems import Problem


async def without_tools(assignment: Assignment, project: Project, context: Sequence[Document]) -> Outcome[Done | None]:
    tally, job = Tally(), assignment.job
    staged = tally.add(project.carried(assignment.previous.staged))
    current = project.documents | {path: draft(path, file.text or "") for path, file in staged.items()}
    deleted = {path for path, file in staged.items() if file.text is None}
    wanted = {each.path: each for each in context} | {path: current[path] for path in current if path not in deleted}
    briefing = tally.add(await assignment.brief(list(wanted.values()), UNDERSTANDING_TOKENS))
    if assignment.access == "read":
        return tally.outcome(tally.add(await assignment.answer(briefing)))

    def check(answer: EditsAnswer) -> Iterator[Problem]:
        for index, edit in enumerate(answer.edits):
            try:
                project.target(edit.path)
            except InputError as refusal:
                yield Problem("scope", str(refusal), ("edits", index), repairable=False)

    variables = {**assignment.variables, **briefing.variables}
    plan = tally.add(await job.ask("edits", variables, EditsAnswer, shard=briefing.shard, check=check))
    if plan is None or tally.stop:
        return tally.outcome(None)

    async def edit_one(edit: EditsEdit) -> Outcome[tuple[str, Staged] | None]:
        target = await job.compute(project.target, edit.path)
        if edit.action == "delete":
            return Tally().outcome((target.path, project.author.staged(target, None)))
        shard = Shard.of([wanted[path] for path in dict.fromkeys([*edit.must_see, target.path]) if path in wanted])
        more = {"edits": plan.edits, "instructions": edit.instructions}
        written = await project.author.write("edit", target, variables | more, shard, earlier=staged.get(target.path))
        return written.then(lambda file: (target.path, file))

    edited = staged | dict(filter(None, tally.add(await job.each(plan.edits, edit_one))))
    changed = {path: file for path, file in edited.items() if file.change != "unchanged"}
    diffs = "".join(file.diff(path) for path, file in changed.items())
    done = None if tally.stop else tally.add(await assignment.answer(Briefing(Shard(())), edits=diffs or "None."))
    return tally.outcome(done and done.model_copy(update={"staged": changed}))
