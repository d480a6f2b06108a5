"""Taking a text out of a reply, and joining a continuation to it with nothing doubled or lost."""

import re
from dataclasses import dataclass

ANCHOR_LINES = 3
ANCHOR_CHARACTERS = 40
LOOP_CHARACTERS = 400

_PREAMBLE = r"(?:[A-Z][^\n`]{0,200}[:.]\n+)?"
_INTRODUCTION = r"(?:(?:Here|Sure|Below|Certainly)\b[^\n`]{0,200}[:.]\n+)?"
_REMARK = r"(?:\n+[A-Z][^\n]{0,200}[.!?])?"
_FENCE = "`{3,}|~{3,}"
_RECEIPTS = re.compile(r"(?m)^.*RECEIPT-[0-9a-f]{0,8}.*\n?")


@dataclass(frozen=True)
class Markers:
    begin: str
    end: str


@dataclass(frozen=True)
class Unwrapped:
    text: str
    ended: bool
    """Whether the end marker was there."""


def unwrap(reply: str, markers: Markers, *, may_open_with_fence: bool, may_be_cut: bool) -> Unwrapped:
    """The text between the markers, either of which may be missing, without a fence that the model added."""
    ending = re.search(rf"[`*]*{markers.end}", reply)
    text = reply[: ending.start()] if ending else reply
    beginning = re.search(rf"{markers.begin}[`* ]*(\n|\Z)", text)
    outside, text = (text[: beginning.start()], text[beginning.end() :]) if beginning else ("", _RECEIPTS.sub("", text))
    text = re.sub(rf"(?m)^</?repeat-{markers.end[4:]}>\n?", "", text)
    last = text[text.rfind("\n") + 1 :]
    is_open = may_be_cut and not ending
    if is_open and last and not beginning and markers.begin.startswith(last):
        return Unwrapped("", ended=False)  # Cut inside the opening marker, so all before it is preamble.
    if is_open and markers.end.startswith(last):
        text = text.removesuffix(last)

    fence = None if ending else re.search(rf"(?m)^({_FENCE})\S*\s*\Z", outside)
    opening = re.match(
        rf"\s*{_INTRODUCTION if beginning else _PREAMBLE}({_FENCE}) ?([\w+#.-]*)(?:[ :][^\n`]*)?\n", text
    )
    if opening and (not may_open_with_fence or _wraps_markdown(opening[2], text[opening.end() :])):
        fence, text = opening, text[opening.end() :]
    if fence:
        remark = "" if may_open_with_fence else _REMARK
        closed = re.sub(rf"(?m)^(?:{fence[1]} *{remark}\s*|`+)\Z", "", text)
        text = without_stray_fence(text) if may_open_with_fence and not is_open else closed
    return Unwrapped(text, ending is not None)


def outside(reply: str, markers: Markers) -> str:
    before, has_begin, _ = reply.partition(markers.begin)
    return f"{before if has_begin else ''}\n{reply.partition(markers.end)[2]}"


def _wraps_markdown(language: str, rest: str) -> bool:
    """Whether a fence that has just opened is around the whole page, and not the first of its examples."""
    is_page = language in ("markdown", "md") or (
        not language and re.match(r"#{1,6} .*\n\n|---\n|\[!\[|<(h1|p|div)\b", rest)
    )
    return bool(is_page) and _fence_left_open(rest) is not False


def _fence_left_open(page: str) -> bool | None:
    """True if a block opens only at its end, as the end of a wrapper does. False if that end came earlier."""
    opened = None
    for fence in re.finditer(rf"(?m)^({_FENCE})(.*)$", page):
        if opened is None:
            opened = fence
        elif fence[1].startswith(opened[1]):
            if fence[2].strip():
                return False
            opened = None
    if opened is None or opened[2].strip():
        return None
    return bool(re.fullmatch(rf"{_REMARK}\s*", page[opened.end() :])) or None


def without_stray_fence(page: str) -> str:
    """A wrapper that opened before a cut closes in the continuation."""
    return re.sub(rf"(?m)^(?:{_FENCE}) *{_REMARK}\s*\Z", "", page) if _fence_left_open(page) else page


def whole_lines(text: str) -> str:
    return text[: text.rfind("\n") + 1]


def anchor_of(lines: str) -> str:
    """The last few of these whole lines: enough of them to occur nowhere earlier."""
    start = len(lines)
    while start:
        start = lines.rfind("\n", 0, start - 1) + 1
        anchor = lines[start:]
        is_distinct = anchor.count("\n") >= ANCHOR_LINES and len("".join(anchor.split())) >= ANCHOR_CHARACTERS
        if is_distinct and anchor[0] != "\n" and f"\n{lines}".find(f"\n{anchor}") == start:
            return anchor
    return lines


def continuation(anchor: str, reply: str) -> str | None:
    """What `reply` adds after the anchor. None if it lacks that, since then nothing shows where it belongs."""
    position = f"\n{reply}\n".find(f"\n{anchor}")
    return None if position < 0 else reply[position + len(anchor) :]


def is_loop(lines: str, addition: str) -> bool:
    return len(addition) > LOOP_CHARACTERS and whole_lines(addition) in lines
