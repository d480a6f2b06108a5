"""Getting a whole, checked JSON answer: continue it when it is cut, and repair or reject what is wrong."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from gemini_wrapper.asking.exchange import NO_RECEIPTS, Exchange, RetryBudget
from gemini_wrapper.asking.outcome import Rejection
from gemini_wrapper.asking.partial_json import read_json
from gemini_wrapper.asking.prompts import Prompt, render
from gemini_wrapper.asking.repair import MAX_REPAIRS, repaired
from gemini_wrapper.domain.findings import is_serious
from gemini_wrapper.errors import InvalidAnswerError, UnfinishedError, UnreadError
from gemini_wrapper.formatting import Json, clip, clip_strings, compact
from gemini_wrapper.validation.problems import ItemKey, Problem, still_invalid
from gemini_wrapper.validation.schemas import Schema

MAX_CUTS = 11
MAX_MEAGRE_CUTS = 5
MEAGRE_ITEMS = 2

Check = Callable[[Json], Iterable[Problem]]
"""Sees only what fits the schema, and runs in a thread."""
Faults = dict[ItemKey, list[Problem]]


@dataclass(frozen=True)
class JsonAnswer:
    members: Json
    rejected: list[Rejection] = field(default_factory=list)
    unanswered_from: int | None = None
    """If items went for want of a reply to their repair, the first of the exchange's calls to make again."""


async def ask_json(exchange: Exchange, prompt: Prompt, check: Check | None) -> JsonAnswer:
    assert prompt.schema
    schema = prompt.schema

    async def write(asking: Prompt) -> tuple[JsonAnswer, list[Problem]]:
        members, is_whole = await _whole_answer(exchange, asking, schema)
        problems = await asyncio.to_thread(find_problems, members, schema, check)
        is_mendable = all(problem.item for problem in problems)
        if not is_whole:
            so_far = _without(members, _by_item(problems)) if is_mendable else None
            raise UnfinishedError(
                "The model's answer was cut off again and again, so only its start is here.", answer=so_far
            )
        if not (problems and is_mendable):
            return JsonAnswer(members), problems
        answer = await _repair_items(exchange, prompt, check, members, _by_item(problems))
        return answer, await asyncio.to_thread(find_problems, answer.members, schema, check)

    async def find(written: tuple[JsonAnswer, list[Problem]]) -> list[Problem]:
        return written[1]

    async def correct(written: tuple[JsonAnswer, object], problems: list[Problem]) -> tuple[JsonAnswer, list[Problem]]:
        previous = compact(written[0].members)
        return await write(prompt.followed_by("correct", previous=previous, tag=prompt.key[:8], problems=problems))

    (answer, _), problems = await repaired(await write(prompt), find, correct)
    if problems:
        raise still_invalid(problems, answer.members)
    return answer


def find_problems(answer: Json, schema: Schema, check: Check | None) -> list[Problem]:
    problems = schema.problems(answer)
    if check is None or not all(problem.item for problem in problems):
        return problems
    malformed = {problem.item for problem in problems}
    kept = {name: [i for i in range(len(answer.get(name, ()))) if (name, i) not in malformed] for name in schema.lists}
    for problem in check(answer | {name: [answer[name][i] for i in indexes] for name, indexes in kept.items()}):
        if problem.item:
            name, index = problem.item
            problems.append(replace(problem, item=(name, kept[name][index])))
        elif not malformed:  # What seems to be missing may only be malformed.
            problems.append(problem)
    return problems


async def _whole_answer(exchange: Exchange, prompt: Prompt, schema: Schema) -> tuple[Json, bool]:
    """The members, and whether that is all. A model cannot resume in mid-document, so the rest comes as a new one."""
    draft: Json = {}
    budget, error, nonsense = RetryBudget(cuts=MAX_CUTS, meagre_cuts=MAX_MEAGRE_CUTS), None, 0
    while not budget.is_spent:
        asking = prompt
        if any(draft.values()) or error:
            received = {name: clip_strings(items, 100) for name, items in _lists_of(draft).items()}
            asking = prompt.followed_by("continue_json", received=received, error=error)
        completion = await exchange.call(asking)
        reply = completion.text
        found = await asyncio.to_thread(read_json, reply, schema.members)
        receipts, error = found.members.pop("receipts", None), found.error
        if found.closed and prompt.packed and not prompt.packed.is_acknowledged_by(receipts):
            budget.unread(UnreadError(NO_RECEIPTS))
            continue
        merged = await asyncio.to_thread(_merge, draft, found.members, schema)
        if found.closed:
            return merged, True
        if (gained := _item_count(merged) - _item_count(draft)) > 0:
            budget.progressed(completion, is_meagre=gained <= MEAGRE_ITEMS)
        elif (
            not found.members and receipts is None and (completion.finished or reply.rstrip().endswith((".", "!", "?")))
        ):
            nonsense, error = nonsense + 1, "It held no JSON object of the schema."
            if nonsense > MAX_REPAIRS:
                raise InvalidAnswerError(f"The model's answer was not the JSON asked for: {clip(reply, 200)}")
        else:
            why = f"The model's answer broke off again and again before one whole item. {error or ''}"
            budget.fruitless(why, completion)
        draft = merged
    return schema.blank() | draft, False


