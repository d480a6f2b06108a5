"""What the kinds of documentation share: their checks, and staging the file that code makes of the parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.prompts import Variables
from gemini_wrapper.authoring.author import Author
from gemini_wrapper.domain.staged import Staged
from gemini_wrapper.errors import InvalidAnswerError
from gemini_wrapper.project.tree import Target
from gemini_wrapper.reading.descriptions import Subject
from gemini_wrapper.validation.code import placeholder_problems
from gemini_wrapper.validation.examples import example_problems
from gemini_wrapper.validation.imports import ImportChecker
from gemini_wrapper.validation.problems import Problem


@dataclass(frozen=True)
class Written:
    staged: dict[str, Staged]
    sections: dict[str, str] = field(default_factory=dict)
    missed: list[Subject] = field(default_factory=list)


@dataclass(frozen=True)
class Documenter:
    author: Author
    format: str
    examples: bool
    requests: Sequence[str]

    @property
    def variables(self) -> Variables:
        return {"format": self.format, "examples": self.examples, "requests": self.requests}

    def text_problems(self, text: str) -> Iterator[Problem]:
        yield from placeholder_problems(text, "")
        yield from example_problems(text, self._imports, wanted=self.examples)

    async def stage(
        self, target: Target, text: str, missing: Sequence[str] = (), *, style: bool = False
    ) -> Outcome[Staged]:
        """The parts were checked as the model wrote them. This is the check of the whole."""
        tally, author = Tally(), self.author
        problems = await author.job.compute(lambda: list(author.problems(target, text, declared=None, style=style)))
        if problems:
            message = f"{target.path} cannot be applied: {problems[0].message}"
            tally.fail(InvalidAnswerError(message, checks=[each.check for each in problems]))
        return tally.outcome(
            await author.job.compute(author.staged, target, text, [*missing, *(p.message for p in problems)])
        )

    @cached_property
    def _imports(self) -> ImportChecker:
        return ImportChecker(self.author.tree, {})
