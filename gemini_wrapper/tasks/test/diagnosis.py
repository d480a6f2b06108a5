"""Having a model explain failed tests and rank coverage gaps. The facts about both come from the runner."""

import re
from collections import defaultdict
from collections.abc import Iterator

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.domain.answers import DiagnosisAnswer
from gemini_wrapper.domain.results import FailedTest, Gap
from gemini_wrapper.formatting import clip
from gemini_wrapper.project.documents import Document, outlined
from gemini_wrapper.project.shards import Shard, fitting
from gemini_wrapper.project.tree import Tree
from gemini_wrapper.test_runners.suite import SuiteRun
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem, numbering_problems

EXPLAINED_FAILURES = 20
RANKED_GAPS = 40
FILES_TOKENS = 150_000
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
    documents = await job.compute(_involved, tree, " ".join(f"{each.name} {each.trace}" for each in explained), gaps)
    shard = await job.compute(fitting, Shard.of(documents), job.room(FILES_TOKENS))
    ranked, locator = [gap for gap in gaps if gap.path in shard.documents][:RANKED_GAPS], Locator(shard)

    def check(answer: DiagnosisAnswer) -> Iterator[Problem]:
        yield from locator.problems("failures", (each.locations for each in answer.failures))
        numbers = [each.failure for each in answer.failures]
        yield from numbering_problems(numbers, "failures", "failure", len(explained), complete=False)
        yield from numbering_problems([each.gap for each in answer.gaps], "gaps", "gap", len(ranked), complete=False)

    variables = {"failures": explained, "gaps": ranked}
    answer = tally.add(await job.ask("diagnosis", variables, DiagnosisAnswer, shard=shard, check=check))
    for item in answer.failures if answer else ():
        view = {"cause": item.cause, "fix": item.fix, **dict(locator.cite(item.locations))}
        failures[item.failure - 1] = failures[item.failure - 1].model_copy(update=view)
    risks = {ranked[each.gap - 1]: {"risk": each.risk, "why": each.why} for each in (answer.gaps if answer else ())}
    judged = (gap.model_copy(update=risks.get(gap)) for gap in gaps)
    return tally.outcome((failures, sorted(judged, key=lambda gap: RISKS.index(gap.risk))))


def _involved(tree: Tree, traces: str, gaps: list[Gap]) -> list[Document]:
    """The files that the traces name, those that these import, and those with gaps."""
    words = dict.fromkeys(word.lstrip("./") for word in re.findall(r"[\w./@-]+\.\w+", traces))
    paths = [path for word in words for path in ([word] if word in tree.sendable else _ending_in(word, tree))]
    paths += [path for each in tree.documents(paths) for path in tree.modules.imported_by(each)]
    return tree.documents(dict.fromkeys([*paths, *(gap.path for gap in gaps)]))


def _ending_in(word: str, tree: Tree) -> list[str]:
    """A runner that starts in a subfolder gives paths from there."""
    return [path for path in tree.sendable if path.endswith(f"/{word}")][:1] if "/" in word else []