def _merge(draft: Json, members: Json, schema: Schema) -> Json:
    more = schema.tidied(members)
    merged = draft | more
    for name, kept in _lists_of(draft).items():
        merged[name] = kept + schema.new_items(kept, _lists_of(more).get(name, []))
    return merged


def _lists_of(answer: Json) -> dict[str, list[Any]]:
    return {name: member for name, member in answer.items() if isinstance(member, list)}


def _item_count(answer: Json) -> int:
    return sum(map(len, _lists_of(answer).values()))


def _without(answer: Json, faults: Faults) -> Json:
    lists = _lists_of(answer).items()
    return answer | {name: [each for i, each in enumerate(items) if (name, i) not in faults] for name, items in lists}


async def _repair_items(
    exchange: Exchange, prompt: Prompt, check: Check | None, first: Json, first_faults: Faults
) -> JsonAnswer:
    """The answer without the items that stay wrong."""
    assert prompt.schema
    schema, first_call = prompt.schema, len(exchange.heard)
    withdrawn: set[ItemKey] = set()
    unanswered: set[ItemKey] = set()

    async def find(answer: Json) -> Faults:
        return (
            first_faults if answer is first else _by_item(await asyncio.to_thread(find_problems, answer, schema, check))
        )

    async def mend(answer: Json, faults: Faults) -> Json | None:
        asked = {key: own for key, own in faults.items() if key not in withdrawn and all(p.repairable for p in own)}
        corrected = await _ask_corrections(exchange, prompt, answer, asked) if asked else None
        # Silence withdraws a lesser item. A serious one is asked about again.
        unanswered.clear()
        unanswered.update(
            k for k in asked if corrected is None or (k not in corrected and is_serious(answer[k[0]][k[1]]))
        )
        if corrected is None:
            return None
        withdrawn.update(key for key in asked.keys() - unanswered if corrected.get(key) is None)
        lists = _lists_of(answer).items()
        return answer | {
            name: [each if (new := corrected.get((name, i))) is None else new for i, each in enumerate(items)]
            for name, items in lists
        }

    answer, faults = await repaired(first, find, mend)
    rejected = dict.fromkeys(_rejection(answer[name][index], own) for (name, index), own in faults.items())
    return JsonAnswer(_without(answer, faults), list(rejected), first_call if unanswered else None)


async def _ask_corrections(
    exchange: Exchange, prompt: Prompt, answer: Json, faults: Faults
) -> dict[ItemKey, Any] | None:
    """A fresh call that holds only the wrong items, their errors and their files. None if it gets no reply."""
    assert prompt.schema
    keys = {f"item_{number}": key for number, key in enumerate(faults, 1)}
    entries = {label: (answer[name][index], faults[name, index]) for label, (name, index) in keys.items()}
    shapes = {name: prompt.schema.members[name].get("items", {}) for name, _ in faults}
    needed = {path for own in faults.values() for problem in own for path in problem.files}
    shard = prompt.shard.only(needed) if prompt.shard else None
    repair = await asyncio.to_thread(render, "repair", {"entries": entries, "shapes": shapes}, shard=shard)
    try:
        reply = await exchange.call(repair)
    except UnreadError:
        return None
    members = (await asyncio.to_thread(read_json, reply.text, keys)).members
    found = {keys[label]: item for label, item in members.items() if label in keys}
    return {(name, index): prompt.schema.tidied({name: [item]})[name][0] for (name, index), item in found.items()}


def _by_item(problems: Iterable[Problem]) -> Faults:
    faults = defaultdict(list)
    for problem in problems:
        if problem.item:
            faults[problem.item].append(problem)
    return dict(faults)


def _rejection(item: object, problems: list[Problem]) -> Rejection:
    fields = item if isinstance(item, dict) else {}
    title = fields.get("title") or fields.get("path") or compact(item)
    return Rejection(clip(str(title), 200), clip(" ".join(problem.message for problem in problems), 600), item)
