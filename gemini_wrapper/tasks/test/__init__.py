"""Run the project's tests, have failures explained and gaps ranked, and write the tests that are missing."""

from typing import Annotated, Literal

from pydantic import Field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.follow_up import answer_question
from gemini_wrapper.authoring.author import Author
from gemini_wrapper.domain.results import TestResult
from gemini_wrapper.errors import InputError
from gemini_wrapper.formatting import counted
from gemini_wrapper.project.selecting import Selection
from gemini_wrapper.tasks.task import ANY_CASE, JobArguments, Paths, Task
from gemini_wrapper.tasks.test.diagnosis import diagnose, find_gaps
from gemini_wrapper.tasks.test.new_tests import NewTests, TestWriter
from gemini_wrapper.test_runners.choosing import choose_suite
from gemini_wrapper.test_runners.suite import SuiteRun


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


async def run(args: Args, job: Job) -> Outcome[TestResult | None]:
    tally, tree = Tally(), await job.tree()
    suite = await job.compute(choose_suite, args.scope, args.test_type, tree, job.settings)
    state = await job.compute(tree.fingerprint)
    ran = await job.step([state], suite.run, shape=SuiteRun, activity="tests")
    if ran is None:
        return tally.outcome(None)
    total = ran.passed + ran.skipped + len(ran.failures)
    if not total and not args.generate_missing:
        raise InputError(f"{suite.runner.name} found no tests to run. generate_missing writes some.")
    tally.warnings += ran.warnings
    if ran.coverage is None:
        tally.warn(f"Coverage was not measured. {suite.runner.for_coverage}")
    is_low = ran.coverage is not None and ran.coverage < args.coverage_threshold
    failures, gaps = tally.add(
        await diagnose(job, tree, ran, await job.compute(find_gaps, ran, tree) if is_low else [])
    )
    author, new = Author(job, tree), NewTests()
    if args.generate_missing and gaps:
        new = tally.add(await TestWriter(author, suite, ran, state).write(gaps))

    summary = f"{suite.runner.name}: {ran.passed:,} of {counted(total, 'test')} passed."
    if ran.complaint:
        summary += " But the runner reports an error outside the tests."
        tally.warn(ran.complaint)
    if ran.coverage is not None:
        verdict = "below" if is_low else "meeting"
        summary += f" Coverage is {ran.coverage:g}%, {verdict} the threshold of {args.coverage_threshold:g}%."
    result = TestResult(
        summary=summary,
        total=total,
        passed=ran.passed,
        failed=len(ran.failures),
        skipped=ran.skipped,
        coverage=ran.coverage,
        coverage_with_new_tests=new.coverage,
        failures=failures,
        possible_bugs=new.possible_bugs,
        files=tally.add(await author.account_for(new.staged)),
        gaps=gaps,
        staged=new.staged,
        notes=[summary, *(f"{each.test} failed: {each.message}" for each in failures[:30])],
    )
    return tally.outcome(result, "scope", "completeness", "citations")


async def follow_up(args: Args, previous: TestResult, message: str, job: Job) -> Outcome[TestResult]:
    return await answer_question(job, Selection((".",), from_cwd=True), previous, message)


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
    result=TestResult,
    positional="scope",
    read_only=False,
    destructive=True,
    run=run,
    follow_up=follow_up,
)
