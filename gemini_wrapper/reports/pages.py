"""The whole result, a page at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.errors import InputError
from gemini_wrapper.formatting import Json, clip, clip_strings, compact, without_empty
from gemini_wrapper.hashing import digest

PAGE_CHARACTERS = 30_000
_RESERVED = 600
_CHUNK = 3_000  # Even a text of nothing but control characters fits a page when escaped.


@dataclass(frozen=True)
class Filter:
    severities: Sequence[str] = ()
    path: str | None = None

    def __bool__(self) -> bool:
        return bool(self.severities or self.path)

    def keeps(self, item: Json) -> bool:
        if self.severities and item.get("severity") not in self.severities:
            return False
        folder = (self.path or "").replace("\\", "/").removeprefix("./").rstrip("/")
        return folder in ("", ".") or f"{item.get('path')}/".startswith(f"{folder}/")


def page(frame: Reply, result: StoredResult, *, cursor: str | None, only: Filter, version: str) -> Reply:
    """`version` names this result, so that a cursor into an earlier one is refused."""
    stamp = digest(version, repr(only))[:6]
    start = _position(cursor, stamp) if cursor else 0
    if start:
        frame = Reply(status=frame.status, session_id=frame.session_id)
    room = full_room = PAGE_CHARACTERS - _RESERVED - len(compact(frame.payload()))
    body: Json = {}
    entries = list(_entries(result, only))
    end = start
    for name, value, is_item in entries[start:]:
        limit = full_room
        while len(compact(value)) > full_room - 100:  # The report has an item that no page can hold.
            limit //= 2
            value = _shortened(value, limit)
        room -= len(compact(value)) + (1 if name in body else len(name) + 6)
        if room < 0:
            break
        if is_item:
            body.setdefault(name, []).append(value)
        else:
            body[name] = body[name] + value if name in body else value
        end += 1
    if end >= len(entries):
        return frame.model_copy(update={"result": body})
    following = f"{end}-{stamp}"
    same = " with the same filters" if only else ""
    advice = f'gemini_status(session_id="{frame.session_id}", cursor="{following}"){same} gives the next page.'
    return frame.model_copy(update={"result": body, "cursor": following, "next": advice})


def _entries(result: StoredResult, only: Filter) -> Iterator[tuple[str, object, bool]]:
    """A long text comes in chunks to be joined, and any other long value as chunks of its JSON."""
    diffs = (file.diff(path) for path, file in result.staged.items() if only.path and only.keeps({"path": path}))
    for name, value in without_empty({"diff": "".join(diffs)} if only else result.head).items():
        if not isinstance(value, str) and len(compact(value)) <= _CHUNK * 5:
            yield name, value, False
            continue
        key, text = (name, value) if isinstance(value, str) else (f"{name}_json", compact(value))
        for start in range(0, len(text) or 1, _CHUNK):
            yield key, text[start : start + _CHUNK], False
    for name, listing in result.lists.items():
        yield from ((name, item, True) for item in listing.items if only.keeps(item))


def _shortened(item: object, limit: int) -> Json:
    assert isinstance(item, dict)
    fields = {name: value[: limit // 20] if isinstance(value, list) else value for name, value in item.items()}
    fields = clip_strings(fields, limit)
    as_text = {name: clip(text, limit) for name, value in fields.items() if len(text := compact(value)) > 10 * limit}
    return {**fields, **as_text, "shortened": True}


def _position(cursor: str, stamp: str) -> int:
    match = re.fullmatch(rf"(\d{{1,9}})-{stamp}", cursor.strip())
    if match is None:
        raise InputError("This cursor belongs to other filters, or the result has changed. Start again without it.")
    return int(match[1])
