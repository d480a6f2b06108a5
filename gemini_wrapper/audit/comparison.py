"""Comparing an audit with an earlier one. That a model does not repeat a finding never shows that it is fixed."""

import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.findings import merge, same_claim
from gemini_wrapper.audit.scope import Scope
from gemini_wrapper.domain.answers import RecheckAnswer
from gemini_wrapper.domain.findings import Finding, Fixed
from gemini_wrapper.domain.results import AnalyzeResult
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.errors import InputError
from gemini_wrapper.formatting import without_empty
from gemini_wrapper.index.corpus import IndexedCorpus
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.shards import Shard, fitting
from gemini_wrapper.reading.budgets import UNDERSTANDING_TOKENS
from gemini_wrapper.syntax.statements import statement_starts
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem, numbering_problems


@dataclass(frozen=True)
class Compared:
    findings: list[Finding]
    fixed: list[Fixed] = field(default_factory=list)
    not_checked: list[Finding] = field(default_factory=list)


def since_counts(result: AnalyzeResult) -> dict[str, int]:
    marks = Counter(each.since for each in result.findings)
    return {
        "fixed": len(result.fixed),
        "still_present": marks["still_present"],
        "new": marks["new"],
        "not_checked": len(result.not_checked),
    }


class Comparison:
    def __init__(self, job: Job, scope: Scope, stored: StoredResult) -> None:
        corpus = scope.corpus
        earlier = AnalyzeResult.from_stored(stored) if "hashes" in stored.memory else None
        if earlier is None or earlier.hashes is None:
            raise InputError("since must be the id of a gemini_analyze session that has a result.")
        if earlier.base != job.roots.label(corpus.base):
            raise InputError(f"That audit's paths start from {earlier.base}. Pass that as cwd.")
        self._job, self._hashes, self._old = job, earlier.hashes, earlier.findings + earlier.not_checked
        moved = corpus.index.files_with if isinstance(corpus, IndexedCorpus) else lambda _: []
        gone = (each.first_quoted_line for each in self._old if not os.path.lexists(corpus.base / each.path))
        paths = [
            *(path for each in self._old for path in each.paths),
            *(p for line in gone if line for p in moved(line)),
        ]
        self._corpus = scope.with_files(paths)
        self._documents = {document.path: document for document in self._corpus.documents}

    async def compare(self, found: Sequence[Finding]) -> Outcome[Compared]:
        tally, current = Tally(), {finding.id for finding in found}
        reports_secrets = any(each.source for each in found)
        present, doubtful, fixed, not_checked = [], [], [], []
        for finding in (each for each in self._old if each.id not in current):
            document = self._documents.get(finding.path)
            if all(
                path in self._documents and self._documents[path].content_hash == self._hashes.get(path)
                for path in finding.paths
            ):
                present.append(finding)
            elif self._is_out_of_scope(finding.path) or (
                finding.source and document and document.secrets and not reports_secrets
            ):
                not_checked.append(finding)
            elif finding.source or not self._files_of(finding):
                fixed.append(_fixed(finding, "Its code is gone."))
            else:
                doubtful.append(finding)
        groups = [list(own) for _, own in itertools.groupby(sorted(doubtful, key=lambda f: f.paths), lambda f: f.paths)]
        for group, verdicts in zip(groups, tally.add(await self._job.each(groups, self._recheck)), strict=True):
            not_checked += [] if verdicts else group
            fixed += [each for each in verdicts or () if isinstance(each, Fixed)]
            present += [each for each in verdicts or () if isinstance(each, Finding)]
        others = await self._job.compute(self._without_repeats, found, present)
        return tally.outcome(Compared(self.marked(merge(present + others)), fixed, not_checked))

    def marked(self, found: Sequence[Finding]) -> list[Finding]:
        old = {finding.id for finding in self._old}
        return [each.model_copy(update={"since": "still_present" if each.id in old else "new"}) for each in found]

    def _without_repeats(self, found: Sequence[Finding], present: Sequence[Finding]) -> list[Finding]:
        """A model may reword a finding and quote another line of its statement. Each earlier one absorbs one."""
        old = {finding.id for finding in self._old}
        repeats: set[str] = set()
        by_file: dict[tuple[str, int], list[Finding]] = defaultdict(list)
        for each in (each for each in found if each.id not in old and not each.source):
            by_file[each.place[:2]].append(each)
        for place, group in itertools.groupby(sorted(present, key=lambda f: f.place), lambda f: f.place[:2]):
            earlier, rivals = list(group), by_file[place]
            statements = self._statements(earlier + rivals) if rivals else {}
            for finding in earlier:
                near = [
                    each for each in rivals if each.id not in repeats and statements[each.id] & statements[finding.id]
                ]
                alike = [each for each in near if same_claim(each, finding)]
                repeats.update(each.id for each in (alike or [f for f in near if f.category == finding.category])[:1])
        return [each for each in found if each.id not in repeats]

    def _statements(self, findings: Sequence[Finding]) -> dict[str, set[int]]:
        """By id, the first lines of the statements that each quotes. All are of one file."""
        lines = {f.id: range(f.line or 0, (f.line or 0) + f.quote.count("\n") + 1) for f in findings}
        document = self._documents.get(findings[0].path)
        text, language = (document.text, document.language) if document and not document.sections else ("", None)
        starts = statement_starts(text, language, itertools.chain(*lines.values()))
        return {name: {starts[line] for line in own} for name, own in lines.items()}

    async def _recheck(self, group: list[Finding]) -> Outcome[list[Finding | Fixed] | None]:
        documents = list(dict.fromkeys(each for finding in group for each in self._files_of(finding)))
        shard = await self._job.compute(fitting, Shard.of(documents), self._job.room(UNDERSTANDING_TOKENS))
        locator = Locator(shard)

        def check(answer: RecheckAnswer) -> Iterator[Problem]:
            yield from locator.problems("verdicts", (each.locations for each in answer.verdicts))
            yield from numbering_problems([each.finding for each in answer.verdicts], "verdicts", "finding", len(group))

        def judged(answer: RecheckAnswer) -> list[Finding | Fixed]:
            verdicts = {each.finding: each for each in answer.verdicts}
            afresh = {"needs": (), "status": None, "second_opinion": None, "unverified": None, "unlocated": False}
            return [
                _fixed(finding, verdict.reason)
                if verdict.fixed
                else finding.model_copy(update=afresh | dict(locator.cite(verdict.locations)))
                for number, finding in enumerate(group, 1)
                if (verdict := verdicts[number])
            ]

        claims = [
            without_empty({name: getattr(f, name) for name in ("title", "description", "path", "quote")}) for f in group
        ]
        return (await self._job.ask("recheck", {"findings": claims}, RecheckAnswer, shard=shard, check=check)).then(
            judged
        )

    def _is_out_of_scope(self, path: str) -> bool:
        return path not in self._documents and os.path.lexists(self._corpus.base / path)

    def _files_of(self, finding: Finding) -> list[Document]:
        """If its file is gone, those that its code may have moved to."""
        if finding.path in self._documents:
            return [self._documents[path] for path in finding.paths if path in self._documents]
        line = finding.first_quoted_line
        return [each for each in self._corpus.documents if line and line in each.text][:3]


def _fixed(finding: Finding, reason: str) -> Fixed:
    return Fixed(
        id=finding.id, severity=finding.severity, title=finding.title, path=finding.path, reason=reason or "Fixed."
    )
