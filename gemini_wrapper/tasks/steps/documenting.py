"""The three kinds of documentation: a guide in sections, a reference of symbols, and comments in the code."""

import asyncio
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gemini_wrapper.context.documents import Document, outlined
from gemini_wrapper.context.layout import is_test
from gemini_wrapper.context.secret_spans import PLACEHOLDER
from gemini_wrapper.context.shards import Piece
from gemini_wrapper.context.tree import Target
from gemini_wrapper.errors import InputError, InvalidAnswerError
from gemini_wrapper.results import Json, Staged
from gemini_wrapper.syntax.comments import COMMENTABLE, uncommented, with_comments
from gemini_wrapper.syntax.markdown import with_sections
from gemini_wrapper.syntax.outline import Definition
from gemini_wrapper.syntax.spreading import spread
from gemini_wrapper.tasks.steps.authoring import Author, draft
from gemini_wrapper.tasks.steps.briefing import Briefing, brief
from gemini_wrapper.tasks.steps.covering import Coverer, Subject
from gemini_wrapper.validation.code import foreign_secret_problems, placeholder_problems
from gemini_wrapper.validation.examples import example_problems
from gemini_wrapper.validation.imports import ImportChecker
from gemini_wrapper.validation.problems import Problem

SECTION_TOKENS = 100_000
# The answer is nearly as long as the code, so these shards are small.
SYMBOL_TOKENS = 25_000
SYMBOL_FILES = 40

Symbols = dict[Document, dict[str, Definition]]
"""By name, for each file that has any."""


@dataclass(frozen=True)
class Written:
    staged: dict[str, Staged]
    sections: dict[str, str] = field(default_factory=dict)
    missed: list[Subject] = field(default_factory=list)


@dataclass(frozen=True)
class Documenter:
    author: Author
    variables: Json

    async def guide(
        self, target: Target, name: str, documents: Sequence[Document], titles: list[str], earlier: Mapping[str, str]
    ) -> Written:
        job = self.author.job
        conventions = await asyncio.to_thread(self.author.conventions, target)
        extra = [*await asyncio.to_thread(self.author.guides, target.path), *filter(None, [target.original])]
        topics = [f'What the section "{title}" of the documentation must say' for title in titles]
        briefings = await brief(job, documents, topics, tokens=SECTION_TOKENS)

        faults: dict[str, str] = {}

        def check(text: str) -> Iterator[Problem]:
            if not text.strip():
                yield Problem("completeness", "The section is empty.")
            yield from self._text_problems(text)
            yield from conventions.style_problems(text, None)
            yield from foreign_secret_problems(target.path, text, target.original.text if target.original else "")

        async def write(section: tuple[str, Briefing]) -> str:
            title, briefing = section
            variables = self.variables | {
                "title": title,
                "titles": titles,
                "path": target.path,
                "style": conventions.style,
            }
            variables |= {"notes": briefing.notes, "earlier": title in earlier, "exists": bool(target.original)}
            drafts = [draft(f"{target.path}#{title}", earlier[title])] if title in earlier else []
            try:
                text = await job.write("section", variables, shard=briefing.with_documents(extra + drafts), check=check)
            except InvalidAnswerError as error:
                if not isinstance(error.answer, str):
                    raise
                job.ledger.fail(error)
                text, faults[title] = error.answer, error.problems[0]
            return re.sub(rf"(?i)\A\s*#+ *{re.escape(title)} *\n", "", text).strip()

        texts = await job.each(list(zip(titles, briefings, strict=True)), write)
        sections = {title: text for title, text in zip(titles, texts, strict=True) if text}
        page = with_sections(target.original.text if target.original else f"# {name}\n", sections)
        problems = [
            f"{title}: {faults.get(title, 'It is missing.')}"
            for title in titles
            if title in faults or title not in sections
        ]
        return Written({target.path: await self._staged(target, page, problems)} if sections else {}, sections)

    async def reference(self, target: Target, name: str, documents: Sequence[Document]) -> Written:
        symbols = await asyncio.to_thread(_public, documents)
        texts, missed = await self._describe(symbols, target)
        page = await asyncio.to_thread(_reference_page, name, symbols, texts)
        return Written({target.path: await self._staged(target, page, [], style=False)} if texts else {}, missed=missed)

    async def comments(self, documents: Sequence[Document]) -> Written:
        paths = [each.path for each in documents if each.language in COMMENTABLE and not each.sections]
        targets = {each.original: each for each in await self.author.targets(paths) if each.original}
        if not targets:
            raise InputError("jsdoc comments JavaScript, TypeScript and Python, and the scope has none. Use api.")
        symbols = await asyncio.to_thread(_without_comments, list(targets))
        if not symbols:
            self.author.job.ledger.warn("Every public symbol has a comment already.")
            return Written({})
        texts, missed = await self._describe(symbols, next(iter(targets.values())))
        calls = {
            targets[each]: (each.text, each.language, own)
            for each, names in symbols.items()
            if (own := {name: texts[each.path, name] for name in names if (each.path, name) in texts})
        }
        commented = zip(calls, await asyncio.to_thread(spread, with_comments, list(calls.values())), strict=True)
        staged = {target.path: await self._staged(target, text, [], style=False) for target, text in commented}
        return Written(staged, missed=missed)

    async def _describe(self, symbols: Symbols, target: Target) -> tuple[dict[Subject, str], list[Subject]]:
        documents = list(symbols)
        if not documents:
            raise InputError("The scope has no public symbol in a language that can be parsed, outside its tests.")
        conventions = await asyncio.to_thread(self.author.conventions, target)
        guides = await asyncio.to_thread(self.author.guides, target.path)

        def within(piece: Piece) -> list[str]:
            last = piece.first_line + piece.text.count("\n", 0, -1)
            return [
                name for name, each in symbols[piece.document].items() if piece.first_line <= each.first_line <= last
            ]

        def check(text: str) -> Iterator[Problem]:
            return itertools.chain(self._text_problems(text), conventions.line_problems(text))

        variables = self.variables | {"style": conventions.style, "guides": guides}
        coverer = Coverer(self.author.job, "symbols", within, variables, check)
        await coverer.cover(documents, tokens=SYMBOL_TOKENS, files=SYMBOL_FILES)
        subjects = [(document.path, name) for document in documents for name in symbols[document]]
        return coverer.texts, [subject for subject in subjects if subject not in coverer.texts]

    async def _staged(self, target: Target, text: str, missing: list[str], *, style: bool = True) -> Staged:
        """The parts were checked as the model wrote them. This is the check of the file that code made of them."""
        conventions = await asyncio.to_thread(self.author.conventions, target)
        problems = await asyncio.to_thread(lambda: list(self.author.problems(target, text, conventions, style=style)))
        if problems:
            message = f"{target.path} cannot be applied: {problems[0].message}"
            self.author.job.ledger.fail(InvalidAnswerError(message, checks=[each.check for each in problems]))
        return target.staged(text, missing + [each.message for each in problems])

    def _text_problems(self, text: str) -> Iterator[Problem]:
        yield from placeholder_problems(text, "")
        yield from example_problems(text, self._imports, wanted=self.variables["examples"])

    @cached_property
    def _imports(self) -> ImportChecker:
        return ImportChecker(self.author.tree, {})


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
    names = spread(uncommented, [(each.text, each.language) for each in public])
    return {
        document: own
        for (document, symbols), wanted in zip(public.items(), names, strict=True)
        if (own := {name: symbol for name, symbol in symbols.items() if name in wanted})
    }
