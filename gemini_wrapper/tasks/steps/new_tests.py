"""Having a model write tests for coverage gaps, and keeping only those that pass and reach new lines."""

import asyncio
import itertools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from os.path import commonprefix

from gemini_wrapper.context.layout import is_test
from gemini_wrapper.context.shards import Shard
from gemini_wrapper.context.tree import Target
from gemini_wrapper.errors import RunnerError
from gemini_wrapper.results import Json, Staged
from gemini_wrapper.runners.choosing import holds_tests
from gemini_wrapper.runners.reports import Case
from gemini_wrapper.runners.suite import Outcome, Suite
from gemini_wrapper.tasks.steps.authoring import Author, draft
from gemini_wrapper.validation.problems import Problem

MOST_FILES = 8
# What each run's failures go back with, in turn.
CHANGES = ("repair", "repair", "remove")
_DID_NOT_RUN = "The whole run"
_NAMES = {".py": "test_{}.py", ".go": "{}_test.go", ".rb": "{}_spec.rb", ".rs": "{}_test.rs"}


@dataclass
class NewTests:
    staged: dict[str, Staged] = field(default_factory=dict)
    possible_bugs: list[Json] = field(default_factory=list)
    coverage: float | None = None


@dataclass
class TestWriter:
    author: Author
    suite: Suite
    before: Outcome
    state: str
    """Of the project's files, so that a run is repeated when they have changed."""
    _new: NewTests = field(default_factory=NewTests)
    # Tests may share a database or a port.
    _running: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def write(self, gaps: list[Json]) -> NewTests:
        sources = list(dict.fromkeys(gap["path"] for gap in gaps))[:MOST_FILES]
        paths: list[str] = []
        for source in sources:
            paths.append(self._path_for(source, taken=paths))
        work = list(zip(sources, await self.author.targets(paths), strict=True))
        await self.author.job.each(work, lambda each: self._write_one(*each, [g for g in gaps if g["path"] == each[0]]))
        new = self._new
        new.staged = dict(sorted(new.staged.items()))
        if new.staged:
            tests = [*self.suite.tests, *new.staged] if self.suite.tests else []
            after = await self._run({path: file.text or "" for path, file in new.staged.items()}, tests)
            if broken := {each.name for each in after.failures} - {each.name for each in self.before.failures}:
                self.author.job.ledger.warn(
                    f"No test was staged, as with the whole suite these fail: {', '.join(sorted(broken))}"
                )
                new.staged = {}
            else:
                new.coverage = after.coverage
        return new

    async def _write_one(self, source: str, target: Target, gaps: list[Json]) -> bool:
        tree, ledger = self.author.tree, self.author.job.ledger
        fixtures = [
            p for p in tree.sendable if p.endswith("conftest.py") and target.path.startswith(posixpath.dirname(p))
        ]
        shown = [*await self.author.models(target), *tree.documents([*fixtures, source])]
        documents = list({document.path: document for document in shown}.values())
        variables = {"source": source, "gaps": gaps, "runner": self.suite.runner.name}
        file = await self.author.write("tests", target, variables | {"change": None}, Shard.of(documents), _asserts)
        for change in (*CHANGES, None):
            if file.problems or not file.text:
                break
            outcome = await self._run({target.path: file.text}, [target.path])
            failures = [
                each for each in outcome.failures if each.name not in {old.name for old in self.before.failures}
            ]
            if not failures:
                reached = (outcome.files or {}).get(source)
                if reached and reached.covered & (self.before.files or {})[source].missed:
                    self._new.staged[target.path] = file
                    return True
                break
            if change == "remove" and failures[0].name == _DID_NOT_RUN:
                ledger.warn(failures[0].message)
            elif change == "remove":
                self._new.possible_bugs += [
                    {"test": each.name, "message": each.message, "path": source} for each in failures
                ]
            if change is None or (change == "remove" and not outcome.passed):
                break
            shard = Shard.of([*documents, draft(target.path, file.text)])
            file = await self.author.write(
                "tests", target, variables | {"change": change, "failures": failures}, shard, _asserts
            )
        ledger.warn(f"The tests written for {source} were not staged: they did not both pass and raise its coverage.")
        return False

    async def _run(self, added: dict[str, str], tests: list[str]) -> Outcome:
        async def run() -> Outcome:
            try:
                async with self._running:
                    return await self.suite.run_with(added, tests)
            except RunnerError as error:
                return Outcome(
                    failures=[Case(name=_DID_NOT_RUN, outcome="failed", message=str(error), trace=str(error))]
                )

        return await self.author.job.step([self.state, *itertools.chain(*added.items()), *tests], run, shape=Outcome)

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
