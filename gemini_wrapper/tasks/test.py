"""Run the project's tests, have failures explained and gaps ranked, and write the tests that are missing."""

import asyncio
from typing import Annotated, Literal

from pydantic import Field

from gemini_wrapper.context.selecting import Selection
from gemini_wrapper.engine.job import Job
from gemini_wrapper.errors import InputError
from gemini_wrapper.results import Json, Listing, Result, counted
from gemini_wrapper.runners.choosing import choose_suite
from gemini_wrapper.runners.suite import Outcome
from gemini_wrapper.tasks.steps.authoring import Author, files_listing
from gemini_wrapper.tasks.steps.diagnosing import diagnose, find_gaps
from gemini_wrapper.tasks.steps.follow_up import answer_question
from gemini_wrapper.tasks.steps.new_tests import NewTests, TestWriter
from gemini_wrapper.tasks.task import ANY_CASE, JobArguments, Paths, Task


class Args(JobArguments):
    scope: Paths = Field(description="Source to measure, or tests to run.")
    test_type: Annotated[Literal["unit", "integration", "e2e", "all"], ANY_CASE] = Field(
        "all", description="Told apart by folder, file name or pytest marker."
    )
    coverage_threshold: float = Field(80, ge=0, le=100, description="Below this percentage, gaps are ranked.")
    generate_missing: bool = Field(
        False, description="Write tests for the gaps, run them in a copy, stage those that pass."
    )

    def title(self) -> str:
        return ", ".join(self.scope)

    def needs_model(self) -> bool:
        return False  # A green run needs none.

    def typed_paths(self) -> tuple[str, ...]:
        return self.scope


async def run(args: Args, job: Job) -> Result:
    tree = await job.tree()
    suite = await asyncio.to_thread(choose_suite, args.scope, args.test_type, tree, job.settings)
    state = await asyncio.to_thread(tree.fingerprint)
    job.ledger.monitor.activity = "tests"
    outcome = await job.step([state], suite.run, shape=Outcome)
    total = outcome.passed + outcome.skipped + len(outcome.failures)
    if not total and not args.generate_missing:
        raise InputError(f"{suite.runner.name} found no tests to run. generate_missing writes some.")
    if outcome.coverage is None:
        job.ledger.warn(f"Coverage was not measured. {suite.runner.for_coverage}")
    is_low = outcome.coverage is not None and outcome.coverage < args.coverage_threshold
    gaps = await asyncio.to_thread(find_gaps, outcome, tree) if is_low else []
    failures, gaps = await diagnose(job, tree, outcome, gaps)
    new = NewTests()
    if args.generate_missing and gaps:
        new = await TestWriter(Author(job, tree), suite, outcome, state).write(gaps)

    head: Json = {"total": total, "passed": outcome.passed, "failed": len(outcome.failures), "skipped": outcome.skipped}
    summary = f"{suite.runner.name}: {outcome.passed:,} of {counted(total, 'test')} passed."
    if outcome.complaint:
        summary += " But the runner reports an error outside the tests."
        job.ledger.warn(outcome.complaint)
    if outcome.coverage is not None:
        verdict = "below" if is_low else "meeting"
        summary += f" Coverage is {outcome.coverage:g}%, {verdict} the threshold of {args.coverage_threshold:g}%."
    return Result(
        head={"summary": summary, **head, "coverage": outcome.coverage, "coverage_with_new_tests": new.coverage},
        lists={
            "failures": Listing(items=failures, brief=("test", "message")),
            "possible_bugs": Listing(items=new.possible_bugs, brief=("test", "message")),
            "files": files_listing(new.staged),
            "gaps": Listing(items=gaps, brief=("path", "line", "symbol", "missed_lines", "risk")),
        },
        staged=new.staged,
        checked=("scope", "completeness", "citations"),
        memory={"notes": [summary, *(f"{each['test']} failed: {each['message']}" for each in failures[:30])]},
    )


async def follow_up(args: Args, previous: Result, message: str, job: Job) -> Result:
    return await answer_question(job, await job.gather(Selection((".",), from_cwd=True)), previous, message)


TASK = Task(
    name="gemini_test",
    command="test",
    gist="Run the project's tests, and explain or extend them.",
    description="RUNS the project's tests (pytest, vitest, jest, or the user's configured command), and with "
    "generate_missing also model-written ones. Counts and coverage are the runner's; the model explains failures and "
    "ranks gaps.",
    returns="`summary`, `total`, `passed`, `failed`, `skipped`, `coverage`, `failures`, `gaps`, and with "
    "`generate_missing` also `files`, `possible_bugs` and `coverage_with_new_tests`. See [Running tests](testing.md).",
    arguments=Args,
    positional="scope",
    read_only=False,
    destructive=True,
    run=run,
    follow_up=follow_up,
)
