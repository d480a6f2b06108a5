"""Comparing an audit with an earlier one."""

import asyncio
import itertools
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from gemini_wrapper.context.corpus import Corpus
from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.shards import Shard, fitting
from gemini_wrapper.engine.job import Job
from gemini_wrapper.errors import InputError
from gemini_wrapper.results import Json, Listing, Result, without_empty
from gemini_wrapper.tasks.steps import findings
from gemini_wrapper.tasks.steps.budgets import UNDERSTANDING_TOKENS
from gemini_wrapper.tasks.steps.findings import Citing
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem, numbering_problems

_CLAIM = ("id", "category", "severity", "title", "description", "recommendation")


def file_hashes(corpus: Corpus, found: list[Json]) -> dict[str, str | None]:
    """What a later audit needs to tell whether a finding's code has changed."""
    cited = {path for finding in found for path in _paths(finding)}
    return {document.path: document.content_hash for document in corpus.documents if document.path in cited}


@dataclass
class Comparison:
    job: Job
    corpus: Corpus
    earlier: Result
    fixed: list[Json] = field(default_factory=list)
    not_checked: list[Json] = field(default_factory=list)

    def __post_init__(self) -> None:
        if "hashes" not in self.earlier.memory:
            raise InputError("since must be the id of a gemini_analyze session that has a result.")
        if self.earlier.memory["base"] != self.job.roots.label(self.corpus.base):
            raise InputError(f"That audit's paths start from {self.earlier.memory['base']}. Pass that as cwd.")
        self._documents = {document.path: document for document in self.corpus.documents}
        self._pending = self.earlier.items("findings") + self.earlier.items("not_checked")
        self._old_ids = {finding["id"] for finding in self._pending}

    async def compare(self, found: list[Json]) -> list[Json]:
        """Each finding as new or still present. That a model does not repeat one never shows that it is fixed."""
        old, self._pending = self._pending, []
        current = {finding["id"] for finding in found}
        present, doubtful = [], []
        for finding in old:
            paths, hashes = _paths(finding), self.earlier.memory["hashes"]
            if finding["id"] in current:
                continue
            if all(
                path in self._documents and self._documents[path].content_hash == hashes.get(path) for path in paths
            ):
                present.append(finding)
            elif self._is_out_of_scope(finding["path"]) or self._is_unreported_secret(finding, found):
                self.not_checked.append(finding)
            elif "source" in finding or not self._files_of(finding):
                self.fixed.append(_brief(finding, "Its code is gone."))
            else:
                doubtful.append(finding)
        groups = [list(own) for _, own in itertools.groupby(sorted(doubtful, key=_paths), key=_paths)]
        for group, verdicts in zip(groups, await self.job.each(groups, self._ask), strict=True):
            self.not_checked += [] if verdicts else group
            self.fixed += [each for each in verdicts or () if "reason" in each]
            present += [each for each in verdicts or () if "reason" not in each]
        taken = {(each["path"], each.get("line"), each["category"]) for each in present}
        others = [
            each
            for each in found
            if each["id"] in self._old_ids or (each["path"], each.get("line"), each["category"]) not in taken
        ]
        return [
            each | {"since": "still_present" if each["id"] in self._old_ids else "new"}
            for each in findings.merge(present + others)
        ]

    def counts(self, found: list[Json]) -> dict[str, int]:
        tally = Counter(each["since"] for each in found if "since" in each)
        return {
            "fixed": len(self.fixed),
            "still_present": tally["still_present"],
            "new": tally["new"],
            "not_checked": len(self.not_checked),
        }

    def lists(self) -> dict[str, Listing]:
        return {
            "fixed": Listing(items=self.fixed, brief=("id", "title", "path")),
            "not_checked": findings.listing(self.not_checked, shown=0),
        }

    async def _ask(self, group: list[Json]) -> list[Json]:
        documents = list(dict.fromkeys(each for finding in group for each in self._files_of(finding)))
        shard = await asyncio.to_thread(fitting, Shard.of(documents), self.job.room(UNDERSTANDING_TOKENS))
        citing = Citing(Locator(shard))

        def check(answer: Json) -> Iterator[Problem]:
            yield from citing.check(answer)
            yield from numbering_problems(answer, "verdicts", "finding", len(group))

        claims = [
            {name: each[name] for name in ("title", "description", "path", "quote") if name in each} for each in group
        ]
        answer = await self.job.ask("recheck", {"findings": claims}, answer="recheck", shard=shard, check=check)
        verdicts = {each["finding"]: each for each in answer["verdicts"]}
        return [
            _brief(finding, verdict["reason"]) if verdict["fixed"] else citing.located(finding | verdict, *_CLAIM)
            for number, finding in enumerate(group, 1)
            if (verdict := verdicts[number])
        ]

    def _is_out_of_scope(self, path: str) -> bool:
        return path not in self._documents and os.path.lexists(self.corpus.base / path)

    def _is_unreported_secret(self, finding: Json, found: list[Json]) -> bool:
        """Its file still holds a secret, and this audit is not of a kind that reports them."""
        document = self._documents.get(finding["path"])
        return "source" in finding and bool(document and document.secrets) and not any("source" in f for f in found)

    def _files_of(self, finding: Json) -> list[Document]:
        """If its file is gone, those that its code may have moved to."""
        if finding["path"] in self._documents:
            return [self._documents[path] for path in _paths(finding) if path in self._documents]
        line = findings.first_quoted_line(finding)
        return [each for each in self.corpus.documents if line and line in each.text][:3]


def _paths(finding: Json) -> list[str]:
    return list(dict.fromkeys(place["path"] for place in (finding, *finding.get("related", ()))))


def _brief(finding: Json, reason: str) -> Json:
    return without_empty(
        {**{name: finding[name] for name in ("id", "severity", "title", "path")}, "reason": reason or "Fixed."}
    )
