"""From a model's claims to one ordered list of findings with stable ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from gemini_wrapper.asking.outcome import Rejection
from gemini_wrapper.domain.answers import Claim, Doubt
from gemini_wrapper.domain.findings import SEVERITIES, Finding, is_serious
from gemini_wrapper.hashing import digest
from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.validation.citations import Locator
from gemini_wrapper.validation.problems import Problem

FINDING_ID = re.compile(r"\bF-[0-9a-f]{4,8}\b")
NEAR_LINES = 4
_SMALL_WORDS = {"a", "an", "the", "in", "of", "on", "to", "via", "by", "for", "with", "through", "from"}


def located(claim: Claim, locator: Locator) -> Finding:
    words = claim.model_dump(exclude={"locations"})
    return Finding(**words, **dict(locator.cite(claim.locations)), status="unconfirmed" if claim.needs else None)


def as_claim(doubt: Doubt) -> Claim:
    return Claim(
        **doubt.model_dump(exclude={"lookups"}), needs=[f"{each.kind} {each.target}" for each in doubt.lookups]
    )


def unlocated(rejection: Rejection, locator: Locator) -> Finding | None:
    """A serious claim is not settled by being misquoted or malformed. It is shown, unless its files are invented."""
    item = rejection.item
    if not (isinstance(item, dict) and is_serious(item)):
        return None
    named = list(_paths_in(item))
    path = next(map(locator.path_meant, filter(locator.has, named)), None) if named else "."
    if path is None:
        return None
    return Finding(
        title=rejection.title,
        severity="critical" if str(item["severity"]).strip().lower() == "critical" else "high",
        category=str(item.get("category") or "correctness"),
        description=str(item.get("description", "")),
        recommendation=str(item.get("recommendation", "")),
        path=path,
        unquoted=True,
        unlocated=True,
        status="unconfirmed",
    )


def _paths_in(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[name] for name in ("path", "file") if isinstance(node.get(name), str))
    for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _paths_in(inner)


def merge(findings: Iterable[Finding]) -> list[Finding]:
    """Most severe first, each once, with an id that lasts as long as the quoted code does."""
    places: dict[tuple[object, ...], list[Finding]] = defaultdict(list)
    distinct = []
    for finding in sorted(findings, key=lambda each: (SEVERITIES.index(each.severity), not each.id, bool(each.needs))):
        rivals = places[(*finding.place, finding.category)]
        if not any(same_claim(finding, rival) for rival in rivals):
            rivals.append(finding)
            distinct.append(finding)
    unique = sorted(_seen_once(distinct), key=lambda each: each.place)
    taken = {finding.id for finding in unique}
    seeds: dict[str, str] = {}  # The last of each fingerprint, so that thousands alike do not each start again.
    for index, finding in enumerate(unique):
        name, fingerprint = finding.id, _fingerprint(finding)
        while not name:
            seed = seeds[fingerprint] = digest(seeds.get(fingerprint, fingerprint))
            name = "" if f"F-{seed[:6]}" in taken else f"F-{seed[:6]}"
        taken.add(name)
        unique[index] = finding.model_copy(update={"id": name})
    return ranked(unique)


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (SEVERITIES.index(each.severity), each.status == "unconfirmed"))


def counts(findings: Sequence[Finding], refuted: Sequence[Finding] = ()) -> dict[str, int]:
    tally: Counter[str] = Counter(finding.severity for finding in findings)
    tally["unquoted"], tally["refuted"] = sum(finding.unquoted for finding in findings), len(refuted)
    return {name: tally[name] for name in (*SEVERITIES, "unquoted", "refuted") if tally[name]}


def unknown_ids(text: str, findings: Sequence[Finding]) -> Iterator[Problem]:
    for name in sorted(set(FINDING_ID.findall(text)) - {finding.id for finding in findings}):
        yield Problem("citations", f"There is no finding {name}. Cite only the ids listed.")


def same_claim(one: Finding, other: Finding) -> bool:
    """A repeated finding may be reworded, but two flaws can share a line: one title must hold the other."""
    if one.source or other.source:
        return (one.source, one.title, one.quote) == (other.source, other.title, other.quote)
    first, second = (set(re.findall(r"\w+", each.title.lower())) - _SMALL_WORDS for each in (one, other))
    return first <= second or second <= first


def _seen_once(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A flaw that spans files may be reported from both ends. The first report stays."""
    by_path: dict[str, list[Finding]] = defaultdict(list)
    spanning: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        rivals = [*spanning[finding.path], *(rival for path in finding.paths[1:] for rival in by_path[path])]
        if finding.id or not any(_is_other_end(finding, rival) for rival in rivals):
            by_path[finding.path].append(finding)
            for path in finding.paths[1:]:
                spanning[path].append(finding)
            yield finding


def _is_other_end(later: Finding, earlier: Finding) -> bool:
    """Each quotes the other's place, or one does and they say the same. Two callers of one function stay two.

    A doubt about a line is answered by a finding, no less severe, that quotes the line with its other end.
    """

    def quotes(finding: Finding, place: Finding, lines: int = NEAR_LINES) -> bool:
        related = (each for each in finding.related if each.place[:2] == place.place[:2] and each.line and place.line)
        return any(abs(each.place[2] - place.place[2]) <= lines for each in related)

    links = quotes(later, earlier) + quotes(earlier, later)
    is_answered = bool(later.needs) and not earlier.needs and quotes(earlier, later, 1)
    is_same = links == 2 or (links == 1 and same_claim(later, earlier))
    return later.category == earlier.category and (is_same or is_answered)


def _fingerprint(finding: Finding) -> str:
    """Only the first line counts, since a model quotes more lines one time and fewer the next."""
    quote = PLACEHOLDER.sub("", finding.quote)  # Its name changes when a secret is added above.
    first_line = (quote or finding.title).partition("\n")[0]
    return digest(finding.path, finding.category, finding.symbol, *first_line.split())
