"""Having a fresh call try to refute the findings that matter most, with the code around them in view."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from gemini_wrapper.context.changes import Change
from gemini_wrapper.context.shards import Shard, fitting, stretch_around
from gemini_wrapper.context.surroundings import Surroundings
from gemini_wrapper.engine.job import Job
from gemini_wrapper.errors import UnreadError
from gemini_wrapper.results import SEVERITIES, Json, without_empty
from gemini_wrapper.tasks.steps.findings import is_doubtful, ranked
from gemini_wrapper.validation.change_citations import ChangeLocator
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem

MOST = {"shallow": 0, "medium": 5, "deep": None}
FILES_TOKENS = 100_000


@dataclass
class SecondOpinion:
    job: Job
    surroundings: Surroundings
    depth: str
    changes: Mapping[str, Change] = field(default_factory=dict)
    """In a review, by path."""
    refuted: list[Json] = field(default_factory=list)
    _asked: int = 0
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def vet(self, found: list[Json]) -> list[Json]:
        """The findings that were not refuted. Those that should have been examined and were not are unconfirmed."""
        due = sorted(
            filter(is_doubtful, found), key=lambda each: (SEVERITIES.index(each["severity"]), "needs" not in each)
        )
        most = MOST[self.depth]
        chosen = due[: None if most is None else max(0, most - self._asked)]
        self._asked += len(chosen)
        verdicts = dict(zip((each["id"] for each in chosen), await self.job.each(chosen, self._examine), strict=True))
        vetted = [
            each | (verdicts.get(each["id"]) or {"status": "unconfirmed"}) if is_doubtful(each) else each
            for each in found
        ]
        self.refuted += [each for each in vetted if each.get("status") == "refuted"]
        return ranked(each for each in vetted if each.get("status") != "refuted")

    async def _examine(self, finding: Json) -> Json:
        job = self.job.for_second_opinion()
        async with self._one_at_a_time:
            shard = await asyncio.to_thread(self._files_for, finding, min(FILES_TOKENS, job.caller.room))
        changed = {path: self.changes[path] for path in shard.documents if path in self.changes}
        locator = ChangeLocator(changed, list(shard.documents.values())) if changed else Locator(shard)

        def check(answer: Json) -> Iterator[Problem]:
            for index, location in enumerate(answer["locations"]):
                yield from locator.problems([location], ("locations", index))

        claim: Json = {
            name: finding[name] for name in ("title", "description", "path", "quote", "needs") if name in finding
        }
        claim["related"] = [{"path": each["path"], "quote": each.get("quote")} for each in finding.get("related", ())]
        try:
            answer = await job.ask(
                "refute",
                {"finding": without_empty(claim), "is_change": bool(self.changes)},
                answer="verdict",
                shard=shard,
                check=check,
            )
        except UnreadError as error:
            return {"status": "unconfirmed", "second_opinion": {"reason": f"None could be had. {error}"}}
        quotes = [each for location in answer["locations"] if "quote" in (each := locator.cite(location).fields())]
        # A verdict either way needs a checked quote, and code that is gone refutes nothing.
        quotes = [each for each in quotes if not ("removed" in each and answer["verdict"] == "refuted")]
        status = answer["verdict"] if quotes else "unconfirmed"
        return {"status": status, "second_opinion": {"reason": answer["reason"], **next(iter(quotes), {})}}

    def _files_for(self, finding: Json, room: int) -> Shard:
        places = [finding, *finding.get("related", ())]
        around = self.surroundings
        lines = {place["path"]: place.get("line", 1) for place in reversed(places)}
        own = around.documents(dict.fromkeys(place["path"] for place in places))
        change = self.changes.get(finding["path"])
        others = [change.as_document(most_companion_tokens=0)] if change and change.old else []
        others += [each for need in finding.get("needs", ())[:5] for each in around.named(need, finding["path"])]
        others += [each for document in own[:1] for each in around.imported_by(document)[:10]]
        others += around.importers_of([finding["path"]])[:10]
        pieces = [stretch_around(each, lines[each.path], room // 3) for each in own]
        return fitting(
            Shard((*pieces, *Shard.of([each for each in dict.fromkeys(others) if each not in own]).pieces)), room
        )
