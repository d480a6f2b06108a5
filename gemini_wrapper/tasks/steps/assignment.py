"""A free-form task, and asking for its answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gemini_wrapper.context.documents import Document
from gemini_wrapper.engine.job import Job
from gemini_wrapper.engine.prompts import NO_TOOLS, Tools
from gemini_wrapper.results import Json, Model, Result, Staged
from gemini_wrapper.tasks.steps.briefing import Briefing, brief
from gemini_wrapper.validation.callers_schema import callers_schema
from gemini_wrapper.validation.problems import Problem


class Done(Model):
    answer: Any = None
    session_id: str | None = None
    workspace: str | None = None
    staged: dict[str, Staged] = {}
    is_answered: bool = False

    @property
    def problems(self) -> list[str]:
        return [problem for file in self.staged.values() for problem in file.problems]


@dataclass(frozen=True)
class Assignment:
    job: Job
    variables: Json
    schema: Json | None
    previous: Result

    async def brief(self, documents: Sequence[Document], tokens: int) -> Briefing:
        return (await brief(self.job, documents, [self.variables["task"]], tokens=tokens))[0]

    async def answer(self, briefing: Briefing, tools: Tools = NO_TOOLS, **more: Any) -> Done:
        variables = self.variables | {"notes": briefing.notes, "problems": (), "edits": None} | more
        schema = None if self.schema is None else callers_schema(self.schema, with_receipts=bool(briefing.shard.pieces))
        # Where files are written, those are the answer.
        check = None if schema or variables["access"] == "write" else _says_something
        said = await self.job.converse(
            "delegate", variables, schema=schema, shard=briefing.shard, check=check, tools=tools
        )
        answer = schema.data(said["value"]) if schema else said["value"].strip("\n")
        return Done(answer=answer, session_id=said["session_id"], is_answered=True)


def _says_something(text: str) -> Iterator[Problem]:
    if not text.strip():
        yield Problem("completeness", "The answer is empty.")
