"""The project as a delegate sees it, and its edits as staged files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.authoring.author import Author
from gemini_wrapper.domain.staged import Staged
from gemini_wrapper.errors import InputError
from gemini_wrapper.programs import is_agent_configuration
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.selecting import Selection
from gemini_wrapper.project.tree import Target
from gemini_wrapper.validation.removals import declared_in


@dataclass(frozen=True)
class Project:
    author: Author
    documents: dict[str, Document]

    @classmethod
    async def read(cls, job: Job) -> Outcome[Self]:
        tally, author = Tally(), Author(job, await job.tree())
        corpus = tally.add(await job.gather(Selection((".",), from_cwd=True))) if author.tree.sendable else None
        shown = (each for each in (corpus.documents if corpus else ()) if not is_agent_configuration(each.path))
        return tally.outcome(cls(author, {each.path: each for each in shown}))

    def carried(self, staged: Mapping[str, Staged]) -> Outcome[dict[str, Staged]]:
        """Earlier edits, except to files that have changed on disk since, as by applying them."""
        tally, carried = Tally(), {}
        for path, file in staged.items():
            now = self.documents.get(path)
            if file.base_hash == (now and now.content_hash):
                carried[path] = file
            elif file.text != (now and now.text):
                tally.warn(f"{path} has changed on disk, so this turn starts from that, not from the earlier edit.")
        return tally.outcome(carried)

    def target(self, path: str) -> Target:
        """As it was when the project was read, so that a change made since then stops the applying."""
        # A delegate's `@types` is a name, where a user's `@src` may be a mention.
        (target,) = self.author.tree.targets([f"./{path}" if path.startswith("@") else path])
        if is_agent_configuration(target.path) or (target.original and target.path not in self.documents):
            raise InputError(f"{path} is a file that a delegate is not shown, and so may not write.")
        return replace(target, original=self.documents.get(target.path))

    def staged(self, edits: Mapping[str, str | None], remarks: str, earlier: Mapping[str, Staged]) -> dict[str, Staged]:
        """An edit that is wrong or not allowed is staged with its problems."""
        staged = {}
        for path, text in sorted(edits.items()):
            try:
                target = self.target(path)
            except InputError as refusal:
                staged[path] = Staged(text=text and Document(path, text).masked().text, problems=[str(refusal)])
                continue
            declared = {*declared_in(remarks, path), *(earlier[path].removed if path in earlier else ())}
            problems = () if text is None else self.author.problems(target, text, declared=declared, prefix=f"{path}: ")
            if (file := self.author.staged(target, text, [each.message for each in problems])).change != "unchanged":
                staged[target.path] = file
        return staged
