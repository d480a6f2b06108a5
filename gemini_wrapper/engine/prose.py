"""Getting a whole, checked text: continue it when it is cut, and have it corrected when it is wrong."""

import asyncio
from collections.abc import Callable, Iterable

from gemini_wrapper.engine.exchange import MOST_REPAIRS, NO_RECEIPTS, Answer, Exchange, Patience
from gemini_wrapper.engine.joining import Markers, anchor_of, continuation, is_loop, unwrap, whole_lines
from gemini_wrapper.engine.prompts import Prompt
from gemini_wrapper.errors import UnreadError
from gemini_wrapper.validation.problems import Problem, still_invalid

# So short a start may be only a preamble, and is cheap to write again.
RESTARTED_CHARACTERS = 200

TextCheck = Callable[[str], Iterable[Problem]]


async def ask_text(exchange: Exchange, prompt: Prompt, check: TextCheck | None, *, is_markdown: bool) -> Answer:
    markers = Markers(f"BEGIN-{prompt.key[:8]}", f"END-{prompt.key[:8]}")
    asking = prompt = prompt.followed_by("parts/text_answer", markers=markers, receipts=prompt.packed is not None)
    for _ in range(MOST_REPAIRS + 1):
        text = await _whole_text(exchange, asking, markers, is_markdown=is_markdown)
        problems = await asyncio.to_thread(text_problems, text, check)
        if prompt.tools.access == "search" and not any(each.searches for each in exchange.heard):
            problems.append(Problem("citations", "No web search was made. Search first, and answer from the results."))
        if not problems:
            return Answer(text)
        asking = prompt.followed_by("correct", previous=text.removesuffix("\n"), tag=prompt.key[:8], problems=problems)
    raise still_invalid(problems, text)


def text_problems(text: str, check: TextCheck | None) -> list[Problem]:
    return list(check(text)) if check else []


async def _whole_text(exchange: Exchange, prompt: Prompt, markers: Markers, *, is_markdown: bool) -> str:
    text = ""
    patience, is_stuck = Patience(), False
    while True:
        lines = whole_lines(text) if len(text) > RESTARTED_CHARACTERS else ""
        anchor = anchor_of(lines)
        # Shown half a line, a model may carry on from the cut. But one that stops twice at one place may be done.
        shown = lines if lines and not is_stuck else text
        postscript = {
            "text": shown.removesuffix("\n"),
            "anchor": anchor,
            "markers": markers,
            "may_be_whole": shown == text,
        }
        asking = prompt.followed_by("continue_text", **postscript) if text else prompt
        completion = await patience.call(exchange, asking)
        part = unwrap(completion.text, markers, may_open_with_fence=is_markdown, may_be_cut=not completion.finished)
        ended = part.ended or completion.finished is True
        if shown == text != "" and part.ended and not part.text.strip():
            return text.removesuffix("\n") + "\n"
        addition = continuation(anchor, part.text) if lines else part.text
        if addition is None or not (ended or addition.strip()) or (not ended and is_loop(lines, addition)):
            patience.fruitless("The model did not carry its answer on from where it was cut.")
        elif not text and prompt.packed and not prompt.packed.is_acknowledged_by(completion.text):
            patience.unread(UnreadError(NO_RECEIPTS))
        elif ended:
            return (lines + addition).removesuffix("\n") + "\n" if lines or addition else ""
        else:
            if "\n" in addition or not text:
                patience.progressed()
            else:
                patience.fruitless("The model's answer broke off again and again before one whole line.")
            is_stuck, text = text == lines + addition, lines + addition
