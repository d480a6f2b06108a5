"""Findings as SARIF 2.1.0, in the form that GitHub's code scanning shows."""

import posixpath
import re
from collections import Counter
from urllib.parse import quote

from gemini_wrapper import __version__
from gemini_wrapper.domain.findings import Citation, Finding
from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.formatting import Json, without_empty
from gemini_wrapper.hashing import digest
from gemini_wrapper.reports.plain import place, visible
from gemini_wrapper.reports.repository import Repository

# GitHub refuses a file with more.
MAX_RESULTS = 25_000
MAX_LOCATIONS = 100

_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note", "info": "note"}
_SECURITY_SCORES = {"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0", "info": "0.1"}
_HELP = (
    "A model reported this, and gemini-wrapper matched its quote against the file. That proves the place, not the "
    "claim. The alert's message says what is wrong and how to mend it."
)


def sarif(frame: Reply, result: StoredResult, repository: Repository) -> Json:
    found = [Finding.model_validate(each) for each in result.items("findings")[:MAX_RESULTS] if "category" in each]
    rules = {_rule_id(each): _rule(each.category, each.severity) for each in found}
    places = _Places(repository, result.read)
    notes = [*([frame.error.message] if frame.error else []), *(frame.validation.warnings if frame.validation else ())]
    notes += [f"{each['path']} was not read. {each['reason']}" for each in result.items("unread")[:MAX_LOCATIONS]]
    # GitHub drops a run that is marked unsuccessful. One that read nothing must be, or it would close every alert.
    has_read = frame.status == "complete" or bool(found or (frame.input and frame.input.sent))
    run = {
        "tool": {"driver": {"name": "gemini-wrapper", "version": __version__, "rules": list(rules.values())}},
        "invocations": [
            {
                "executionSuccessful": has_read,
                "toolExecutionNotifications": [{"level": "warning", "message": _message(note)} for note in notes],
            }
        ],
        "results": [_result(each, places) for each in found],
        "properties": {"status": frame.status},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule_id(finding: Finding) -> str:
    """GitHub takes a security alert's severity from its rule."""
    return f"{finding.category}/{finding.severity}"


def _rule(category: str, severity: str) -> Json:
    title = f"{category.replace('_', ' ').capitalize()} finding of {severity} severity"
    score = {"security-severity": _SECURITY_SCORES[severity]} if category == "security" else {}
    return {
        "id": f"{category}/{severity}",
        "name": f"{category}/{severity}",
        "shortDescription": {"text": title},
        "fullDescription": {"text": f"{title}, from a model's reading of the code."},
        "help": {"text": _HELP},
        "defaultConfiguration": {"level": _LEVELS[severity]},
        "properties": {"tags": [category], **score},
    }


class _Places:
    def __init__(self, repository: Repository, read: list[str]) -> None:
        self._repository, self._read, self._files = repository, read, set(read)
        self._taken: Counter[tuple[str, str, str]] = Counter()

    def location(self, item: Citation) -> Json:
        """GitHub needs a file and a line, so what has none is put at the top of its file, or its folder's first."""
        path, line, text = self._file_for(item.path), item.file_line, item.quote
        region: Json = {"startLine": line or 1, "startColumn": 1, "endLine": line or 1}
        region["endColumn"] = 1 + len(self._repository.line(path, line or 1).encode("utf-16-le", "replace")) // 2
        region |= {"snippet": {"text": text}} if line and text else {}
        uri = quote(self._repository.path_from_root(path))
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}

    def fingerprint(self, finding: Finding) -> str:
        """GitHub's own if the line still stands there. Findings that would share one would become one alert."""
        path, line = finding.path, finding.file_line
        first = finding.first_quoted_line
        own = self._repository.line_hash(path, line) if line and first in self._repository.line(path, line) else None
        self._taken[key := (path, _rule_id(finding), own or "")] += 1
        return own if own and self._taken[key] == 1 else f"{digest(finding.id)[:16]}:1"

    def _file_for(self, path: str) -> str:
        inside = (each for each in self._read if path == "." or each.startswith(f"{path}/"))
        return path if path in self._files else next(inside, posixpath.normpath(path))


def _result(finding: Finding, places: _Places) -> Json:
    words = [finding.title, finding.description, finding.recommendation]
    where = [] if finding.file_line else [place(finding.model_dump(exclude_defaults=True))]
    related = finding.related[:MAX_LOCATIONS]
    return without_empty(
        {
            "ruleId": _rule_id(finding),
            "level": _LEVELS[finding.severity],
            "message": _message("\n".join(words + where)),
            "locations": [places.location(finding)],
            "relatedLocations": [{"id": n, **places.location(each)} for n, each in enumerate(related)],
            "partialFingerprints": {
                "primaryLocationLineHash": places.fingerprint(finding),
                "findingId/v1": finding.id,
            },
            "properties": finding.model_dump(include={"severity", "status", "since", "in_change"}, exclude_none=True),
        }
    )


def _message(text: str) -> Json:
    """Brackets would make a link, and braces a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", visible(text)))}
