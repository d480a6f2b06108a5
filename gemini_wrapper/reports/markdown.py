"""The report: the whole result as Markdown, in which nothing that a model or a file said is markup."""

import re
from collections.abc import Iterator

from gemini_wrapper.domain.findings import SEVERITIES
from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.domain.stored import Listing, StoredResult
from gemini_wrapper.formatting import Json, without_empty
from gemini_wrapper.reports.plain import facts, in_words, is_cited, label, place, visible

_CODE_SPAN = re.compile(r"(?<![`\\])(`[^`\n|]+`)(?!`)")
_MARKUP = re.compile(r"[\\`*\[<|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[ \t]*[#>=+-]", re.MULTILINE)
_PLACE_FIELDS = ("path", "cell", "page", "line", "also_at", "quote", "unquoted", "related", "removed")


def markdown(title: str, frame: Reply, result: StoredResult) -> str:
    blocks = [f"# {_line(title)}", "\n".join(f"- **{name}:** {_line(value)}" for name, value in facts(frame))]
    for name, value in without_empty(result.head).items():
        blocks += [f"## {label(name)}", _text(in_words(value))]
    if result.diagram:
        blocks += ["## Imports", "From the syntax trees, not from the model.", _mermaid(result.diagram)]
    for name, listing in result.lists.items():
        if listing.items:
            blocks.append(f"## {label(name)} ({len(listing.items):,})")
            blocks += _cited(listing.items) if is_cited(listing.items) else [_table(listing)]
    for path, file in result.staged.items():
        blocks += [f"## Staged: {_line(path)}", _fenced(file.diff(path).rstrip("\n") or "No change.")]
    return "\n\n".join(blocks) + "\n"


def _mermaid(edges: list[tuple[str, str, int]]) -> str:
    nodes = {
        name: f"n{number}" for number, name in enumerate(dict.fromkeys(name for edge in edges for name in edge[:2]))
    }
    # Mermaid reads a label as markup, except for its numbered entities.
    plain = {name: re.sub(r"[^A-Za-z0-9/. -]", lambda mark: f"#{ord(mark[0])};", name) for name in nodes}
    labels = [f'{node}["{plain[name]}"]' for name, node in nodes.items()]
    arrows = [
        f"{nodes[source]} -->{f'|{count}|' if count > 1 else ''} {nodes[target]}" for source, target, count in edges
    ]
    return "\n".join(["```mermaid", "flowchart LR", *(f"  {line}" for line in labels + arrows), "```"])


def _cited(items: list[Json]) -> Iterator[str]:
    yield "Each quote is the file's own text. That proves the place, not the claim."
    for item in sorted(items, key=lambda item: SEVERITIES.index(item.get("severity", "info"))):
        rest = {name: value for name, value in item.items() if name not in _PLACE_FIELDS}
        heading = next((rest.pop(name) for name in ("title", "claim", "test", "symbol") if name in rest), None)
        yield f"### {_line(heading or place(item))}"
        if tags := [rest.pop(name) for name in ("severity", "category", "status", "id") if name in rest]:
            yield _line(" · ".join(tags))
        if "description" in rest:
            yield _text(rest.pop("description"))
        for each in (item, *item.get("related", ())):
            also = f" (also at {in_words(each['also_at'])})" if "also_at" in each else ""
            note = " (no quote)" if "unquoted" in each else " (removed)" if "removed" in each else ""
            if "path" in each:
                yield f"**{_line(place(each))}**{also}{note}"
            if "quote" in each:
                yield _fenced(each["quote"])
        yield from (f"**{label(name)}:** {_text(in_words(value))}" for name, value in rest.items())


def _table(listing: Listing) -> str:
    columns, items = listing.columns(), listing.items
    rows = [[label(name) for name in columns], ["---"] * len(columns)]
    rows += [[_line(in_words(item.get(name, ""))) for name in columns] for item in items]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _fenced(code: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}\n{visible(code)}\n{fence}"


def _line(text: str) -> str:
    return _text(" ".join(text.split()))


def _text(text: str) -> str:
    """Everything is escaped but inline code, which shows as text anyway."""
    parts = _CODE_SPAN.split(visible(text))
    parts[::2] = [_MARKUP.sub(lambda match: f"{match[0][:-1]}\\{match[0][-1]}", part) for part in parts[::2]]
    return "".join(parts)
