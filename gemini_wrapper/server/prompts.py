"""MCP prompts, which clients offer as slash commands."""

from dataclasses import dataclass

_WAIT = "While the reply says running, call gemini_continue."
_REPORT = (
    "Then give me the summary and the most severe findings with path:line, and say if any files were unread. "
    "Open a file only to check a finding that you doubt."
)


@dataclass(frozen=True)
class SlashCommand:
    description: str
    text: str
    argument: str | None = None
    default: str | None = None
    """None makes the argument required."""


COMMANDS = {
    "audit": SlashCommand(
        "Audit code without reading it into this conversation.",
        f"Audit this with gemini_analyze, choosing path and focus from it: {{}}\n\n{_WAIT} {_REPORT}",
        "target",
        "the whole project",
    ),
    "review": SlashCommand(
        "Review uncommitted work, a branch or a commit.",
        f"Review this with gemini_review, choosing mode, base or commit from it: {{}}\n\n{_WAIT} {_REPORT}",
        "change",
        "my uncommitted work",
    ),
    "delegate": SlashCommand(
        "Hand a task to another model.",
        "Hand this to gemini_delegate: {}\n\nThe delegate sees nothing of our conversation, so put what it needs in "
        "task and context, and name files rather than pasting them. Give it the least access that will do. "
        f"{_WAIT} If it stages files, tell me what changed, and ask before you call gemini_apply.",
        "task",
    ),
    "check": SlashCommand(
        "See how delegated jobs are doing.",
        "Call gemini_status for {}, and tell me in a line each what is running, finished or stopped, and why.",
        "session_id",
        "all recent sessions",
    ),
    "wait": SlashCommand(
        "Wait for a job, or resume a stopped one.",
        f"Call gemini_continue for {{}}. {_WAIT} Then give me its result in brief.",
        "session_id",
        "the latest session that gemini_status lists as running or partial",
    ),
    "clean": SlashCommand(
        "Delete finished sessions.",
        "List the sessions with gemini_status. Show me those that are not running, partial or cancelled and have no "
        "unapplied files. Once I agree, delete each with gemini_cancel and forget, which also drops its cached "
        "answers.",
    ),
}
