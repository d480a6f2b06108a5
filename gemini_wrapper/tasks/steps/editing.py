"""The project as a delegate sees it, and its edits as staged files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.selecting import Selection
from gemini_wrapper.context.tree import Target
from gemini_wrapper.engine.job import Job
from gemini_wrapper.errors import InputError
from gemini_wrapper.programs import is_agent_configuration
from gemini_wrapper.results import Staged
from gemini_wrapper.tasks.steps.authoring import Author


@dataclass(frozen=True)
class Project:
    author: Author
    documents: dict[str, Document]

    @classmethod
    async def read(cls, job: Job) -> Self:
        author = Author(job, await job.tree())
        documents = (await job.gather(Selection((".",), from_cwd=True))).documents if author.tree.sendable else ()
        return cls(author, {each.path: each for each in documents if not is_agent_configuration(each.path)})

    def carried(self, staged: Mapping[str, Staged]) -> dict[str, Staged]:
        """Earlier edits, except to files that have changed on disk since, as by applying them."""
        carried = {}
        for path, file in staged.items():
            now = self.documents.get(path)
            if file.base_hash == (now and now.content_hash):
                carried[path] = file
            elif file.text != (now and now.text):
                self.author.job.ledger.warn(
                    f"{path} has changed on disk, so this turn starts from that, not from the earlier edit."
                )
        return carried

    def target(self, path: str) -> Target:
        """As it was when the project was read, so that a change made since then stops the applying."""
        # A delegate's `@types` is a name, where a user's `@src` may be a mention.
        (target,) = self.author.tree.targets([f"./{path}" if path.startswith("@") else path])
        if is_agent_configuration(target.path) or (target.original and target.path not in self.documents):
            raise InputError(f"{path} is a file that a delegate is not shown, and so may not write.")
        original = self.documents.get(target.path)
        return replace(target, original=original, base_hash=original.content_hash if original else None)

    def staged(self, edits: Mapping[str, str | None]) -> dict[str, Staged]:
        """An edit that is wrong or not allowed is staged with its problems."""
        staged = {}
        for path, text in sorted(edits.items()):
            try:
                target = self.target(path)
            except InputError as refusal:
                staged[path] = Staged(text=text and Document(path, text).masked().text, problems=[str(refusal)])
                continue
            problems = () if text is None else self.author.problems(target, text, self.author.conventions(target))
            if (file := target.staged(text, [each.message for each in problems])).change != "unchanged":
                staged[target.path] = file
        return staged
