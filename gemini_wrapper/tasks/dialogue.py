"""Think a design through: an answer to each question, from a given perspective."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from gemini_wrapper.engine.job import Job
from gemini_wrapper.results import Json, Listing, Result, Tier, without_empty
from gemini_wrapper.tasks.steps.briefing import brief, context_documents
from gemini_wrapper.tasks.steps.budgets import UNDERSTANDING_TOKENS
from gemini_wrapper.tasks.task import ContextFiles, JobArguments, Task, Text, Texts
from gemini_wrapper.validation.problems import Problem, numbering_problems


class Args(JobArguments):
    topic: Text = Field(description="What the conversation is about.")
    questions: Texts = Field(min_length=1, description="Each gets its own answer.")
    context: str | None = Field(None, description="Constraints, and what is already decided.")
    perspective: str | None = Field(None, description='Whose view to take, such as "a security reviewer".')
    context_files: ContextFiles = ()

    def title(self) -> str:
        return self.topic

    def tier(self) -> Tier:
        return "pro"

    def typed_paths(self) -> tuple[str, ...]:
        return self.context_files


async def run(args: Args, job: Job) -> Result:
    return await _converse(args, args.questions, [], job)


async def follow_up(args: Args, previous: Result, message: str, job: Job) -> Result:
    questions = [message] if previous.head else [*args.questions, message]
    return await _converse(args, questions, previous.items("conversation") + previous.items("responses"), job)


async def _converse(args: Args, questions: Sequence[str], earlier: list[Json], job: Job) -> Result:
    def check(answer: Json) -> Iterator[Problem]:
        return numbering_problems(answer, "responses", "question", len(questions))

    purpose = "\n".join([args.topic, *questions])
    (briefing,) = await brief(
        job, await context_documents(job, args.context_files), [purpose], tokens=UNDERSTANDING_TOKENS
    )
    variables = {**args.model_dump(), "questions": questions, "conversation": earlier, "notes": briefing.notes}
    answer = await job.ask("dialogue", variables, answer="dialogue", shard=briefing.shard, check=check)
    by_number = {each["question"]: each for each in answer["responses"]}
    fields = ("response", "confidence", "alternatives")
    responses = [
        without_empty({"question": question, **{name: by_number[number].get(name) for name in fields}})
        for number, question in enumerate(questions, 1)
    ]
    return Result(
        head={"synthesis": answer["synthesis"], "open_questions": answer["open_questions"]},
        lists={
            "responses": Listing(items=responses, brief=("question", "response")),
            "conversation": Listing(items=earlier, shown=0),
        },
        checked=("scope", "completeness"),
    )


TASK = Task(
    name="gemini_dialogue",
    command="dialogue",
    gist="Talk a design through.",
    description="Get a second mind on a design: each question is answered with a confidence and alternatives. "
    "gemini_continue with message carries the conversation on.",
    returns="`responses[question, response, confidence, alternatives]`, `synthesis` and `open_questions`. These are "
    "opinions: code checks only that every question has an answer.",
    arguments=Args,
    positional="topic",
    run=run,
    follow_up=follow_up,
)
