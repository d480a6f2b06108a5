"""Having a model explain failed tests and rank coverage gaps. The facts about both come from the runner."""

from collections import defaultdict
from collections.abc import Iterator

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.domain.answers import DiagnosisAnswer
from gemini_wrapper.domain.results import FailedTest, Gap
from gemini_wrapper.formatting import clip
from gemini_wrapper.index.updating import index_files
from gemini_wrapper.project.documents import outlined
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.project.tree import Tree
from gemini_wrapper.reading.exploring import Explorer
from gemini_wrapper.tasks.test.involved import involved
from gemini_wrapper.test_runners.suite import SuiteRun
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem, numbering_problems

EXPLAINED_FAILURES = 20
RANKED_GAPS = 40
FILES_TOKENS = 60_000
RISKS = ("high", "medium", "low", None)


def find_gaps(ran: SuiteRun, tree: Tree) -> list[Gap]:
    """The lines that no test reached, by the definition around them, the largest first."""
    gaps = []
    files = {path: file for path, file in (ran.files or {}).items() if file.missed}
    for document in outlined(tree.documents(files)):
        path, file = document.path, files[document.path]
        owners = {
            n: each.name for each in document.outline.definitions for n in range(each.first_line, each.last_line + 1)
        }
        missed = defaultdict(list)
        for line in sorted(file.missed):
            missed[owners.get(line)].append(line)
        lines = document.text.split("\n")
        for symbol, own in missed.items():
            quote = "\n".join(clip(lines[line - 1].strip(), 160) for line in own[:4] if line <= len(lines))
            gaps.append(Gap(path=path, line=own[0], symbol=symbol, missed_lines=len(own), quote=quote))
    return sorted(gaps, key=lambda gap: (-gap.missed_lines, gap.path, gap.line))


async def diagnose(job: Job, tree: Tree, ran: SuiteRun, gaps: list[Gap]) -> Outcome[tuple[list[FailedTest], list[Gap]]]:
    """Every failure and gap, with the model's view of the first ones if it could be had."""
    tally, failures = Tally(), [FailedTest(test=case.name, message=case.message) for case in ran.failures]
    if not (failures or gaps):
        return tally.outcome(([], []))
    explained = ran.failures[:EXPLAINED_FAILURES]
    index = await job.compute(index_files, tree.candidates, tree.reader)
    shard = await job.compute(involved, tree, index, explained, gaps[:RANKED_GAPS], job.room(FILES_TOKENS))
    ranked = [gap for gap in gaps[:RANKED_GAPS] if gap.path in shard.documents]

    def check(answer: DiagnosisAnswer, locator: Locator) -> Iterator[Problem]:
        yield from locator.problems("failures", (each.locations for each in answer.failures))
        numbers = [each.failure for each in answer.failures]
        yield from numbering_problems(numbers, "failures", "failure", len(explained), complete=False)
        yield from numbering_problems([each.gap for each in answer.gaps], "gaps", "gap", len(ranked), complete=False)

    has_diff = any(each.document.language == "diff" for each in shard.pieces)
    variables = {"failures": explained, "gaps": ranked, "has_diff": has_diff}
    explorer = Explorer(job, index if failures else None, _without_diffs)
    explored = tally.add(await explorer.ask("diagnosis", variables, DiagnosisAnswer, shard, check))
    if explored is None:
        return tally.outcome((failures, gaps))
    for item in explored.answer.failures:
        view = {"cause": item.cause, "fix": item.fix, **dict(explored.locator.cite(item.locations))}
        failures[item.failure - 1] = failures[item.failure - 1].model_copy(update=view)
    risks = {ranked[each.gap - 1]: {"risk": each.risk, "why": each.why} for each in explored.answer.gaps}
    judged = (gap.model_copy(update=risks.get(gap)) for gap in gaps)
    return tally.outcome((failures, sorted(judged, key=lambda gap: RISKS.index(gap.risk))))


def _without_diffs(shard: Shard) -> Locator:
    return Locator(Shard(tuple(each for each in shard.pieces if each.document.language != "diff")))
