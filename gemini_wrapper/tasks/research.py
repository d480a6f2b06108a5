"""Research on the web, with no sight of the project."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field

from gemini_wrapper.engine.job import Job
from gemini_wrapper.engine.prompts import Tools
from gemini_wrapper.results import Access, Json, Listing, Result
from gemini_wrapper.tasks.task import AS_LIST, Depth, JobArguments, Task, Text
from gemini_wrapper.validation.problems import Problem
from gemini_wrapper.validation.sources import catalogue, domain_of

MOST_SEARCHES = 5


def _domain(typed: str) -> str:
    domain = domain_of(typed if "//" in typed else f"//{typed.strip().removeprefix('site:').removeprefix('*.')}")
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)+", domain):
        raise ValueError(
            f"{typed!r} is not a domain such as docs.python.org. Say what kind of source you want in query"
        )
    return domain


class Args(JobArguments):
    query: Text = Field(description="The question. Its words may reach the search engine.")
    depth: Depth = Field("medium", description="deep splits the question and searches each part.")
    sources: Annotated[tuple[Annotated[str, AfterValidator(_domain)], ...], AS_LIST] = Field(
        (), description="Only these domains."
    )
    max_results: int = Field(10, gt=0, description="The most findings to give.")

    def title(self) -> str:
        return self.query

    def tools(self) -> Access:
        return "search"


async def run(args: Args, job: Job) -> Result:
    return await _research(args, args.query, [], job)


async def follow_up(args: Args, previous: Result, message: str, job: Job) -> Result:
    if not previous.head:
        return await _research(args, f"{args.query}\n\n{message}", [], job)
    turn = {
        "question": previous.memory.get("question"),
        "answer": previous.head.get("summary"),
        "findings": previous.items("findings"),
    }
    result = await _research(args, message, [*previous.items("conversation"), turn], job)
    return result if result.head else previous


async def _research(args: Args, question: str, earlier: list[Json], job: Job) -> Result:
    variables: Json = {"question": question, "conversation": earlier, "depth": args.depth, "domains": args.sources}
    parts = [question]
    if args.depth == "deep":
        split = await job.attempt(job.ask("split", variables | {"most": MOST_SEARCHES}, answer="split"))
        parts = split["questions"][:MOST_SEARCHES] if split else []
        if job.plan:  # A dry run counts the most that there could be.
            parts = [question] * MOST_SEARCHES
    searched = [
        each
        for each in await job.each(
            parts, lambda part: job.converse("search", variables | {"part": part}, tools=Tools("search"))
        )
        if each
    ]
    if not searched and not job.plan:
        return Result()
    notes = [each["value"] for each in searched]
    sources = catalogue(notes, [source for each in searched for source in each["sources"]], args.sources)

    def check(answer: Json) -> Iterator[Problem]:
        for index, finding in enumerate(answer["findings"]):
            for name in finding["sources"]:
                if name not in sources:
                    yield Problem("citations", f"There is no source {name}.", ("findings", index), repairable=False)
                elif not sources[name].allowed:
                    message = f"{name} is from {sources[name].domain}, which is not allowed. Leave it out."
                    yield Problem("scope", message, ("findings", index), repairable=len(finding["sources"]) > 1)

    variables |= {"notes": notes, "sources": sources, "most": args.max_results}
    rejected = len(job.ledger.rejected)
    answer = await job.ask("research", variables, answer="research", check=check)
    found = answer["findings"][: args.max_results]
    if len(job.ledger.rejected) > rejected:
        job.ledger.warn("Some findings were rejected for their sources, and the summary may still rest on them.")
    if not found:
        job.ledger.warn("The searches gave nothing that has an allowed source.")
    cited = [sources[name] for name in dict.fromkeys(name for each in found for name in each["sources"])]
    items = [
        {"title": f["title"], "content": f["content"], "sources": [sources[name].url for name in f["sources"]]}
        for f in found
    ]
    return Result(
        head={"summary": answer["summary"], "confidence": answer["confidence"] if found else "low"},
        lists={
            "findings": Listing(items=items, brief=("title", "content")),
            "sources": Listing(
                items=[{"url": each.url, "domain": each.domain, "origin": each.origin} for each in cited]
            ),
            "conversation": Listing(items=earlier, shown=0),
        },
        checked=("scope", "completeness", "citations"),
        memory={"question": question},
    )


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
    positional="query",
    run=run,
    follow_up=follow_up,
)
