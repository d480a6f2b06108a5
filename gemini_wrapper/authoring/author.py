"""Writing one file, and the account of all that a job has staged."""

import posixpath
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.prompts import Variables
from gemini_wrapper.asking.text_answer import Text, last_draft
from gemini_wrapper.domain.reply import CheckName
from gemini_wrapper.domain.results import StagedFile
from gemini_wrapper.domain.staged import Staged
from gemini_wrapper.errors import InputError, InvalidAnswerError
from gemini_wrapper.formatting import clip, counted
from gemini_wrapper.line_diff import LineDiff
from gemini_wrapper.project.documents import DRAFT, Document
from gemini_wrapper.project.layout import folders_above
from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.project.tree import Target, Tree
from gemini_wrapper.validation.code import code_problems
from gemini_wrapper.validation.conventions import Conventions
from gemini_wrapper.validation.problems import Problem
from gemini_wrapper.validation.removals import declared_in, removal_problems, removed_from

GUIDES = ("agents.md", "claude.md", "gemini.md")
NEIGHBOURS = 2
NEIGHBOURS_TRIED = 20
NEIGHBOUR_TOKENS = 4_000


@dataclass(frozen=True)
class Author:
    job: Job
    tree: Tree
    _assumed: dict[str, str | None] = field(default_factory=dict)
    """The encoding of each original, where that is not certain."""
    _conventions: dict[str, Conventions] = field(default_factory=dict)

    async def targets(self, paths: Sequence[str]) -> list[Target]:
        targets = await self.job.compute(self.tree.targets, paths)
        names = Counter(target.path for target in targets)
        folders = {folder for name in names for folder in folders_above(name)}
        for name, count in names.items():
            if count > 1 or name in folders:
                raise InputError(f"{name} is named twice, or as both a file and a folder.")
        return targets

    async def models(self, target: Target) -> list[Document]:
        """What shows how the project wants this file written: its guides, and a few small files like it nearby."""
        return await self.job.compute(lambda: [*self.guides(target.path), *self._neighbours(target)])

    def guides(self, path: str) -> list[Document]:
        folders = {"", *folders_above(path)}
        return self.tree.documents(each for each in self._guides if each != path and posixpath.dirname(each) in folders)

    def conventions(self, path: str) -> Conventions:
        if path not in self._conventions:
            self._conventions[path] = Conventions(self.tree.base, path, self.job.settings.lint_commands)
        return self._conventions[path]

    async def write(
        self,
        template: str,
        target: Target,
        variables: Variables,
        shard: Shard,
        check: Callable[[str], Iterable[Problem]] = lambda _: (),
        earlier: Staged | None = None,
    ) -> Outcome[Staged | None]:
        """A file that stays wrong is staged too, with its problems, to be read or corrected but not applied.

        `earlier` is the draft that the model is to change, from which nothing may vanish either.
        """
        path, kept = target.path, earlier.text if earlier and not earlier.problems else None
        style = (await self.job.compute(self.conventions, path)).style

        def problems(text: Text) -> Iterator[Problem]:
            declared = {*declared_in(text.remarks), *(earlier.removed if earlier else ())}
            yield from self.problems(target, text.body, declared=declared)
            if kept and not target.original:
                yield from removal_problems(path, removed_from(path, kept, text.body), declared)
            yield from check(text.body)

        variables = {**variables, "path": path, "exists": bool(target.original or kept), "style": style}
        is_markdown = path.lower().endswith((".md", ".mdx", ".markdown"))
        written = await self.job.write(template, variables, shard=shard, check=problems, is_markdown=is_markdown)
        text, faults = last_draft(written)
        staged = await self.job.compute(self.staged, target, text.body, faults) if text else None
        return Outcome(staged, written.tally, written.error)

    def staged(self, target: Target, text: str | None, problems: Sequence[str] = ()) -> Staged:
        original = target.original.text if target.original else None
        self._assumed[target.path] = target.original.assumed_encoding if target.original else None
        removed = removed_from(target.path, original, text) if original and text is not None and not problems else []
        return Staged(
            text=text, original=original, base_hash=target.base_hash, problems=list(problems), removed=removed
        )

    def problems(
        self, target: Target, text: str, *, declared: Collection[str] | None, style: bool = True, prefix: str = ""
    ) -> Iterator[Problem]:
        """`declared` is None where the caller's request itself says what is replaced."""
        path, original = target.path, target.original.text if target.original else None
        yield from (faults := list(code_problems(path, text, original)))
        if original and declared is not None and not any(each.check == "format" for each in faults):
            yield from removal_problems(path, removed_from(path, original, text), declared, prefix=prefix)
        yield from self.conventions(path).style_problems(text, original) if style else ()
        yield from self.conventions(path).lint_problems(text)

    async def account_for(
        self, staged: Mapping[str, Staged], *, check: CheckName = "format"
    ) -> Outcome[list[StagedFile]]:
        tally = Tally(ran={"format", "scope"} if staged else set())
        tally.ran |= {"patterns"} if any(self._conventions.values()) else set()
        if invalid := [path for path, file in staged.items() if file.problems]:
            message = f"{counted(len(invalid), 'file')} cannot be applied: {', '.join(invalid)}."
            tally.fail(InvalidAnswerError(message, checks=[check]))
        for path in (path for path, file in staged.items() if any(map(PLACEHOLDER.match, file.removed))):
            tally.warn(f"Applying {path} removes a secret from it. Save the value first if this is its only copy.")
        if assumed := [f"{path} as {self._assumed[path]}" for path in staged if self._assumed.get(path)]:
            tally.warn(f"The encoding had to be assumed: {', '.join(assumed)}.")
        return tally.outcome(await self.job.compute(lambda: [_described(path, file) for path, file in staged.items()]))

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


def _described(path: str, file: Staged) -> StagedFile:
    old, new = (file.original or "").splitlines(), (file.text or "").splitlines()
    kept = LineDiff(old, new).kept if file.change == "modified" else None
    return StagedFile(
        path=path,
        lines=len(new),
        change=file.change,
        valid=not file.problems,
        added=None if kept is None else len(new) - kept,
        removed=None if kept is None else len(old) - kept,
        removed_names=file.removed,
        problems=[clip(problem, 300) for problem in file.problems[:5]],
    )
