"""Findings: from a model's checked items to one ordered list with stable ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.secret_spans import PLACEHOLDER
from gemini_wrapper.hashing import digest
from gemini_wrapper.results import SEVERITIES, Json, Listing, without_empty
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem

FINDING_ID = re.compile(r"\bF-[0-9a-f]{4,8}\b")
_SMALL_WORDS = {"a", "an", "the", "in", "of", "on", "to", "via", "by", "for", "with", "through", "from"}
BRIEF = ("id", "severity", "title", "path", "cell", "page", "line", "status", "since", "in_change")


class Citing:
    """Checks the quotes in an answer about one shard, then gives its items their lines."""

    def __init__(self, locator: Locator) -> None:
        self.locator = locator

    def check(self, answer: Json) -> Iterator[Problem]:
        for name, items in answer.items():
            for index, item in enumerate(items if isinstance(items, list) else ()):
                if isinstance(item, dict) and "locations" in item:
                    yield from self.locator.problems(item["locations"], (name, index))

    def located(self, item: Json, *fields: str) -> Json:
        first, *related = (self.locator.cite(location).fields() for location in item["locations"])
        return without_empty({**{name: item.get(name) for name in fields}, **first, "related": related})

    def findings(self, answer: Json) -> list[Json]:
        fields = ("category", "severity", "title", "description", "recommendation", "needs")
        found = [self.located(item, *fields) for item in answer.get("findings", ())]
        return [each | {"status": "unconfirmed"} if "needs" in each else each for each in found]


def merge(findings: Iterable[Json]) -> list[Json]:
    """Most severe first, each once, with an id that lasts as long as the quoted code does."""
    places: dict[tuple[object, ...], list[Json]] = defaultdict(list)
    for finding in sorted(findings, key=lambda each: (SEVERITIES.index(each["severity"]), "id" not in each)):
        rivals = places[(*_place(finding), finding["category"])]
        if not any(_same_claim(finding, rival) for rival in rivals):
            rivals.append(finding)
    unique = sorted((each for rivals in places.values() for each in rivals), key=_place)
    taken = {finding["id"] for finding in unique if "id" in finding}
    for index, finding in enumerate(unique):
        name, seed = finding.get("id"), _fingerprint(finding)
        while name is None:
            seed = digest(seed)
            name = None if f"F-{seed[:6]}" in taken else f"F-{seed[:6]}"
        taken.add(name)
        unique[index] = {"id": name, **finding}
    return ranked(unique)


def ranked(findings: Iterable[Json]) -> list[Json]:
    return sorted(findings, key=lambda each: (SEVERITIES.index(each["severity"]), each.get("status") == "unconfirmed"))


def is_doubtful(finding: Json) -> bool:
    """Whether it should have a second opinion, and has had none."""
    is_settled = "source" in finding or "second_opinion" in finding
    return not is_settled and ("needs" in finding or finding["severity"] in ("critical", "high"))


def counts(findings: list[Json], refuted: Sequence[Json] = ()) -> dict[str, int]:
    tally = Counter(finding["severity"] for finding in findings)
    tally["unquoted"] = sum("unquoted" in finding for finding in findings)
    tally["refuted"] = len(refuted)
    return {name: tally[name] for name in (*SEVERITIES, "unquoted", "refuted") if tally[name]}


def listing(findings: list[Json], *, shown: int | None = None) -> Listing:
    return Listing(items=findings, brief=BRIEF, shown=shown)


def first_quoted_line(finding: Json) -> str:
    """As it stands in the file, without the marks of an excerpt."""
    quote: str = finding.get("quote", "")
    return quote.partition("\n")[0].strip(" …")


def unknown_ids(text: str, findings: list[Json]) -> Iterator[Problem]:
    for name in sorted(set(FINDING_ID.findall(text)) - {finding["id"] for finding in findings}):
        yield Problem("citations", f"There is no finding {name}. Cite only the ids listed.")


def secret_findings(documents: Iterable[Document], skipped: Mapping[str, str]) -> Iterator[Json]:
    """The model never sees a secret, so these come from the scanner, without the values."""
    common = {"category": "security", "source": "scanner"}
    for document in documents:
        for secret in document.secrets:
            start = document.text.index(secret.placeholder)
            line = document.text.count("\n", 0, start) + 1
            before = document.text[max(0, start - 160) : start].rpartition("\n")[2]
            after = document.text[start : start + 80].partition("\n")[0]
            yield common | {
                "severity": "high" if secret.certain else "medium",
                "title": f"Hard-coded secret ({secret.kind})",
                "description": "The scanner matched this value and masked it. Whether it is live was not checked.",
                "recommendation": "If it is real, revoke it and read the new one from the environment or a vault.",
                "path": document.path,
                **document.position(line),
                "quote": (before + after).strip(),
            }
    for path, reason in skipped.items():
        if reason == "secret_file":
            yield common | {
                "severity": "low",
                "title": "A file of a kind that holds secrets is among the project's files",
                "description": "It was recognised by its name, and neither opened nor sent.",
                "recommendation": "If it holds real secrets, have git ignore it, and revoke any that were committed.",
                "path": path,
                "unquoted": True,
            }


def _fingerprint(finding: Json) -> str:
    """Only the first line counts, since a model quotes more lines one time and fewer the next."""
    quote = PLACEHOLDER.sub("", finding.get("quote", ""))  # Its name changes when a secret is added above.
    first_line = (quote or finding["title"]).partition("\n")[0]
    return digest(finding["path"], finding["category"], finding.get("symbol", ""), *first_line.split())


def _place(finding: Json) -> tuple[str, int, int]:
    return finding["path"], finding.get("cell") or finding.get("page") or 0, finding.get("line", 0)


def _same_claim(one: Json, other: Json) -> bool:
    """A repeated finding may be reworded, but two flaws can share a line: one title must hold the other."""
    if "source" in one or "source" in other:
        return {**one, "id": None} == {**other, "id": None}
    first, second = (set(re.findall(r"\w+", each["title"].lower())) - _SMALL_WORDS for each in (one, other))
    return first <= second or second <= first
