"""Documentation of every public symbol: as a reference page, or as comments in the code."""

import itertools
from collections.abc import Iterator, Sequence

from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.domain.answers import SymbolsAnswer
from gemini_wrapper.errors import InputError
from gemini_wrapper.project.documents import Document, outlined
from gemini_wrapper.project.layout import is_test
from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.project.shards import Piece
from gemini_wrapper.project.tree import Target
from gemini_wrapper.reading.descriptions import Describer, Subject
from gemini_wrapper.syntax.comments import COMMENTABLE, uncommented, with_comments
from gemini_wrapper.syntax.outline import Definition
from gemini_wrapper.syntax.parse_pool import parse_each
from gemini_wrapper.tasks.document.documenter import Documenter, Written
from gemini_wrapper.validation.problems import Problem

# The answer is nearly as long as the code, so these shards are small.
SYMBOL_TOKENS = 25_000
SYMBOL_FILES = 40

Symbols = dict[Document, dict[str, Definition]]
"""By name, for each file that has any."""


async def write_reference(
    documenter: Documenter, target: Target, name: str, documents: Sequence[Document]
) -> Outcome[Written]:
    tally, job = Tally(), documenter.author.job
    symbols = await job.compute(_public, documents)
    texts = tally.add(await _describe(documenter, symbols, target))
    page = await job.compute(_reference_page, name, symbols, texts)
    staged = {target.path: tally.add(await documenter.stage(target, page))} if texts else {}
    return tally.outcome(Written(staged, missed=_missed(symbols, texts)))


async def write_comments(documenter: Documenter, documents: Sequence[Document]) -> Outcome[Written]:
    tally, author = Tally(), documenter.author
    paths = [each.path for each in documents if each.language in COMMENTABLE and not each.sections]
    targets = {each.original: each for each in await author.targets(paths) if each.original}
    if not targets:
        raise InputError("jsdoc comments JavaScript, TypeScript and Python, and the scope has none. Use api.")
    symbols = await author.job.compute(_without_comments, list(targets))
    if not symbols:
        tally.warn("Every public symbol has a comment already.")
        return tally.outcome(Written({}))
    texts = tally.add(await _describe(documenter, symbols, next(iter(targets.values()))))
    calls = {
        targets[each]: (each.text, each.language, own)
        for each, names in symbols.items()
        if (own := {name: texts[each.path, name] for name in names if (each.path, name) in texts})
    }
    commented = zip(calls, await author.job.compute(parse_each, with_comments, list(calls.values())), strict=True)
    staged = {target.path: tally.add(await documenter.stage(target, text)) for target, text in commented}
    return tally.outcome(Written(staged, missed=_missed(symbols, texts)))


async def _describe(documenter: Documenter, symbols: Symbols, target: Target) -> Outcome[dict[Subject, str]]:
    if not symbols:
        raise InputError("The scope has no public symbol in a language that can be parsed, outside its tests.")
    tally, author = Tally(), documenter.author
    conventions = await author.job.compute(author.conventions, target.path)
    guides = await author.job.compute(author.guides, target.path)

    def within(piece: Piece) -> list[str]:
        lines = range(piece.first_line, piece.last_line + 1)
        return [name for name, each in symbols[piece.document].items() if each.first_line in lines]

    def check(text: str) -> Iterator[Problem]:
        return itertools.chain(documenter.text_problems(text), conventions.line_problems(text))

    variables = {**documenter.variables, "style": conventions.style, "guides": guides}
    describer = Describer(author.job, SymbolsAnswer, within, variables, check)
    return tally.outcome(
        tally.add(await describer.describe(list(symbols), tokens=SYMBOL_TOKENS, files=SYMBOL_FILES)).texts
    )


def _missed(symbols: Symbols, texts: dict[Subject, str]) -> list[Subject]:
    return [(each.path, name) for each, names in symbols.items() for name in names if (each.path, name) not in texts]


def _reference_page(name: str, symbols: Symbols, texts: dict[Subject, str]) -> str:
    blocks = [f"# {name} API"]
    for document, own in symbols.items():
        blocks += [f"## `{document.path}`"]
        for symbol in own.values():
            fence = "````" if "```" in symbol.signature else "```"
            blocks += [
                f"{'####' if symbol.member else '###'} `{symbol.name}`",
                f"{fence}{document.language}\n{PLACEHOLDER.sub('…', symbol.signature)}\n{fence}",
            ]
            blocks.append(texts.get((document.path, symbol.name), "Not documented.").strip())
    return "\n\n".join(blocks) + "\n"


def _public(documents: Sequence[Document]) -> Symbols:
    """Outside tests, and without a class's plain attributes."""
    return {
        document: {each.name: each for each in own}
        for document in outlined([each for each in documents if not is_test(each.path)])
        if (own := [d for d in document.outline.definitions if d.public and not (d.member and d.kind == "assignment")])
    }


def _without_comments(documents: Sequence[Document]) -> Symbols:
    public = _public(documents)
    names = parse_each(uncommented, [(each.text, each.language) for each in public])
    return {
        document: own
        for (document, symbols), wanted in zip(public.items(), names, strict=True)
        if (own := {name: symbol for name, symbol in symbols.items() if name in wanted})
    }
