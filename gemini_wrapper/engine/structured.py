"""Getting a whole, checked JSON answer: continue it when it is cut, and repair or reject what is wrong."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from gemini_wrapper.engine.exchange import MOST_REPAIRS, NO_RECEIPTS, Answer, Exchange, Patience, aside
from gemini_wrapper.engine.prompts import Prompt, render
from gemini_wrapper.engine.salvage import salvage
from gemini_wrapper.errors import InvalidAnswerError, UnreadError
from gemini_wrapper.results import Json, clip, clip_strings, compact, without_empty
from gemini_wrapper.validation.problems import ItemKey, Problem, still_invalid
from gemini_wrapper.validation.schemas import Schema

Check = Callable[[Json], Iterable[Problem]]
"""Sees only what fits the schema, and runs in a thread."""


async def ask_json(exchange: Exchange, prompt: Prompt, check: Check | None) -> Answer:
    assert prompt.schema
    schema, asking = prompt.schema, prompt
    for _ in range(MOST_REPAIRS + 1):
        answer = await _whole_answer(exchange, asking, schema)
        problems = await aside(find_problems, answer, schema, check)
        rejected: list[Json] = []
        if problems and all(problem.item for problem in problems):
            answer, rejected = await _repair_items(exchange, prompt, check, answer, problems)
            problems = await aside(find_problems, answer, schema, check)
        if not problems:
            return Answer(answer, rejected)
        asking = prompt.followed_by("correct", previous=compact(answer), tag=prompt.key[:8], problems=problems)
    raise still_invalid(problems, answer)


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


async def _whole_answer(exchange: Exchange, prompt: Prompt, schema: Schema) -> Json:
    """A model cannot resume in mid-document, so the whole items are kept and the rest comes as a new one."""
    draft: Json = {}
    patience, error, nonsense = Patience(), None, 0
    while True:
        asking = prompt
        if any(draft.values()) or error:
            received = {name: clip_strings(items, 100) for name, items in _lists_of(draft).items()}
            asking = prompt.followed_by("continue_json", received=received, error=error)
        completion = await patience.call(exchange, asking)
        reply = completion.text
        found = await aside(salvage, reply, schema.members)
        receipts, error = found.members.pop("receipts", None), found.error
        if found.closed and prompt.packed and not prompt.packed.is_acknowledged_by(receipts):
            patience.unread(UnreadError(NO_RECEIPTS))
            continue
        merged = _merge(draft, await aside(schema.tidied, found.members), schema)
        if found.closed:
            return merged
        if _item_count(merged) > _item_count(draft):
            patience.progressed()
        elif (
            not found.members and receipts is None and (completion.finished or reply.rstrip().endswith((".", "!", "?")))
        ):
            nonsense, error = nonsense + 1, "It held no JSON object of the schema."
            if nonsense > MOST_REPAIRS:
                raise InvalidAnswerError(f"The model's answer was not the JSON asked for: {clip(reply, 200)}")
        else:
            patience.fruitless(f"The model's answer broke off again and again before one whole item. {error or ''}")
        draft = merged


def _merge(draft: Json, more: Json, schema: Schema) -> Json:
    merged = draft | more
    for name, kept in _lists_of(draft).items():
        merged[name] = kept + schema.new_items(kept, _lists_of(more).get(name, []))
    return merged


def _lists_of(answer: Json) -> dict[str, list[Any]]:
    return {name: member for name, member in answer.items() if isinstance(member, list)}


def _item_count(answer: Json) -> int:
    return sum(map(len, _lists_of(answer).values()))


async def _repair_items(
    exchange: Exchange, prompt: Prompt, check: Check | None, answer: Json, problems: list[Problem]
) -> tuple[Json, list[Json]]:
    """The answer without the items that stay wrong, and those items."""
    assert prompt.schema
    schema = prompt.schema
    lists = list(_lists_of(answer))
    answer = answer | {name: list(answer[name]) for name in lists}
    faults = _by_item(problems)
    hopeless: set[ItemKey] = set()
    for _ in range(MOST_REPAIRS):
        hopeless |= {key for key, own in faults.items() if not all(problem.repairable for problem in own)}
        if not (asked := {key: own for key, own in faults.items() if key not in hopeless}):
            break
        corrected = await _ask_corrections(exchange, prompt, answer, asked)
        hopeless |= asked.keys() - corrected.keys()
        for (name, index), item in corrected.items():
            answer[name][index] = item
        faults = _by_item(await aside(find_problems, answer, schema, check))
    rejected = {compact(each): each for key, own in faults.items() for each in [_rejection(answer, key, own)]}
    kept = {name: [item for i, item in enumerate(answer[name]) if (name, i) not in faults] for name in lists}
    return answer | kept, list(rejected.values())


async def _ask_corrections(
    exchange: Exchange, prompt: Prompt, answer: Json, faults: dict[ItemKey, list[Problem]]
) -> dict[ItemKey, Any]:
    """A fresh call that holds only the wrong items, their errors and their files."""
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
        return {}
    members = (await aside(salvage, reply.text, keys)).members
    found = {keys[label]: item for label, item in members.items() if label in keys and item is not None}
    return {(name, index): prompt.schema.tidied({name: [item]})[name][0] for (name, index), item in found.items()}


def _by_item(problems: Iterable[Problem]) -> dict[ItemKey, list[Problem]]:
    faults = defaultdict(list)
    for problem in problems:
        if problem.item:
            faults[problem.item].append(problem)
    return dict(faults)


def _rejection(answer: Json, key: ItemKey, problems: list[Problem]) -> Json:
    item = answer[key[0]][key[1]]
    fields = item if isinstance(item, dict) else {}
    title = fields.get("title") or fields.get("path") or compact(item)
    reason = " ".join(problem.message for problem in problems)
    return without_empty({"title": clip(str(title), 200), "reason": clip(reason, 600)})
