"""Having a model write files for the project, checked and staged."""

import asyncio
import difflib
import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from gemini_wrapper.context.documents import DRAFT, Document
from gemini_wrapper.context.layout import folders_above
from gemini_wrapper.context.shards import Shard
from gemini_wrapper.context.tree import Target, Tree
from gemini_wrapper.engine.job import Job
from gemini_wrapper.errors import InputError, InvalidAnswerError
from gemini_wrapper.results import CheckName, Json, Listing, Staged, clip, counted, without_empty
from gemini_wrapper.validation.code import code_problems
from gemini_wrapper.validation.conventions import Conventions
from gemini_wrapper.validation.problems import Problem

GUIDES = ("agents.md", "claude.md", "gemini.md")
NEIGHBOURS = 2
NEIGHBOURS_TRIED = 20
NEIGHBOUR_TOKENS = 4_000


@dataclass(frozen=True)
class Author:
    job: Job
    tree: Tree

    async def targets(self, paths: Sequence[str]) -> list[Target]:
        targets = await asyncio.to_thread(self.tree.targets, paths)
        names = Counter(target.path for target in targets)
        folders = {folder for name in names for folder in folders_above(name)}
        for name, count in names.items():
            if count > 1 or name in folders:
                raise InputError(f"{name} is named twice, or as both a file and a folder.")
        return targets

    async def models(self, target: Target) -> list[Document]:
        """What shows how the project wants this file written: its guides, and a few small files like it nearby."""
        return await asyncio.to_thread(lambda: [*self.guides(target.path), *self._neighbours(target)])

    def guides(self, path: str) -> list[Document]:
        folders = {"", *folders_above(path)}
        return self.tree.documents(each for each in self._guides if each != path and posixpath.dirname(each) in folders)

    def conventions(self, target: Target) -> Conventions:
        conventions = Conventions(self.tree.base, target.path, self.job.settings.lint_commands)
        self.job.ledger.ran.update(("format", "patterns") if conventions else ("format",))
        return conventions

    async def write(
        self,
        template: str,
        target: Target,
        variables: Json,
        shard: Shard,
        check: Callable[[str], Iterable[Problem]] = lambda _: (),
    ) -> Staged:
        """A file that stays wrong is staged too, with its problems, to be read or corrected but not applied."""
        conventions = await asyncio.to_thread(self.conventions, target)

        def problems(text: str) -> Iterator[Problem]:
            yield from self.problems(target, text, conventions)
            yield from check(text)

        variables = {
            **variables,
            "path": target.path,
            "exists": target.original is not None,
            "style": conventions.style,
        }
        is_markdown = target.path.lower().endswith((".md", ".mdx", ".markdown"))
        try:
            return target.staged(
                await self.job.write(template, variables, shard=shard, check=problems, is_markdown=is_markdown)
            )
        except InvalidAnswerError as error:
            if not isinstance(error.answer, str):
                raise
            self.job.ledger.fail(error)
            return target.staged(error.answer, list(error.problems))

    def problems(self, target: Target, text: str, conventions: Conventions, *, style: bool = True) -> Iterator[Problem]:
        original = target.original.text if target.original else None
        yield from code_problems(target.path, text, original)
        yield from conventions.style_problems(text, original) if style else ()
        yield from conventions.lint_problems(text)

    @cached_property
    def _guides(self) -> list[str]:
        return [path for path in self.tree.sendable if posixpath.basename(path).lower() in GUIDES]

    def _neighbours(self, target: Target) -> list[Document]:
        suffix = posixpath.splitext(target.path)[1]
        if target.original or not suffix:
            return []
        alike = [path for path in self.tree.sendable if path.endswith(suffix)]
        nearest: dict[str, None] = {}
        for folder in reversed(["", *(f"{each}/" for each in folders_above(target.path))]):
            below = (path for path in alike if path.startswith(folder)) if len(nearest) < NEIGHBOURS_TRIED else ()
            nearest |= dict.fromkeys(sorted(below, key=lambda path: (path.count("/"), path)))
        documents = self.tree.documents(list(nearest)[:NEIGHBOURS_TRIED])
        return [each for each in documents if 20 < each.tokens <= NEIGHBOUR_TOKENS][:NEIGHBOURS]


def draft(path: str, text: str) -> Document:
    return Document(path, text, note=DRAFT)


def fail_for_invalid(job: Job, staged: Mapping[str, Staged], *, check: CheckName = "format") -> None:
    if invalid := [path for path, file in staged.items() if file.problems]:
        message = f"{counted(len(invalid), 'file')} cannot be applied: {', '.join(invalid)}."
        job.ledger.fail(InvalidAnswerError(message, checks=[check]))


def files_listing(staged: Mapping[str, Staged]) -> Listing:
    return Listing(items=[_described(path, file) for path, file in staged.items()], brief=("path", "change", "valid"))


def _described(path: str, file: Staged) -> Json:
    lines = (file.text or "").splitlines()
    item: Json = {"path": path, "lines": len(lines), "change": file.change, "valid": not file.problems}
    if file.change == "modified":
        kept = sum(
            each.size
            for each in difflib.SequenceMatcher(None, (file.original or "").splitlines(), lines).get_matching_blocks()
        )
        item |= {"added": len(lines) - kept, "removed": len((file.original or "").splitlines()) - kept}
    return without_empty(item | {"problems": [clip(problem, 300) for problem in file.problems[:5]]})
