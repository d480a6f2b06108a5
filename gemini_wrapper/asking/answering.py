"""One checked answer to a prompt, and which of its calls are worth keeping."""

import asyncio
from dataclasses import dataclass
from typing import Any

from gemini_wrapper.asking.exchange import Exchange
from gemini_wrapper.asking.journal import Journal
from gemini_wrapper.asking.json_answer import ask_json, find_problems
from gemini_wrapper.asking.outcome import Outcome, Rejection, Tally
from gemini_wrapper.asking.prompts import Prompt
from gemini_wrapper.asking.text_answer import Text, ask_text
from gemini_wrapper.domain.reply import Usage
from gemini_wrapper.errors import (
    InvalidAnswerError,
    StopError,
    TooLargeError,
    UnfinishedError,
    UnreadError,
    WrapperError,
)
from gemini_wrapper.models.base import Completer, Source
from gemini_wrapper.models.dry_run import PlannedError
from gemini_wrapper.validation.problems import AnyCheck

UNANSWERED = "Some items failed their checks, and the call to repair them got no answer."


@dataclass(frozen=True)
class Answer:
    value: Any
    """A JSON object if the prompt has a schema, else a `Text`."""
    transcript: str = ""
    """All that the model wrote."""
    session_id: str | None = None
    """The CLI's own."""
    sources: tuple[Source, ...] = ()


async def answer(
    model: Completer, journal: Journal, prompt: Prompt, check: AnyCheck | None, *, is_markdown: bool
) -> Outcome[Answer | None]:
    """Never raises for what a model or its service does: the outcome has the error."""
    tally, exchange = Tally(ran={"format"} if prompt.schema else set()), Exchange(model, prompt)
    value: Any = None
    error: WrapperError | None = None
    to_repeat = None
    try:
        if journaled := await _from_version_0_1(journal, prompt, check):
            return journaled
        if prompt.schema:
            checked = await ask_json(exchange, prompt, check)
            value, tally.rejected, to_repeat = checked.members, checked.rejected, checked.unanswered_from
        else:
            value = await ask_text(exchange, prompt, check, is_markdown=is_markdown)
    except PlannedError:
        pass
    except UnfinishedError as unfinished:
        value, error = unfinished.answer, unfinished
    except UnreadError as unread:
        error, to_repeat, unread.call_key = unread, 0, exchange.first_key
    except StopError as stop:
        error = stop
    heard = exchange.heard
    if to_repeat is not None:
        await journal.drop_calls(heard[to_repeat:])
        tally.unsettled = None if error else UnreadError(UNANSWERED)
    elif value is not None and not error and not all(each.is_cached for each in heard):
        await journal.share_calls(heard)
    tally.usage = sum((each.usage for each in heard), Usage())
    tally.warnings = list(dict.fromkeys(note for each in heard for note in each.notes))
    tally.note_prompt(prompt.documents, failure=None if isinstance(error, InvalidAnswerError) else error)
    if value is None:
        return Outcome(None, tally, error)
    sources = tuple(source for each in heard for source in each.sources)
    return Outcome(Answer(value, "\n".join(each.text for each in heard), heard[-1].session_id, sources), tally, error)


async def _from_version_0_1(journal: Journal, prompt: Prompt, check: AnyCheck | None) -> Outcome[Answer] | None:
    """Its sessions have journaled whole answers, where later ones have calls."""
    entry = None if prompt.tools.workspace else await journal.own(prompt.key)
    if not entry:
        return None
    if "halved" in entry:
        raise TooLargeError(entry["halved"])
    value, schema = entry["value"] if prompt.schema else Text(entry["value"]), prompt.schema
    if await asyncio.to_thread(
        lambda: find_problems(entry["value"], schema, check) if schema else check and list(check(value))
    ):
        return None
    tally = Tally(Usage(backend=entry["backend"], models=[entry["model"]], cached_calls=1), ran={"format"})
    tally.rejected = [Rejection(each.get("title", ""), each["reason"]) for each in entry["rejected"]]
    tally.note_prompt(prompt.documents)
    sources = tuple(Source(each["url"], each["title"], tuple(each["supports"])) for each in entry["sources"])
    return Outcome(Answer(value, "", entry["session_id"], sources), tally)
