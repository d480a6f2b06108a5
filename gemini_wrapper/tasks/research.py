"""Research on the web, with no sight of the project."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.prompts import Tools
from gemini_wrapper.domain.answers import ResearchAnswer, SplitAnswer
from gemini_wrapper.domain.base import Access
from gemini_wrapper.domain.results import CitedSource, ResearchResult, Turn, WebFinding
from gemini_wrapper.tasks.task import AS_LIST, AnyCaseDepth, JobArguments, Task, Text
from gemini_wrapper.validation.problems import Problem
from gemini_wrapper.validation.sources import catalogue, domain_of

MAX_SEARCHES = 5


def _domain(typed: str) -> str:
    domain = domain_of(typed if "//" in typed else f"//{typed.strip().removeprefix('site:').removeprefix('*.')}")
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)+", domain):
        raise ValueError(
            f"{typed!r} is not a domain such as docs.python.org. Say what kind of source you want in query"
        )
    return domain


class Args(JobArguments):
    query: Text = Field(description="The question. Its words may reach the search engine.")
    depth: AnyCaseDepth = Field("medium", description="deep splits the question and searches each part.")
    sources: Annotated[tuple[Annotated[str, AfterValidator(_domain)], ...], AS_LIST] = Field(
        (), description="Only these domains."
    )
    max_results: int = Field(10, gt=0, description="The most findings to give.")

    def title(self) -> str:
        return self.query

    def tools(self) -> Access:
        return "search"


async def run(args: Args, job: Job) -> Outcome[ResearchResult | None]:
    return await _research(args, args.query, [], job)


async def follow_up(args: Args, previous: ResearchResult, message: str, job: Job) -> Outcome[ResearchResult | None]:
    turn = Turn(question=previous.question, answer=previous.summary, findings=previous.findings)
    outcome = await _research(args, message, [*previous.conversation, turn], job)
    return Outcome(outcome.value or previous, outcome.tally)


async def _research(args: Args, question: str, earlier: list[Turn], job: Job) -> Outcome[ResearchResult | None]:
    tally, parts = Tally(), [question]
    variables = {"question": question, "conversation": earlier, "depth": args.depth, "domains": args.sources}
    if args.depth == "deep":
        split = tally.add(await job.ask("split", {**variables, "most": MAX_SEARCHES}, SplitAnswer))
        # A dry run counts the most that there could be.
        parts = split.questions[:MAX_SEARCHES] if split else [question] * MAX_SEARCHES * bool(job.dry_run)
    searches = job.each(parts, lambda part: job.converse("search", {**variables, "part": part}, tools=Tools("search")))
    searched = list(filter(None, tally.add(await searches)))
    if not (searched or job.dry_run):
        return tally.outcome(None)
    notes = [each.value.body for each in searched]
    sources = catalogue(notes, [source for each in searched for source in each.sources], args.sources)

    def check(answer: ResearchAnswer) -> Iterator[Problem]:
        for index, finding in enumerate(answer.findings):
            for name in finding.sources:
                if name not in sources:
                    yield Problem("citations", f"There is no source {name}.", ("findings", index), repairable=False)
                elif not sources[name].allowed:
                    message = f"{name} is from {sources[name].domain}, which is not allowed. Leave it out."
                    yield Problem("scope", message, ("findings", index), repairable=len(finding.sources) > 1)

    more = {"notes": notes, "sources": sources, "most": args.max_results}
    answer = tally.add(await job.ask("research", {**variables, **more}, ResearchAnswer, check=check))
    if answer is None:
        return tally.outcome(None)
    found = answer.findings[: args.max_results]
    if tally.rejected:
        tally.warn("Some findings were rejected for their sources, and the summary may still rest on them.")
    if not found:
        tally.warn("The searches gave nothing that has an allowed source.")
    cited = [sources[name] for name in dict.fromkeys(name for each in found for name in each.sources)]
    result = ResearchResult(
        summary=answer.summary,
        confidence=answer.confidence if found else "low",
        findings=[
            WebFinding(title=f.title, content=f.content, sources=[sources[s].url for s in f.sources]) for f in found
        ],
        sources=[CitedSource(url=each.url, domain=each.domain, origin=each.origin) for each in cited],
        conversation=earlier,
        question=question,
    )
    return tally.outcome(result, "scope", "completeness", "citations")


TASK = Task(
    name="gemini_research",
    command="research",
    gist="Research a question on the web.",
    description="Research a question by web search. Each finding names its sources. It sees no project file.",
    returns="`summary`, `confidence`, `findings[title, content, sources]` and `sources[url, domain, origin]`. `origin` "
    "is `search` for a URL that the search engine returned, and `model` for one that only the model gave. No URL is "
    "fetched, and an answer for which no search was made is `invalid`. Google returns redirect URLs that name only the "
    "site, so for those `sources` cannot tell one subdomain from another.",
    arguments=Args,
    result=ResearchResult,
    positional="query",
    run=run,
    follow_up=follow_up,
    amend=lambda args, message: args.model_copy(update={"query": f"{args.query}\n\n{message}"}),
)
