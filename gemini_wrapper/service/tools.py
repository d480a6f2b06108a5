"""Every tool that the front ends offer, and reading a call's arguments."""

import difflib
from typing import Annotated

from pydantic import Field, ValidationError

from gemini_wrapper.domain.findings import Severity
from gemini_wrapper.errors import InputError
from gemini_wrapper.formatting import Json, clip, compact
from gemini_wrapper.tasks import analyze, delegate, dialogue, document, generate, research, review, scan, test
from gemini_wrapper.tasks.task import (
    ANY_CASE,
    AS_LIST,
    AnyTask,
    Arguments,
    JobArguments,
    Text,
    Texts,
    Tool,
    WaitSeconds,
)

__all__ = ["SHARED_ARGUMENTS", "TASKS", "TOOLS", "Tool", "command_words", "option_name", "parse"]

SHARED_ARGUMENTS = tuple(JobArguments.model_fields)


class ContinueArgs(Arguments):
    session_id: str
    message: Text | None = Field(None, description="A follow-up question or a correction.")
    wait_seconds: WaitSeconds = None


class StatusArgs(Arguments):
    session_id: str | None = None
    cursor: str | None = Field(None, description="From the previous page.")
    severity: Annotated[tuple[Annotated[Severity, ANY_CASE], ...], AS_LIST] = Field((), description="Only these.")
    path: str | None = Field(None, description="Only this file or folder. For staged files, their diff.")
    backend: Annotated[str | None, ANY_CASE] = Field(None, description="Only this backend's sessions.")


class CancelArgs(Arguments):
    session_id: str
    forget: bool = Field(False, description="Also delete all that the session stored.")


class ApplyArgs(Arguments):
    session_id: str
    paths: Texts = Field((), description="Only these staged files or folders.")


_MODULES = (analyze, scan, research, generate, dialogue, test, document, review, delegate)
TASKS: dict[str, AnyTask] = {module.TASK.name: module.TASK for module in _MODULES}
TOOLS: dict[str, Tool] = {
    **TASKS,
    **{
        tool.name: tool
        for tool in (
            Tool(
                name="gemini_continue",
                command="continue",
                gist="Wait for a job, resume it, or follow it up.",
                description="Wait for a running job, or resume a stopped one without paying again for finished "
                "work. With message, ask a follow-up.",
                arguments=ContinueArgs,
                positional="session_id",
            ),
            Tool(
                name="gemini_status",
                command="status",
                gist="List backends and sessions, or show one's result.",
                description="List the backends and recent sessions. With session_id, page through the whole result.",
                arguments=StatusArgs,
                positional="session_id",
                open_world=False,
            ),
            Tool(
                name="gemini_cancel",
                command="cancel",
                gist="Stop a job.",
                description="Stop a job. It can be resumed later, unless forget is set.",
                arguments=CancelArgs,
                positional="session_id",
                read_only=False,
                destructive=True,
                open_world=False,
            ),
            Tool(
                name="gemini_apply",
                command="apply",
                gist="Write staged files into the project.",
                description="Write a session's staged files into the project, all or none. Refuses a file that failed "
                "validation or has changed since it was read.",
                returns="`files[path, change]`.",
                arguments=ApplyArgs,
                positional="session_id",
                read_only=False,
                destructive=True,
                open_world=False,
            ),
        )
    },
}


def parse(tool: Tool, given: Json) -> Arguments:
    """Null and an empty string both mean that an argument was left out."""
    known = tool.arguments.model_fields
    for name in given.keys() - known.keys():
        closest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
        raise InputError(f"{tool.name} has no argument {clip(name, 60)}. The closest is {closest}.")
    try:
        return tool.arguments.model_validate({name: value for name, value in given.items() if value not in (None, "")})
    except ValidationError as error:
        first = error.errors()[0]
        problem = "It must not be blank" if first.get("ctx", {}).get("pattern") == r"\S" else first["msg"]
        where = ".".join(str(part) for part in first["loc"] if not isinstance(part, int)) or tool.name
        raise InputError(f"{where}: {problem.removeprefix('Value error, ')}.") from None


def option_name(argument: str) -> str:
    return argument.replace("_", "-")


def command_words(tool: Tool, arguments: Arguments) -> list[str]:
    """The terminal command that does the same, after the program's name."""
    words = [tool.command]
    for name, value in arguments.model_dump(mode="json", exclude_defaults=True, exclude={"wait_seconds"}).items():
        if isinstance(value, bool):
            words.append(f"--{'' if value else 'no-'}{option_name(name)}")
            continue
        for each in value if isinstance(value, list) else [value]:
            text = each if isinstance(each, str) else compact(each)
            words.append(text if name == tool.positional else f"--{option_name(name)}={text}")
    return words
