"""Hand over a free-form task, with only what the caller passed."""

import asyncio
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from gemini_wrapper.context.documents import Document
from gemini_wrapper.engine.job import Job
from gemini_wrapper.results import Access, Json, Listing, Result
from gemini_wrapper.tasks.steps.as_agent import as_agent
from gemini_wrapper.tasks.steps.assignment import Assignment, Done
from gemini_wrapper.tasks.steps.authoring import fail_for_invalid, files_listing
from gemini_wrapper.tasks.steps.briefing import context_documents
from gemini_wrapper.tasks.steps.budgets import UNDERSTANDING_TOKENS
from gemini_wrapper.tasks.steps.editing import Project
from gemini_wrapper.tasks.steps.without_tools import without_tools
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


async def run(args: Args, job: Job) -> Result:
    return await _turn(args, Result(), args.task, job)


async def follow_up(args: Args, previous: Result, message: str, job: Job) -> Result:
    """If the task itself had no answer, the message corrects it."""
    return await _turn(args, previous, message if previous.head else f"{args.task}\n\n{message}", job)


async def _turn(args: Args, previous: Result, message: str, job: Job) -> Result:
    conversation = previous.items("conversation")
    if previous.head:
        answer = previous.head.get("response") or previous.head.get("data")
        conversation = [*conversation, {"question": previous.memory["message"], "answer": answer}]
    if args.output_schema is not None:
        await asyncio.to_thread(callers_schema, args.output_schema, with_receipts=False)  # Refuses a wrong one early.
    context, documents = args.context, list(await context_documents(job, args.context_files))
    if context and len(context) > INLINE_CONTEXT_CHARACTERS:
        documents.insert(0, Document("(context)", context))
        context = None
    variables = {
        "task": message,
        "conversation": conversation,
        "criteria": args.acceptance_criteria,
        "access": args.access,
        "context": context,
        "is_agent": False,
    }
    assignment = Assignment(job, variables, args.output_schema, previous)
    if args.access == "none":
        done = await assignment.answer(await assignment.brief(documents, UNDERSTANDING_TOKENS))
    else:
        way = as_agent if job.offers(args.access) else without_tools
        done = await way(assignment, await Project.read(job), documents)
    fail_for_invalid(job, done.staged)
    has_data = args.output_schema is not None and (done.is_answered or done.answer is not None)
    return Result(
        head={
            "data" if has_data else "response": done.answer,
            "backend_session_id": done.session_id,
        },
        lists={
            "criteria": Listing(items=await _claims(job, variables, done), brief=("criterion", "claimed")),
            "files": await asyncio.to_thread(files_listing, done.staged),
            "conversation": Listing(items=conversation, shown=0),
        },
        staged=done.staged,
        checked=("completeness", *(("scope",) if done.staged else ())),
        memory={"message": message, "workspace": done.workspace},
    )


async def _claims(job: Job, variables: Json, done: Done) -> list[Json]:
    criteria = variables["criteria"]

    def check(answer: Json) -> Iterator[Problem]:
        return numbering_problems(answer, "criteria", "criterion", len(criteria))

    if not criteria or job.ledger.stop:
        return []
    answer = await job.attempt(job.ask("criteria", variables | {"done": done}, answer="criteria", check=check))
    claims = {each["criterion"]: each for each in (answer or {}).get("criteria", ())}
    return [
        {"criterion": text, "claimed": claims[number]["met"], "delegate_says": claims[number]["reason"]}
        for number, text in enumerate(criteria, 1)
        if number in claims
    ]


TASK = Task(
    name="gemini_delegate",
    command="delegate",
    gist="Give any task to a model or CLI.",
    description="Give any task to another model or CLI (backend: gemini, codex, claude). With access read or write it "
    "works in a private copy of the project and runs no commands. gemini_continue with message is the next turn.",
    returns="`response`, or `data` under a schema; `criteria[criterion, claimed, delegate_says]`; `files`; "
    "`backend_session_id`. See [Delegating](delegating.md).",
    arguments=Args,
    positional="task",
    run=run,
    follow_up=follow_up,
)
