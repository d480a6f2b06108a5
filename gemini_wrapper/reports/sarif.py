"""Findings as SARIF 2.1.0, for code scanning."""

import re
from urllib.parse import quote

from gemini_wrapper import __version__
from gemini_wrapper.reports.plain import place, visible
from gemini_wrapper.results import Json, Reply, Result, without_empty

_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note", "info": "note"}


def sarif(frame: Reply, result: Result) -> Json:
    found = result.items("findings")
    rules = sorted({each["category"] for each in found if "category" in each})
    notes = [*([frame.error.message] if frame.error else []), *(frame.validation.warnings if frame.validation else ())]
    run = {
        "tool": {
            "driver": {"name": "gemini-wrapper", "version": __version__, "rules": [{"id": each} for each in rules]}
        },
        "invocations": [
            {
                "executionSuccessful": frame.status == "complete",
                "toolExecutionNotifications": [{"message": _message(note)} for note in notes],
            }
        ],
        "results": [_result(each) for each in found if "category" in each],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Json) -> Json:
    words = [finding["title"], finding["description"], finding["recommendation"]]
    where = [place(finding)] if finding.keys() & {"cell", "page", "removed"} else []
    return without_empty(
        {
            "ruleId": finding["category"],
            "level": _LEVELS[finding["severity"]],
            "message": _message("\n".join(words + where)),
            "locations": [_location(finding)],
            "relatedLocations": [{"id": n, **_location(each)} for n, each in enumerate(finding.get("related", ()))],
            "partialFingerprints": {"findingId/v1": finding["id"]},
            "properties": {
                name: finding[name] for name in ("severity", "status", "since", "in_change") if name in finding
            },
        }
    )


def _location(item: Json) -> Json:
    """A line of a cell, of a page or of removed code is no line of the file."""
    location: Json = {"artifactLocation": {"uri": quote(item["path"])}}
    if "line" in item and not item.keys() & {"cell", "page", "removed"}:
        location["region"] = {"startLine": item["line"], "snippet": {"text": item["quote"]}}
    return {"physicalLocation": location}


def _message(text: str) -> Json:
    """Brackets would make a link, and braces a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", visible(text)))}
