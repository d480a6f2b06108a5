"""Whether a result lets a check in CI pass."""

from typing import Literal

from gemini_wrapper.domain.findings import SEVERITIES, Severity
from gemini_wrapper.domain.reply import Status
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.project.skips import remedy_for

GateState = Literal["passed", "too_severe", "unsettled"]


def gate(status: Status, result: StoredResult, threshold: Severity) -> GateState:
    """It passes only if everything in scope was read and every serious claim was settled."""
    findings = result.items("findings")
    if status != "complete":
        return "unsettled"
    if any(each.get("severity") in SEVERITIES[: SEVERITIES.index(threshold) + 1] for each in findings):
        return "too_severe"
    has_gaps = result.memory.get("is_from_search") or any(
        remedy_for(each["reason"]) for each in result.items("skipped")
    )
    is_open = result.head.get("verdict") == "not_reviewed" or any("unlocated" in each for each in findings)
    return "unsettled" if has_gaps or is_open else "passed"
