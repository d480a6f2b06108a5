"""The ways of doing a free-form task: with no tools, as an agent in a private copy, or as files in and files out."""

import asyncio
import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gemini_wrapper.context.corpus import masked
from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.selecting import Selection
from gemini_wrapper.context.shards import Shard
from gemini_wrapper.context.tree import Target
from gemini_wrapper.context.workspace import workspace
from gemini_wrapper.engine.exchange import MOST_REPAIRS
from gemini_wrapper.engine.job import Job
from gemini_wrapper.engine.prompts import NO_TOOLS, Tools
from gemini_wrapper.errors import InputError, InvalidAnswerError
from gemini_wrapper.processes import is_agent_configuration
from gemini_wrapper.results import Json, Model, Result, Staged, compact
from gemini_wrapper.tasks.steps.authoring import Author, draft
from gemini_wrapper.tasks.steps.briefing import Briefing, brief, context_documents
from gemini_wrapper.tasks.steps.reading import UNDERSTANDING_TOKENS
from gemini_wrapper.validation.callers_schema import callers_schema
from gemini_wrapper.validation.problems import Problem

INLINE_CONTEXT_CHARACTERS = 20_000
AGENT_CONTEXT_TOKENS = 100_000
_DELETION = re.compile(r"(?m)^DELETE: `?(.+?)`?\n?$")


class Done(Model):
    answer: Any = None
    session_id: str | None = None
    workspace: str | None = None
    staged: dict[str, Staged] = {}
    is_answered: bool = False

    @property
    def problems(self) -> list[str]:
        return [problem for file in self.staged.values() for problem in file.problems]


