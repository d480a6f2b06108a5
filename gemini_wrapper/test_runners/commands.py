"""What every runner offers, and the user's own command.

Nothing in a command line comes from a model, and only paths come from a tool's arguments.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gemini_wrapper.syntax.languages import language_of

Words = list[str]


@dataclass(frozen=True)
class Invocation:
    """Paths are relative to `folder`."""

    folder: Path
    tests: Sequence[str]
    """None named means the whole suite."""
    sources: Sequence[str]
    output: Path
    """An empty folder outside the project."""
    env: Mapping[str, str]
    """What the project's code may see of our environment."""
    narrowing: Sequence[str] = ()
    """pytest's options for leaving tests out."""
    is_copy: bool = False

    @property
    def results(self) -> Path:
        return self.output / "results"

    @property
    def coverage(self) -> Path:
        return self.output / "lcov.info"

    @property
    def test_words(self) -> Words:
        return [f"./{path}" for path in self.tests]


@dataclass(frozen=True)
class Command:
    words: Words
    cwd: Path
    env: Mapping[str, str]
    results: Path | None = None
    """Where it reports on the tests, if it runs any."""
    coverage: Path | None = None
    """Where it reports on coverage, if it measures it."""
    root: Path | None = None
    """What the paths in that report are relative to, if not `cwd`."""


@dataclass(frozen=True)
class Plan:
    commands: Sequence[Command]
    warnings: Sequence[str] = ()
    """Where the run may differ from the project's own command."""


class Runner(ABC):
    name: str
    counts_branches = False
    """Whether its own total includes branches, where the project measures them."""
    for_coverage: str
    """What to do when it cannot measure coverage."""
    languages: tuple[str, ...] = ()
    """None named means any."""

    def handles(self, path: str) -> bool:
        return not self.languages or language_of(path) in self.languages

    @abstractmethod
    async def plan(self, run: Invocation) -> Plan: ...


@dataclass
class Custom(Runner):
    words: Sequence[str]
    name: str = field(init=False)
    for_coverage = "Have the command write LCOV or Cobertura to {coverage}."

    def __post_init__(self) -> None:
        self.name = Path(self.words[0]).name

    async def plan(self, run: Invocation) -> Plan:
        filled = [
            word.replace("{junit}", str(run.results)).replace("{coverage}", str(run.coverage)) for word in self.words
        ]
        words = [each for word in filled for each in (run.test_words if word == "{tests}" else [word])]
        return Plan([Command(words, run.folder, run.env, run.results, run.coverage)])
