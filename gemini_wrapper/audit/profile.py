"""Learning how a project protects itself, once, for all the shards of a security audit."""

import re
from collections.abc import Iterator

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.audit.reader import in_one_call
from gemini_wrapper.domain.answers import ProfileAnswer
from gemini_wrapper.errors import UnreadError
from gemini_wrapper.index.code_index import CodeIndex
from gemini_wrapper.index.shortlist import Shortlist, shortlist
from gemini_wrapper.project.layout import is_test
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.reading.exploring import Explored, Explorer
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem

MAX_TOKENS = 40_000
SOURCE_SHARE = 0.05
LEAST_TOKENS = 8_000
MAX_GUARDS = 15
WORDS = (
    "authenticate authorize login permission role middleware guard require csrf sanitize escape validate verify "
    "session token route router handler endpoint request admin"
)
_GUARD_NAME = re.compile(r"(?i)auth(?!ors?\b)|login|permission|guard|middleware|csrf|saniti[sz]|require[ds]?_")


async def learn_project(job: Job, index: CodeIndex) -> Outcome[ProfileAnswer | None]:
    """It is learned again only when a guard comes or goes, or the code that one was quoted from changes."""
    tally, inputs = Tally(), ["profile", job.scope, *await job.compute(_guard_names, index)]
    cached = await job.cached(inputs, shape=ProfileAnswer)
    if cached.value is not None and await job.compute(_still_holds, cached.value, index):
        return cached

    async def ask(chosen: Shortlist) -> Outcome[Explored[ProfileAnswer] | None]:
        explorer = Explorer(job, index, tokens=room // 2)
        asked = await explorer.ask("profile", {"outlines": chosen.outlines}, ProfileAnswer, chosen.shard, _problems)
        if isinstance(asked.error, UnreadError):
            asked.tally.warn(f"The project's guards could not be learned first. {asked.error}")
        return asked

    room = job.room(min(MAX_TOKENS, max(LEAST_TOKENS, int(index.tokens * SOURCE_SHARE))))
    outcome = await in_one_call(job, room, lambda tokens: shortlist(index, WORDS, tokens), ask)
    tally.usage, tally.warnings = outcome.tally.usage, outcome.tally.warnings  # The audit stands without it.
    if outcome.value is None or outcome.tally.stop:
        return tally.outcome(None)
    profile = outcome.value.answer.model_copy(update={"guards": outcome.value.answer.guards[:MAX_GUARDS]})
    await job.cache(inputs, profile)
    return tally.outcome(profile)


def _guard_names(index: CodeIndex) -> list[str]:
    names = ((path, name) for path, entry in index.entries.items() if not is_test(path) for name in entry.names.split())
    return [f"{path} {name}" for path, name in names if _GUARD_NAME.search(name)]


def _still_holds(profile: ProfileAnswer, index: CodeIndex) -> bool:
    paths = dict.fromkeys(each.path.removeprefix("./") for guard in profile.guards for each in guard.locations)
    return not any(_problems(profile, Locator(Shard.of(index.documents(paths)))))


def _problems(answer: ProfileAnswer, locator: Locator) -> Iterator[Problem]:
    return locator.problems("guards", (each.locations for each in answer.guards))
