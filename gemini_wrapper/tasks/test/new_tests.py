"""Having a model write tests for coverage gaps, and keeping only those that pass and reach new lines."""

import asyncio
import itertools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from os.path import commonprefix

from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.repair import repaired
from gemini_wrapper.authoring.author import Author, draft
from gemini_wrapper.domain.results import FailedTest, Gap
from gemini_wrapper.domain.staged import Staged
from gemini_wrapper.errors import RunnerError
from gemini_wrapper.project.layout import is_test
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.project.tree import Target
from gemini_wrapper.test_runners.choosing import holds_tests
from gemini_wrapper.test_runners.reports import Case
from gemini_wrapper.test_runners.suite import Suite, SuiteRun
from gemini_wrapper.validation.problems import Problem

MAX_FILES = 8
# What each run's failures go back with, in turn.
CHANGES = ("repair", "repair", "remove")
_DID_NOT_RUN = "The whole run"
_NAMES = {".py": "test_{}.py", ".go": "{}_test.go", ".rb": "{}_spec.rb", ".rs": "{}_test.rs"}


@dataclass(frozen=True)
class NewTests:
    staged: dict[str, Staged] = field(default_factory=dict)
    possible_bugs: list[FailedTest] = field(default_factory=list)
    coverage: float | None = None


@dataclass(frozen=True)
class _Try:
    file: Staged
    ran: SuiteRun | None
    """None if the file is not fit to be run."""
    number: int = 0


@dataclass(frozen=True)
class TestWriter:
    author: Author
    suite: Suite
    before: SuiteRun
    state: str
    """Of the project's files, so that a run is repeated when they have changed."""
    # Tests may share a database or a port.
    _running: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def write(self, gaps: list[Gap]) -> Outcome[NewTests]:
        tally, sources = Tally(), list(dict.fromkeys(gap.path for gap in gaps))[:MAX_FILES]
        paths: list[str] = []
        for source in sources:
            paths.append(self._path_for(source, taken=paths))
        work = list(zip(sources, await self.author.targets(paths), strict=True))
        parts = tally.add(await self.author.job.each(work, lambda each: self._write_one(*each, gaps)))
        staged = dict(sorted(item for part in parts for item in part.staged.items()))
        bugs = [bug for part in parts for bug in part.possible_bugs]
        if not staged:
            return tally.outcome(NewTests({}, bugs))
        tests = [*self.suite.tests, *staged] if self.suite.tests else []
        after = await self._run({path: file.text or "" for path, file in staged.items()}, tests)
        if broken := sorted(each.name for each in self._new_failures(after)):
            tally.warn(f"No test was staged, as with the whole suite these fail: {', '.join(broken)}")
            return tally.outcome(NewTests({}, bugs))
        return tally.outcome(NewTests(staged, bugs, after.coverage))

    async def _write_one(self, source: str, target: Target, gaps: list[Gap]) -> Outcome[NewTests]:
        tally, tree = Tally(), self.author.tree
        bugs: list[FailedTest] = []
        fixtures = [
            p for p in tree.sendable if p.endswith("conftest.py") and target.path.startswith(posixpath.dirname(p))
        ]
        shown = [*await self.author.models(target), *tree.documents([*fixtures, source])]
        documents = list({document.path: document for document in shown}.values())
        variables = {"source": source, "gaps": [g for g in gaps if g.path == source], "runner": self.suite.runner.name}

        async def attempt(shard: Shard, number: int, **more: object) -> _Try | None:
            file = tally.add(await self.author.write("tests", target, variables | more, shard, _asserts))
            if file is None or file.problems or not file.text:
                return _Try(file, None, number) if file else None
            return _Try(file, await self._run({target.path: file.text}, [target.path]), number)

        async def find(last: _Try) -> list[Case]:
            return self._new_failures(last.ran) if last.ran else []

        async def mend(last: _Try, failures: list[Case]) -> _Try | None:
            change = CHANGES[last.number]
            if change == "remove" and failures[0].name == _DID_NOT_RUN:
                tally.warn(failures[0].message)
            elif change == "remove":
                bugs.extend(FailedTest(test=each.name, message=each.message, path=source) for each in failures)
            if change == "remove" and not (last.ran and last.ran.passed):
                return None
            shard = Shard.of([*documents, draft(target.path, last.file.text or "")])
            return await attempt(shard, last.number + 1, change=change, failures=failures)

        if (first := await attempt(Shard.of(documents), 0, change=None)) is None:
            return tally.outcome(NewTests())
        last, failures = await repaired(first, find, mend, rounds=len(CHANGES))
        reached = (last.ran.files or {}).get(source) if last.ran and not failures else None
        if reached and reached.covered & (self.before.files or {})[source].missed:
            return tally.outcome(NewTests({target.path: last.file}, bugs))
        tally.warn(f"The tests written for {source} were not staged: they did not both pass and raise its coverage.")
        return tally.outcome(NewTests({}, bugs))

    def _new_failures(self, ran: SuiteRun) -> list[Case]:
        old = {each.name for each in self.before.failures}
        return [each for each in ran.failures if each.name not in old]

    async def _run(self, added: dict[str, str], tests: list[str]) -> SuiteRun:
        async def run() -> SuiteRun:
            try:
                async with self._running:
                    return await self.suite.run_with(added, tests)
            except RunnerError as error:
                return SuiteRun(
                    failures=[Case(name=_DID_NOT_RUN, outcome="failed", message=str(error), trace=str(error))]
                )

        inputs = [self.state, *itertools.chain(*added.items()), *tests]
        return await self.author.job.step(inputs, run, shape=SuiteRun, activity="tests") or SuiteRun()

    def _path_for(self, source: str, taken: list[str]) -> str:
        """A new file, placed and named like the nearest test that exists."""
        paths = self.author.tree.paths
        stem, suffix = posixpath.splitext(posixpath.basename(source))
        tests = [path for path in paths if holds_tests(path) and self.suite.runner.handles(path)]
        nearest = max(tests, key=lambda p: (len(commonprefix([p, source])), stem in p, -p.count("/")), default="")  # noqa: RUF071
        is_beside_source = not is_test(f"{posixpath.dirname(nearest)}/") and (nearest or suffix != ".py")
        folder = posixpath.dirname(source if is_beside_source or suffix == ".go" else nearest or "tests/")
        affix = re.search(r"([._](?:test|spec)|Tests?)\.\w+$", nearest)
        pattern = f"{{}}{affix[1]}{suffix}" if affix else _NAMES.get(suffix, f"{{}}.test{suffix}")
        stem = posixpath.basename(posixpath.dirname(source)) if stem == "__init__" else stem.strip("_")
        names = (posixpath.join(folder, pattern.format(stem + (f"_{n}" if n > 1 else ""))) for n in itertools.count(1))
        return next(name for name in names if name not in paths and name not in taken)


def _asserts(text: str) -> Iterator[Problem]:
    if not re.search(r"(?i)assert|expect|raises|should|\bt\.(error|fatal)", text):
        yield Problem("completeness", "These tests assert nothing.")
