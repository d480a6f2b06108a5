"""One tiny real call for each thing that jobs depend on. Nothing is retried, so a refusal shows as it is."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

from gemini_wrapper.asking.exchange import RESTRICTED
from gemini_wrapper.asking.partial_json import read_json
from gemini_wrapper.errors import (
    AuthError,
    IneligibleError,
    ModelUnavailableError,
    NoBackendError,
    NoSearchError,
    RestrictedError,
    SilenceError,
    WrapperError,
)
from gemini_wrapper.formatting import clip, compact
from gemini_wrapper.models.base import Completion, Request
from gemini_wrapper.models.routing import Router, Target
from gemini_wrapper.validation.schemas import load_schema

CALL_SECONDS = 90
_ONE_WORD = Request("Answer with the one word: ready", thinking="low")
_TEXT = Request("Write one short line that greets a programmer.")
_SEARCH = Request("Search the web for the latest Python release, and name it.", access="search", thinking="low")


class Verdict(NamedTuple):
    subject: str
    state: Literal["ok", "absent", "problem"]
    """`absent` is for what the user has not asked for, or can do without."""
    words: str


class _Trial(NamedTuple):
    verdict: Verdict
    error: WrapperError | None = None


async def try_live(router: Router) -> list[Verdict]:
    try:
        route = router.route(None, "auto", "pro")
    except NoBackendError as error:
        return [Verdict("live calls", "problem", str(error))]
    verdicts: list[Verdict] = []
    for backend in dict.fromkeys(each.backend for each in route):
        targets = [each for each in route if each.backend is backend]
        trials = await asyncio.gather(*(_try(each.model.id, each, _ONE_WORD, _says_something) for each in targets))
        if working := [target for target, trial in zip(targets, trials, strict=True) if not trial.error]:
            return verdicts + [each.verdict for each in trials] + await _features(working[0])
        login = next((each.error for each in trials if isinstance(each.error, AuthError)), None)
        if isinstance(login, IneligibleError) and backend is not route[-1].backend:
            verdicts.append(Verdict(backend.name, "absent", str(login)))
            continue
        verdicts += [] if login else [each.verdict for each in trials]
        verdicts.append(Verdict("live calls", "problem", str(login or f"No model on {backend.name} answered.")))
        break
    return verdicts


async def _features(target: Target) -> list[Verdict]:
    schema = load_schema("audit", with_receipts=False, without=("doubts",))
    asking = f"Audit the code `x = 1`. Reply with one JSON object of this schema:\n{compact(schema.definition)}"

    def fits(completion: Completion) -> str | None:
        problems = schema.problems(schema.tidied(read_json(completion.text, schema.members).members))
        return f"The answer does not fit the schema: {problems[0].message}" if problems else None

    def searched(completion: Completion) -> str | None:
        return None if completion.searches else "The model answered without searching, so research would fail."

    trials = [
        _try("text", target, _TEXT, _says_something),
        _try("schema", target, Request(asking, schema=schema.enforced, thinking="low"), fits),
        *([_try("search", target, _SEARCH, searched)] if target.backend.offers("search") else []),
    ]
    return [each.verdict for each in await asyncio.gather(*trials)]


async def _try(subject: str, target: Target, request: Request, fault: Callable[[Completion], str | None]) -> _Trial:
    started = time.monotonic()
    try:
        completion = await _complete(target, request)
    except WrapperError as error:
        is_optional = isinstance(error, ModelUnavailableError | NoSearchError) and not target.model.is_named
        return _Trial(Verdict(subject, "absent" if is_optional else "problem", str(error)), error)
    if problem := fault(completion):
        return _Trial(Verdict(subject, "problem", problem), WrapperError(problem))
    words = f"{completion.model} on {target.backend.name}, in {time.monotonic() - started:.1f} s"
    return _Trial(Verdict(subject, "ok", words))


async def _complete(target: Target, request: Request) -> Completion:
    try:
        async with asyncio.timeout(CALL_SECONDS):
            completion = await target.backend.complete(replace(request, model=target.model.id))
    except TimeoutError:
        raise SilenceError(f"No answer came in {CALL_SECONDS} s.") from None
    if completion.obstacle == "account":
        raise RestrictedError(RESTRICTED)
    return completion


def _says_something(completion: Completion) -> str | None:
    return None if completion.text.strip() else clip(f"The answer was empty. {completion.reason}", 200).strip()
