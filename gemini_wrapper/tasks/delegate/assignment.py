"""A free-form task, and asking for its answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gemini_wrapper.asking.answering import Answer
from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.prompts import NO_TOOLS, Tools
from gemini_wrapper.asking.text_answer import Text
from gemini_wrapper.domain.base import Access, Record
from gemini_wrapper.domain.results import DelegateResult, Turn
from gemini_wrapper.domain.staged import Staged
from gemini_wrapper.formatting import Json
from gemini_wrapper.project.documents import Document
from gemini_wrapper.reading.briefing import Briefing, brief
from gemini_wrapper.validation.callers_schema import callers_schema
from gemini_wrapper.validation.problems import Problem


class Done(Record):
    answer: Any = None
    session_id: str | None = None
    workspace: str | None = None
    staged: dict[str, Staged] = {}
    is_answered: bool = False
    transcript: str = ""
    """For an agent, in which it declares what it has deleted and removed."""

    @property
    def problems(self) -> list[str]:
        return [problem for file in self.staged.values() for problem in file.problems]


@dataclass(frozen=True)
class Assignment:
    job: Job
    task: str
    conversation: Sequence[Turn]
    criteria: Sequence[str]
    access: Access
    context: str | None
    schema: Json | None
    previous: DelegateResult

    @property
    def variables(self) -> Json:
        names = ("task", "conversation", "criteria", "access", "context")
        return {name: getattr(self, name) for name in names} | {"is_agent": False}

    async def brief(self, documents: Sequence[Document], tokens: int) -> Outcome[Briefing]:
        tally = Tally()
        return tally.outcome(tally.add(await brief(self.job, documents, [self.task], tokens=tokens))[0])

    async def answer(self, briefing: Briefing, tools: Tools = NO_TOOLS, **more: Any) -> Outcome[Done | None]:
        variables = self.variables | {**briefing.variables, "problems": (), "edits": None} | more
        schema = None if self.schema is None else callers_schema(self.schema, with_receipts=bool(briefing.shard.pieces))
        # Where files are written, those are the answer.
        check = None if schema or self.access == "write" else _says_something

        def done(said: Answer) -> Done:
            answer = schema.data(said.value) if schema else said.value.body.strip("\n")
            return Done(answer=answer, session_id=said.session_id, is_answered=True, transcript=said.transcript)

        asked = await self.job.converse(
            "delegate", variables, schema=schema, shard=briefing.shard, check=check, tools=tools
        )
        return Outcome(None, asked.tally, asked.error) if asked.error else asked.then(done)


def _says_something(text: Text) -> Iterator[Problem]:
    if not text.body.strip():
        yield Problem("completeness", "The answer is empty.")