@dataclass
class Agency:
    job: Job
    variables: Json
    schema: Json | None
    previous: Result

    async def do(self, context: str | None, context_files: Sequence[str]) -> Done:
        if self.schema is not None:
            await asyncio.to_thread(callers_schema, self.schema, with_receipts=False)
        access = self.variables["access"]
        documents = list(await context_documents(self.job, context_files))
        if context and len(context) > INLINE_CONTEXT_CHARACTERS:
            documents, context = [Document("(context)", context), *documents], None
        self.variables |= {"context": context, "is_agent": False}
        if access == "none":
            return await self._answer(await self._brief(documents, UNDERSTANDING_TOKENS))
        author = Author(self.job, await self.job.tree())
        project = await self._project(author)
        if not self.job.offers(access):
            return await self._without_tools(author, project, documents)
        briefing = await self._brief(documents, AGENT_CONTEXT_TOKENS)
        if self.job.plan:
            return await self._answer(briefing)
        done = await self._in_copy(author, project, briefing)
        if invalid := [path for path, file in done.staged.items() if file.problems]:
            self.job.ledger.fail(InvalidAnswerError(f"These files cannot be applied: {', '.join(invalid)}."))
        return done

    async def _project(self, author: Author) -> dict[str, Document]:
        documents = (await self.job.gather(Selection((".",), from_cwd=True))).documents if author.tree.sendable else ()
        return {each.path: each for each in documents if not is_agent_configuration(each.path)}

    def _carried(self, staged: Mapping[str, Staged], project: Mapping[str, Document]) -> dict[str, Staged]:
        """Earlier edits, except to files that have changed on disk since, as by applying them."""
        carried = {}
        for path, file in staged.items():
            now = project.get(path)
            if file.base_hash == (now and now.content_hash):
                carried[path] = file
            elif file.text != (now and now.text):
                self.job.ledger.warn(
                    f"{path} has changed on disk, so this turn starts from that, not from the earlier edit."
                )
        return carried

    async def _brief(self, documents: Sequence[Document], tokens: int) -> Briefing:
        task = self.variables["task"]
        return (await brief(self.job, documents, [task], tokens=tokens))[0]

    async def _answer(self, briefing: Briefing, tools: Tools = NO_TOOLS, **more: Any) -> Done:
        variables = self.variables | {"notes": briefing.notes, "problems": (), "edits": None} | more
        schema = None if self.schema is None else callers_schema(self.schema, with_receipts=bool(briefing.shard.pieces))
        said = await self.job.converse("delegate", variables, schema=schema, shard=briefing.shard, tools=tools)
        return Done(
            answer=schema.data(said["value"]) if schema else said["value"].strip("\n"), session_id=said["session_id"]
        )

    async def _in_copy(self, author: Author, project: dict[str, Document], briefing: Briefing) -> Done:
        """The edits are kept after every run, however it ends, and a resumed job starts from them."""
        access = self.variables["access"]
        key = [compact(self.variables)]
        earlier = self.previous
        start = Done(
            session_id=earlier.head.get("backend_session_id"),
            workspace=earlier.memory.get("workspace"),
            staged=earlier.staged,
        )
        done = await self.job.recall(key, shape=Done) or start
        self.job.ledger.note_sent(Shard.of(list(project.values())))
        if done.is_answered and not done.problems:
            return done
        edits = {path: file.text for path, file in self._carried(done.staged, project).items()}
        texts = {
            path: text for path, text in ({p: d.text for p, d in project.items()} | edits).items() if text is not None
        }
        with contextlib.ExitStack() as stack:
            copy = await asyncio.to_thread(stack.enter_context, workspace(access, texts, preferred=done.workspace))
            for _ in range(MOST_REPAIRS + 1):
                said, tools = None, Tools(access, copy.folder, done.session_id)
                try:
                    said = await self.job.attempt(self._answer(briefing, tools, is_agent=True, problems=done.problems))
                finally:
                    done = (said or done).model_copy(
                        update={"workspace": copy.folder.name, "is_answered": said is not None}
                    )
                    if access == "write":
                        edits |= dict.fromkeys(_DELETION.findall(said.answer) if said and self.schema is None else ())
                        deleted = {path: None for path, text in edits.items() if text is None and path in texts}
                        all_edits = edits | await asyncio.to_thread(copy.edits) | deleted
                        done.staged = await asyncio.to_thread(_staged, author, project, all_edits)
                    await self.job.keep(key, done)
                if not (said and done.problems):
                    break
            await asyncio.to_thread(stack.close)
        return done

    async def _without_tools(self, author: Author, project: dict[str, Document], documents: list[Document]) -> Done:
        """For a backend that cannot be confined to a copy: it is sent the files, and writes whole ones back."""
        staged = self._carried(self.previous.staged, project)
        current = project | {path: draft(path, file.text or "") for path, file in staged.items()}
        wanted = {each.path: each for each in documents} | {
            p: d for p, d in current.items() if p not in staged or staged[p].text is not None
        }
        briefing = await self._brief(list(wanted.values()), UNDERSTANDING_TOKENS)
        if self.variables["access"] == "read":
            return await self._answer(briefing)

        def check(answer: Json) -> Iterator[Problem]:
            for index, edit in enumerate(answer["edits"]):
                if (
                    refusal := _staged(author, project, {edit["path"]: None})
                    .get(edit["path"], Staged(text=None))
                    .problems
                ):
                    yield Problem("scope", refusal[0], ("edits", index), repairable=False)

        variables = self.variables | {"notes": briefing.notes}
        edits = (await self.job.ask("edits", variables, answer="edits", shard=briefing.shard, check=check))["edits"]

        async def edit_one(edit: Json) -> tuple[str, Staged]:
            target = await asyncio.to_thread(_target, author, project, edit["path"])
            if edit["action"] == "delete":
                return target.path, target.staged(None)
            named = [wanted[path] for path in dict.fromkeys([*edit.get("must_see", ()), target.path]) if path in wanted]
            more = {"edits": edits, "instructions": edit["instructions"]}
            return target.path, await author.write("edit", target, variables | more, Shard.of(named))

        staged |= dict(filter(None, await self.job.each(edits, edit_one)))
        staged = {path: file for path, file in staged.items() if file.change != "unchanged"}
        done = await self._answer(
            Briefing(Shard(())), edits="".join(file.diff(path) for path, file in staged.items()) or "None."
        )
        return done.model_copy(update={"staged": staged})


def _target(author: Author, project: Mapping[str, Document], path: str) -> Target:
    """As it was when the project was read, so that a change made since then stops the applying."""
    target = author.tree.target(path)
    if is_agent_configuration(target.path) or (target.original and target.path not in project):
        raise InputError(f"{path} is a file that a delegate is not shown, and so may not write.")
    original = project.get(target.path)
    return replace(target, original=original, base_hash=original.content_hash if original else None)


def _staged(author: Author, project: Mapping[str, Document], edits: Mapping[str, str | None]) -> dict[str, Staged]:
    staged = {}
    for path, text in sorted(edits.items()):
        try:
            target = _target(author, project, path)
        except InputError as refusal:
            staged[path] = Staged(text=text and masked(Document(path, text)).text, problems=[str(refusal)])
            continue
        problems = (
            [] if text is None else [each.message for each in author.problems(target, text, author.conventions(target))]
        )
        if (file := target.staged(text, problems)).change != "unchanged":
            staged[target.path] = file
    return staged
