"""The short reply: as much of a result as fits, with the rest counted."""

from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.domain.stored import Listing, StoredResult
from gemini_wrapper.formatting import Json, clip, clip_strings, compact, without_empty

REPLY_CHARACTERS = 12_000
_RESERVED = 400  # For `omitted`, `next`, and the names of the lists.
_LONGEST_STRING_IN_ITEM = 1_200


def shortened(frame: Reply, result: StoredResult) -> Reply:
    """`frame` with the result filled in."""
    shown = {name: each for name, each in result.lists.items() if each.items[: each.shown]}
    room = REPLY_CHARACTERS - _RESERVED - len(compact(frame.payload())) - len(result.advice or "")
    wanted = {name: _size(each.items[: each.shown], room) for name, each in shown.items()}
    body, omitted = _fit_head(without_empty(result.head), max(room * 3 // 5, room - sum(wanted.values())))
    room -= len(compact(body))
    # Smaller lists go first, so that what they leave over goes to the larger.
    fitted = {}
    for rank, name in enumerate(sorted(shown, key=wanted.__getitem__)):
        fitted[name] = _fit_items(shown[name], room // (len(shown) - rank))
        room -= len(compact(fitted[name]))
    omitted |= {
        name: left for name, each in shown.items() if (left := len(each.items[: each.shown]) - len(fitted[name]))
    }
    is_cut = omitted or any(fitted[name] != each.items[: each.shown] for name, each in shown.items())
    more = f'gemini_status(session_id="{frame.session_id}") pages the whole result.' if is_cut else None
    update = {"result": body | {name: fitted[name] for name in shown}, "omitted": omitted}
    return frame.model_copy(update=update | {"next": frame.next or more or result.advice})


def _size(items: list[Json], enough: int) -> int:
    total = 2
    for item in items:
        total += len(compact(item)) + 1
        if total > enough:
            break
    return total


def _fit_head(head: Json, room: int) -> tuple[Json, dict[str, int]]:
    """A text that is too long is cut, and any other value is left out whole."""
    fitted, omitted = {}, {}
    for rank, name in enumerate(sorted(head, key=lambda name: len(compact(head[name])))):
        value, share = head[name], room // (len(head) - rank) - len(name) - 4
        if isinstance(value, str):
            while (size := len(compact(value))) > share and len(value) > 1:
                value = clip(value, max(1, len(value) * share // size - 1))
            if value != head[name]:
                omitted[f"{name}_characters"] = len(head[name]) - len(value) + 1
        elif len(compact(value)) > share:
            omitted[f"{name}_characters"] = len(compact(value))
            continue
        fitted[name] = value
        room -= len(compact({name: value}))
    return {name: fitted[name] for name in head if name in fitted}, omitted


def _fit_items(listing: Listing, room: int) -> list[Json]:
    """All in full if they fit; else the first few in full, then as many as fit in brief."""
    items = listing.items[: listing.shown]
    if _size(items, room) <= room:
        return items
    briefs = ({name: item[name] for name in listing.brief if name in item} for item in items)
    room_for_full = max(room // 2, room - _size(list(briefs), room)) if listing.brief else room
    fitted, used = [], 2
    for item in items:
        entry = clip_strings(item, _LONGEST_STRING_IN_ITEM)
        if listing.brief and used + len(compact(entry)) > room_for_full:
            entry = clip_strings({name: item[name] for name in listing.brief if name in item}, 300)
            room_for_full = 0
        used += len(compact(entry)) + 1
        if used > room:
            break
        fitted.append(entry)
    return fitted
