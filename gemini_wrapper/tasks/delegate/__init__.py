"""Hand over a free-form task, with only what the caller passed."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.domain.answers import CriteriaAnswer
from gemini_wrapper.domain.base import Access
from gemini_wrapper.domain.results import Criterion, DelegateResult, Turn
from gemini_wrapper.project.documents import Document
from gemini_wrapper.reading.briefing import context_documents
from gemini_wrapper.reading.budgets import UNDERSTANDING_TOKENS
from gemini_wrapper.tasks.delegate.agent import as_agent
from gemini_wrapper.tasks.delegate.assignment import Assignment, Done
from gemini_wrapper.tasks.delegate.project import Project
from gemini_wrapper.tasks.delegate.without_tools import without_tools
from gemini_wrapper.tasks.task import ANY_CASE, ContextFiles, JobArguments, Task, Text, Texts, parse_if_json
from gemini_wrapper.validation.callers_schema import callers_schema
from gemini_wrapper.validation.problems import Problem, numbering_problems

INLINE_CONTEXT_CHARACTERS = 20_000


class Args(JobArguments):
    task: Text = Field(description="Say all that it needs: it sees nothing of your conversation.")
    context: str | None = Field(None, description="Background, of any size.")
    context_files: ContextFiles = ()
    acceptance_criteria: Texts = Field((), description="Each is answered, as the delegate's claim.")
    output_schema: Annotated[dict[str, Any] | None, BeforeValidator(parse_if_json)] = Field(
        None, description="A JSON Schema that the answer must fit."
    )
    access: Annotated[Literal["none", "read", "write"], ANY_CASE] = Field(
        "none", description="To a private, masked copy of the project. Edits are staged for gemini_apply."
    )
    detach: bool = Field(False, description="Run in a process that outlives this client, and reply at once.")

    def title(self) -> str:
        return self.task

    def typed_paths(self) -> tuple[str, ...]:
        return self.context_files

    def tools(self) -> Access:
        return self.access

    def detaches(self) -> bool:
        return self.detach


async def run(args: Args, job: Job) -> Outcome[DelegateResult | None]:
    return await _turn(args, DelegateResult(), args.task, [], job)


async def follow_up(args: Args, previous: DelegateResult, message: str, job: Job) -> Outcome[DelegateResult | None]:
    turn = Turn(question=previous.message, answer=previous.response or previous.data)
    return await _turn(args, previous, message, [*previous.conversation, turn], job)


async def _turn(
    args: Args, previous: DelegateResult, message: str, conversation: list[Turn], job: Job
) -> Outcome[DelegateResult | None]:
    if args.output_schema is not None:
        await job.compute(callers_schema, args.output_schema, with_receipts=False)  # Refuses a wrong one early.
    tally, context = Tally(), args.context
    documents = list(tally.add(await context_documents(job, args.context_files)))
    if context and len(context) > INLINE_CONTEXT_CHARACTERS:
        documents, context = [Document("(context)", context), *documents], None
    assignment = Assignment(
        job, message, conversation, args.acceptance_criteria, args.access, context, args.output_schema, previous
    )
    project = None if args.access == "none" else tally.add(await Project.read(job))
    if project is None:
        briefing = tally.add(await assignment.brief(documents, UNDERSTANDING_TOKENS))
        done = tally.add(await assignment.answer(briefing))
    else:
        done = tally.add(await (as_agent if job.offers(args.access) else without_tools)(assignment, project, documents))
    if done is None:
        return tally.outcome(None)
    result = DelegateResult(
        backend_session_id=done.session_id,
        files=tally.add(await project.author.account_for(done.staged)) if project else [],
        criteria=[] if tally.stop else tally.add(await _claims(assignment, done)),
        conversation=conversation,
        staged=done.staged,
        message=message,
        workspace=done.workspace,
    )
    if args.output_schema is None:
        result.response = done.answer
    elif done.is_answered or done.answer is not None:
        result.data = done.answer
    return tally.outcome(result, "completeness")


async def _claims(assignment: Assignment, done: Done) -> Outcome[list[Criterion]]:
    tally, criteria = Tally(), assignment.criteria

    def check(answer: CriteriaAnswer) -> Iterator[Problem]:
        return numbering_problems([each.criterion for each in answer.criteria], "criteria", "criterion", len(criteria))

    variables = {**assignment.variables, "done": done}
    answer = (
        tally.add(await assignment.job.ask("criteria", variables, CriteriaAnswer, check=check)) if criteria else None
    )
    claims = {each.criterion: each for each in (answer.criteria if answer else ())}
    return tally.outcome(
        [
            Criterion(criterion=text, claimed=claims[number].met, delegate_says=claims[number].reason)
            for number, text in enumerate(criteria, 1)
            if number in claims
        ]
    )


TASK = Task(
    name="gemini_delegate",
    command="delegate",
    gist="Give any task to a model or CLI.",
    description="Give any task to another model or CLI (backend: gemini, codex, claude). With access read or write it "
    "works in a private copy of the project and runs no commands. gemini_continue with message is the next turn.",
    returns="`response`, or `data` under a schema; `criteria[criterion, claimed, delegate_says]`; `files`; "
    "`backend_session_id`. See [Delegating](delegating.md).",
    arguments=Args,
    result=DelegateResult,
    positional="task",
    run=run,
    follow_up=follow_up,
    amend=lambda args, message: args.model_copy(update={"task": f"{args.task}\n\n{message}"}),
)
