"""Getting a whole, checked text: continue it when it is cut, and have it corrected when it is wrong."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gemini_wrapper.asking.continuation import (
    Markers,
    anchor_of,
    continuation,
    is_loop,
    outside,
    unwrap,
    whole_lines,
    without_stray_fence,
)
from gemini_wrapper.asking.exchange import NO_RECEIPTS, Exchange, RetryBudget
from gemini_wrapper.asking.outcome import Outcome
from gemini_wrapper.asking.prompts import Prompt
from gemini_wrapper.asking.repair import repaired
from gemini_wrapper.errors import InvalidAnswerError, UnfinishedError, UnreadError
from gemini_wrapper.validation.problems import Problem, still_invalid

# So short a start may be only a preamble, and is cheap to write again.
RESTARTED_CHARACTERS = 200
MAX_CUTS = 24
MAX_MEAGRE_CUTS = 10
MEAGRE_CHARACTERS = 1_000


@dataclass(frozen=True)
class Text:
    body: str
    remarks: str = ""
    """What the model wrote around it."""


TextCheck = Callable[[Text], Iterable[Problem]]


async def ask_text(exchange: Exchange, prompt: Prompt, check: TextCheck | None, *, is_markdown: bool) -> Text:
    markers = Markers(f"BEGIN-{prompt.key[:8]}", f"END-{prompt.key[:8]}")
    prompt = prompt.followed_by("parts/text_answer", markers=markers, receipts=prompt.packed is not None)

    async def write(asking: Prompt) -> Text:
        body = await _whole_text(exchange, asking, markers, is_markdown=is_markdown)
        return Text(body, "\n".join(outside(each.text, markers) for each in exchange.heard))

    async def find(text: Text) -> list[Problem]:
        problems = await asyncio.to_thread(lambda: list(check(text))) if check else []
        if prompt.tools.access == "search" and not any(each.searches for each in exchange.heard):
            problems.append(Problem("citations", "No web search was made. Search first, and answer from the results."))
        return problems

    async def correct(text: Text, problems: list[Problem]) -> Text:
        previous = text.body.removesuffix("\n")
        return await write(prompt.followed_by("correct", previous=previous, tag=prompt.key[:8], problems=problems))

    text, problems = await repaired(await write(prompt), find, correct)
    if problems:
        raise still_invalid(problems, text)
    return text


def last_draft(written: Outcome[Text | None]) -> tuple[Text | None, tuple[str, ...]]:
    """The text, even if it stayed wrong, and what is wrong with it."""
    error = written.error
    if not isinstance(error, InvalidAnswerError):
        return written.value, ()
    return error.answer if isinstance(error.answer, Text) else None, error.problems


async def _whole_text(exchange: Exchange, prompt: Prompt, markers: Markers, *, is_markdown: bool) -> str:
    text, is_stuck = "", False
    budget = RetryBudget(cuts=MAX_CUTS, meagre_cuts=MAX_MEAGRE_CUTS)
    while not budget.is_spent:
        lines = whole_lines(text) if len(text) > RESTARTED_CHARACTERS else ""
        anchor = anchor_of(lines)
        # Shown half a line, a model may carry on from the cut. But one that stops twice at one place may be done.
        shown = lines if lines and not is_stuck else text
        postscript = {"text": shown.removesuffix("\n"), "anchor": anchor, "may_be_whole": shown == text}
        completion = await exchange.call(
            prompt.followed_by("continue_text", markers=markers, **postscript) if text else prompt
        )
        part = unwrap(completion.text, markers, may_open_with_fence=is_markdown, may_be_cut=not completion.finished)
        ended = part.ended or completion.finished is True
        if shown == text != "" and part.ended and not part.text.strip():
            return text.removesuffix("\n") + "\n"
        addition = continuation(anchor, part.text) if lines else part.text
        if addition is None or not (ended or addition.strip()) or (not ended and is_loop(lines, addition)):
            budget.fruitless("The model did not carry its answer on from where it was cut.", completion)
        elif not text and prompt.packed and not prompt.packed.is_acknowledged_by(completion.text):
            budget.unread(UnreadError(NO_RECEIPTS))
        elif ended:
            whole = without_stray_fence(lines + addition) if is_markdown and lines else lines + addition
            return whole and whole.removesuffix("\n") + "\n"
        else:
            if "\n" in addition or not text:
                budget.progressed(completion, is_meagre=len(addition) < MEAGRE_CHARACTERS)
            else:
                budget.fruitless("The model's answer broke off again and again before one whole line.", completion)
            is_stuck, text = text == lines + addition, lines + addition
    raise UnfinishedError("The model's answer was cut off again and again. A resumed job carries it further.")
