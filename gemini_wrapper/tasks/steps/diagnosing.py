"""Having a model explain failed tests and rank coverage gaps. The facts about both come from the runner."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterator

from gemini_wrapper.context.documents import Document, outlined
from gemini_wrapper.context.shards import Shard, fitting
from gemini_wrapper.context.tree import Tree
from gemini_wrapper.engine.job import Job
from gemini_wrapper.results import Json, clip, without_empty
from gemini_wrapper.runners.suite import Outcome
from gemini_wrapper.tasks.steps.findings import Citing
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem, numbering_problems

EXPLAINED_FAILURES = 20
RANKED_GAPS = 40
FILES_TOKENS = 150_000
RISKS = ("high", "medium", "low", None)


def find_gaps(outcome: Outcome, tree: Tree) -> list[Json]:
    """The lines that no test reached, by the definition around them, the largest first."""
    gaps = []
    files = {path: file for path, file in (outcome.files or {}).items() if file.missed}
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
            gaps.append(
                without_empty(
                    {"path": path, "line": own[0], "symbol": symbol, "missed_lines": len(own), "quote": quote}
                )
            )
    return sorted(gaps, key=lambda gap: (-gap["missed_lines"], gap["path"], gap["line"]))


async def diagnose(job: Job, tree: Tree, outcome: Outcome, gaps: list[Json]) -> tuple[list[Json], list[Json]]:
    """Every failure and gap, with the model's view of the first ones if it could be had."""
    failures: list[Json] = [{"test": case.name, "message": case.message} for case in outcome.failures]
    if not (failures or gaps):
        return [], []
    explained = outcome.failures[:EXPLAINED_FAILURES]
    documents = await asyncio.to_thread(
        _involved, tree, " ".join(f"{each.name} {each.trace}" for each in explained), gaps
    )
    shard = await asyncio.to_thread(fitting, Shard.of(documents), job.room(FILES_TOKENS))
    ranked = [gap for gap in gaps if gap["path"] in shard.documents][:RANKED_GAPS]
    citing = Citing(Locator(shard))

    def check(answer: Json) -> Iterator[Problem]:
        yield from citing.check(answer)
        yield from numbering_problems(answer, "failures", "failure", len(explained), complete=False)
        yield from numbering_problems(answer, "gaps", "gap", len(ranked), complete=False)

    asking = job.ask("diagnosis", {"failures": explained, "gaps": ranked}, answer="diagnosis", shard=shard, check=check)
    answer = await job.attempt(asking) or {"failures": [], "gaps": []}
    for item in answer["failures"]:
        failures[item["failure"] - 1] |= citing.located(item, "cause", "fix")
    for item in answer["gaps"]:
        ranked[item["gap"] - 1] |= {"risk": item["risk"], "why": item["why"]}
    return failures, sorted(gaps, key=lambda gap: RISKS.index(gap.get("risk")))


def _involved(tree: Tree, traces: str, gaps: list[Json]) -> list[Document]:
    """The files that the traces name, those that these import, and those with gaps."""
    words = dict.fromkeys(word.lstrip("./") for word in re.findall(r"[\w./@-]+\.\w+", traces))
    paths = [path for word in words for path in ([word] if word in tree.sendable else _ending_in(word, tree))]
    paths += [path for each in tree.documents(paths) for path in tree.modules.imported_by(each)]
    return tree.documents(dict.fromkeys([*paths, *(gap["path"] for gap in gaps)]))


def _ending_in(word: str, tree: Tree) -> list[str]:
    """A runner that starts in a subfolder gives paths from there."""
    return [path for path in tree.sendable if path.endswith(f"/{word}")][:1] if "/" in word else []
