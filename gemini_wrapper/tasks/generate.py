"""Write files to a specification: agree their interfaces, write them at once, then make their imports fit."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import BeforeValidator, Field

from gemini_wrapper.context.documents import Document
from gemini_wrapper.context.tree import Target
from gemini_wrapper.engine.job import Job
from gemini_wrapper.results import Json, Result, Staged
from gemini_wrapper.tasks.steps.authoring import Author, draft, fail_for_invalid, files_listing
from gemini_wrapper.tasks.steps.briefing import Briefing, brief, context_documents
from gemini_wrapper.tasks.task import Arguments, ContextFiles, JobArguments, Task, Text, parse_if_json
from gemini_wrapper.validation.imports import ImportChecker, provides
from gemini_wrapper.validation.problems import Problem

CONTEXT_TOKENS = 100_000
MOST_FILES = 200


class File(Arguments):
    path: Text
    description: str = ""


def _file(value: object) -> object:
    """A terminal gives each file as `PATH` or `PATH: description`."""
    if isinstance(value := parse_if_json(value), str):
        return dict(zip(("path", "description"), value.split(": ", 1), strict=False))
    return value


class Args(JobArguments):
    spec: Text = Field(description="What to build.")
    files: Annotated[tuple[Annotated[File, BeforeValidator(_file)], ...], BeforeValidator(parse_if_json)] = Field(
        min_length=1, max_length=MOST_FILES, description="Every file to write or change."
    )
    style_guide: str | None = Field(None, description="Rules beyond the project's own guides.")
    templates: Annotated[dict[str, str], BeforeValidator(parse_if_json)] = Field(
        {}, description="Texts to imitate, by name."
    )
    context_files: ContextFiles = ()

    def title(self) -> str:
        return self.spec

    def typed_paths(self) -> tuple[str, ...]:
        return self.context_files


async def run(args: Args, job: Job) -> Result:
    work = await _Work.begin(args, job)
    plan = await work.agree("plan", {}, complete=True) if len(work.targets) > 1 else {"files": []}
    if plan is None and not job.plan:
        return Result()
    plan = plan or {"files": []}
    return await work.finish(await work.write(dict.fromkeys(work.targets), plan, {}), plan)


async def follow_up(args: Args, previous: Result, message: str, job: Job) -> Result:
    work, staged = await _Work.begin(args, job), previous.staged
    plan = {"files": previous.memory.get("interfaces", []), "notes": previous.head.get("notes")}
    changes = dict.fromkeys(work.targets, message)
    if len(work.targets) > 1:
        revision = await work.agree("revision", {"message": message, "plan": plan}, complete=False, staged=staged)
        if revision is None:
            return previous
        changes = {each["path"]: f"{message}\n\n{each.get('change', '')}" for each in revision["files"]}
        interfaces = {each["path"]: each for each in (*plan["files"], *revision["files"])}
        plan = {"files": list(interfaces.values()), "notes": revision["notes"]}
    missing = {path: None for path in work.targets if path not in staged}
    return await work.finish(await work.write(missing | changes, plan, staged), plan)


@dataclass(frozen=True)
class _Work:
    author: Author
    targets: dict[str, Target]
    briefing: Briefing
    variables: Json

    @classmethod
    async def begin(cls, args: Args, job: Job) -> "_Work":
        context = await context_documents(job, args.context_files)
        author = Author(job, await job.tree())
        targets = await author.targets([file.path for file in args.files])
        (briefing,) = await brief(job, context, [args.spec], tokens=CONTEXT_TOKENS)
        wanted = {target.path: file.description for target, file in zip(targets, args.files, strict=True)}
        variables = {"spec": args.spec, "wanted": wanted, "style_guide": args.style_guide, "templates": args.templates}
        return cls(author, {each.path: each for each in targets}, briefing, variables | {"notes": briefing.notes})

    async def agree(
        self, step: str, variables: Json, *, complete: bool, staged: Mapping[str, Staged] = {}
    ) -> Json | None:
        def check(answer: Json) -> Iterator[Problem]:
            paths = [each["path"] for each in answer["files"]]
            for index, path in enumerate(paths):
                if path not in self.targets:
                    yield Problem(
                        "scope", f"{path} is not among the files asked for.", ("files", index), repairable=False
                    )
            if complete and (missing := self.targets.keys() - paths):
                yield Problem("completeness", f"There is no entry for {', '.join(sorted(missing))}.")

        models = {
            each.path: each for target in list(self.targets.values())[:10] for each in await self.author.models(target)
        }
        current = [each for path in self.targets for each in self._versions(path, staged)]
        shard = self.briefing.with_documents(
            [*(each for path, each in models.items() if path not in self.targets), *current]
        )
        job = self.author.job
        return await job.attempt(job.ask(step, self.variables | variables, answer="plan", shard=shard, check=check))

    async def write(
        self,
        changes: Mapping[str, str | None],
        plan: Json,
        staged: Mapping[str, Staged],
        imports: ImportChecker | None = None,
    ) -> dict[str, Staged]:
        """`staged`, with each file of `changes` written anew or changed as told."""
        promised = {each["path"]: each["exports"] for each in plan["files"]}

        def check(target: Target, text: str) -> Iterator[Problem]:
            document = draft(target.path, text)
            for name in promised.get(target.path, ()):
                if not provides(document, name):
                    yield Problem("completeness", f"{target.path} must export {name}, as agreed.")
            yield from imports.problems(document, target.original) if imports else ()

        async def write_one(path: str) -> Staged:
            target = self.targets[path]
            shard = self.briefing.with_documents([*await self.author.models(target), *self._versions(path, staged)])
            variables = self.variables | {"plan": plan, "change": changes[path]}
            return await self.author.write("file", target, variables, shard, partial(check, target))

        written = dict(zip(changes, await self.author.job.each(list(changes), write_one), strict=True))
        return {path: file for path in self.targets if (file := written.get(path) or staged.get(path))}

    async def finish(self, staged: dict[str, Staged], plan: Json) -> Result:
        """Files whose imports do not fit the others as they turned out go back with the errors."""
        imports, faults, _ = await asyncio.to_thread(self._examine, staged)
        changes = {path: " ".join(own) for path, own in faults.items() if not staged[path].problems}
        staged = await self.write(changes, plan, staged, imports)
        _, faults, packages = await asyncio.to_thread(self._examine, staged)
        for path, file in staged.items():
            if problems := list(dict.fromkeys([*file.problems, *faults.get(path, ())])):
                staged[path] = file.model_copy(update={"problems": problems})
        fail_for_invalid(self.author.job, staged, check="completeness")
        return Result(
            head={"dependencies_added": sorted(packages), "notes": plan.get("notes")},
            lists={"files": await asyncio.to_thread(files_listing, staged)},
            staged=staged,
            checked=("scope", "completeness"),
            memory={"interfaces": plan["files"]},
        )

    def _examine(self, staged: Mapping[str, Staged]) -> tuple[ImportChecker, dict[str, list[str]], set[str]]:
        drafts = {path: draft(path, file.text or "") for path, file in staged.items()}
        imports = ImportChecker(self.author.tree, dict.fromkeys(self.targets) | drafts)
        faults = {
            path: [p.message for p in imports.problems(each, self.targets[path].original)]
            for path, each in drafts.items()
        }
        packages = {
            name for path, each in drafts.items() for name in imports.new_packages(each, self.targets[path].original)
        }
        return imports, {path: own for path, own in faults.items() if own}, packages

    def _versions(self, path: str, staged: Mapping[str, Staged]) -> list[Document]:
        """The staged draft; or the file on disk, if there is no draft or that has changed since, as after applying."""
        target, file = self.targets[path], staged.get(path)
        drafts = [draft(path, file.text or "")] if file and file.base_hash == target.base_hash else []
        return drafts or ([target.original] if target.original else [])


TASK = Task(
    name="gemini_generate",
    command="generate",
    gist="Write files to a specification, staged.",
    description="Write or change files to a spec. They are checked (syntax, imports, conventions) and staged, not put "
    "in the reply or the project: gemini_apply writes them. Pays above about 5 files; make smaller edits yourself.",
    returns="`files[path, lines, change, valid]`, `staged_dir`, `dependencies_added` and `notes`. See "
    "[Writing files](writing.md).",
    arguments=Args,
    positional="spec",
    run=run,
    follow_up=follow_up,
)
