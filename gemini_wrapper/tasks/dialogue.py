"""Think a design through: an answer to each question, from a given perspective."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.domain.answers import DialogueAnswer
from gemini_wrapper.domain.base import Tier
from gemini_wrapper.domain.results import DialogueResult, Turn
from gemini_wrapper.reading.briefing import brief, context_documents
from gemini_wrapper.reading.budgets import UNDERSTANDING_TOKENS
from gemini_wrapper.reading.exploring import Explorer
from gemini_wrapper.tasks.task import ContextFiles, JobArguments, Task, Text, Texts
from gemini_wrapper.validation.citations import Locator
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


async def run(args: Args, job: Job) -> Outcome[DialogueResult | None]:
    return await _converse(args, args.questions, [], job)


async def follow_up(args: Args, previous: DialogueResult, message: str, job: Job) -> Outcome[DialogueResult | None]:
    return await _converse(args, [message], previous.conversation + previous.responses, job)


async def _converse(
    args: Args, questions: Sequence[str], earlier: list[Turn], job: Job
) -> Outcome[DialogueResult | None]:
    def check(answer: DialogueAnswer, _: Locator) -> Iterator[Problem]:
        return numbering_problems([each.question for each in answer.responses], "responses", "question", len(questions))

    tally = Tally()
    context = tally.add(await context_documents(job, args.context_files))
    (briefing,) = tally.add(
        await brief(job, context, ["\n".join([args.topic, *questions])], tokens=UNDERSTANDING_TOKENS)
    )
    variables = {**args.model_dump(), "questions": questions, "conversation": earlier, **briefing.variables}
    explorer = Explorer(job, briefing.index)
    explored = tally.add(await explorer.ask("dialogue", variables, DialogueAnswer, briefing.shard, check))
    if explored is None:
        return tally.outcome(None)
    answer = explored.answer
    by_number = {each.question: dict(each) for each in answer.responses}
    result = DialogueResult(
        synthesis=answer.synthesis,
        open_questions=answer.open_questions,
        responses=[
            Turn.model_validate(by_number[number] | {"question": text}) for number, text in enumerate(questions, 1)
        ],
        conversation=earlier,
    )
    return tally.outcome(result, "scope", "completeness")


TASK = Task(
    name="gemini_dialogue",
    command="dialogue",
    gist="Talk a design through.",
    description="Get a second mind on a design: each question is answered with a confidence and alternatives. "
    "gemini_continue with message carries the conversation on.",
    returns="`responses[question, response, confidence, alternatives]`, `synthesis` and `open_questions`. These are "
    "opinions: code checks only that every question has an answer.",
    arguments=Args,
    result=DialogueResult,
    positional="topic",
    run=run,
    follow_up=follow_up,
    amend=lambda args, message: args.model_copy(update={"questions": (*args.questions, message)}),
)
