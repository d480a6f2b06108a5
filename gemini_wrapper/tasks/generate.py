"""Write files to a specification: agree their interfaces, write them at once, then make their imports fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.prompts import Variables
from gemini_wrapper.asking.repair import repaired
from gemini_wrapper.authoring.author import Author, draft
from gemini_wrapper.domain.answers import PlanAnswer
from gemini_wrapper.domain.results import GenerateResult
from gemini_wrapper.domain.staged import Staged
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.tree import Target
from gemini_wrapper.reading.briefing import Briefing, brief, context_documents
from gemini_wrapper.tasks.task import Arguments, ContextFiles, JobArguments, Task, Text, parse_if_json
from gemini_wrapper.validation.imports import ImportChecker, provides
from gemini_wrapper.validation.problems import Problem

CONTEXT_TOKENS = 100_000
MAX_FILES = 200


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
        min_length=1, max_length=MAX_FILES, description="Every file to write or change."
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


_NO_PLAN = PlanAnswer(files=[], notes="")


async def run(args: Args, job: Job) -> Outcome[GenerateResult | None]:
    tally = Tally()
    work = tally.add(await _Work.begin(args, job))
    plan = tally.add(await work.agree("plan", {}, {})) if len(work.targets) > 1 else _NO_PLAN
    if plan is None and not job.dry_run:
        return tally.outcome(None)
    return tally.outcome(tally.add(await work.carry_out(dict.fromkeys(work.targets), plan or _NO_PLAN, {})))


async def follow_up(args: Args, previous: GenerateResult, message: str, job: Job) -> Outcome[GenerateResult | None]:
    tally, staged = Tally(), previous.staged
    work = tally.add(await _Work.begin(args, job))
    plan = PlanAnswer(files=previous.interfaces, notes=previous.notes or "")
    changes: dict[str, str | None] = dict.fromkeys(work.targets, message)
    if len(work.targets) > 1:
        revision = tally.add(await work.agree("revision", {"message": message, "plan": plan}, staged))
        if revision is None:
            return tally.outcome(previous)
        changes = {each.path: f"{message}\n\n{each.change}" for each in revision.files}
        interfaces = {each.path: each for each in (*plan.files, *revision.files)}
        plan = PlanAnswer(files=list(interfaces.values()), notes=revision.notes)
    missing = dict.fromkeys(path for path in work.targets if path not in staged)
    return tally.outcome(tally.add(await work.carry_out(missing | changes, plan, staged)))


@dataclass(frozen=True)
class _Work:
    author: Author
    targets: dict[str, Target]
    briefing: Briefing
    variables: Variables

    @classmethod
    async def begin(cls, args: Args, job: Job) -> Outcome[Self]:
        tally = Tally()
        context = tally.add(await context_documents(job, args.context_files))
        author = Author(job, await job.tree())
        targets = await author.targets([file.path for file in args.files])
        (briefing,) = tally.add(await brief(job, context, [args.spec], tokens=CONTEXT_TOKENS))
        wanted = {target.path: file.description for target, file in zip(targets, args.files, strict=True)}
        variables = {**dict(args), "wanted": wanted, **briefing.variables}
        return tally.outcome(cls(author, {each.path: each for each in targets}, briefing, variables))

    async def agree(self, template: str, more: Variables, staged: Mapping[str, Staged]) -> Outcome[PlanAnswer | None]:
        """A plan has an entry for every file, and a revision for those that change."""

        def check(answer: PlanAnswer) -> Iterator[Problem]:
            paths = [each.path for each in answer.files]
            for index, path in enumerate(paths):
                if path not in self.targets:
                    yield Problem(
                        "scope", f"{path} is not among the files asked for.", ("files", index), repairable=False
                    )
            if template == "plan" and (missing := self.targets.keys() - paths):
                yield Problem("completeness", f"There is no entry for {', '.join(sorted(missing))}.")

        models = {
            each.path: each for target in list(self.targets.values())[:10] for each in await self.author.models(target)
        }
        current = [each for path in self.targets for each in self._versions(path, staged)]
        shard = self.briefing.with_documents(
            [*(each for path, each in models.items() if path not in self.targets), *current]
        )
        return await self.author.job.ask(template, {**self.variables, **more}, PlanAnswer, shard=shard, check=check)

    async def carry_out(
        self, changes: Mapping[str, str | None], plan: PlanAnswer, earlier: Mapping[str, Staged]
    ) -> Outcome[GenerateResult]:
        """Files whose imports do not fit the others as they turned out go back with the errors."""
        tally, job = Tally(), self.author.job

        async def mend(staged: dict[str, Staged], faults: dict[str, list[str]]) -> dict[str, Staged]:
            due = {path: " ".join(own) for path, own in faults.items() if not staged[path].problems}
            return tally.add(await self._write(due, plan, staged, await job.compute(self._imports, staged)))

        written = tally.add(await self._write(changes, plan, earlier))
        staged, faults = await repaired(written, lambda each: job.compute(self._import_faults, each), mend, rounds=1)
        for path, own in faults.items():
            staged[path] = staged[path].model_copy(
                update={"problems": list(dict.fromkeys(staged[path].problems + own))}
            )
        result = GenerateResult(
            dependencies_added=await job.compute(self._new_packages, staged),
            notes=plan.notes,
            files=tally.add(await self.author.account_for(staged, check="completeness")),
            staged=staged,
            interfaces=plan.files,
        )
        return tally.outcome(result, "scope", "completeness")

    async def _write(
        self,
        changes: Mapping[str, str | None],
        plan: PlanAnswer,
        staged: Mapping[str, Staged],
        imports: ImportChecker | None = None,
    ) -> Outcome[dict[str, Staged]]:
        """`staged`, with each file of `changes` written anew or changed as told."""
        tally, promised = Tally(), {each.path: each.exports for each in plan.files}

        def check(target: Target, text: str) -> Iterator[Problem]:
            document = draft(target.path, text)
            for name in promised.get(target.path, ()):
                if not provides(document, name):
                    yield Problem("completeness", f"{target.path} must export {name}, as agreed.")
            yield from imports.problems(document, target.original) if imports else ()

        async def write_one(path: str) -> Outcome[Staged | None]:
            target = self.targets[path]
            shard = self.briefing.with_documents([*await self.author.models(target), *self._versions(path, staged)])
            variables = {**self.variables, "plan": plan, "change": changes[path]}
            return await self.author.write(
                "file", target, variables, shard, partial(check, target), self._draft(path, staged)
            )

        written = dict(zip(changes, tally.add(await self.author.job.each(list(changes), write_one)), strict=True))
        return tally.outcome({path: file for path in self.targets if (file := written.get(path) or staged.get(path))})

    def _imports(self, staged: Mapping[str, Staged]) -> ImportChecker:
        return ImportChecker(self.author.tree, dict.fromkeys(self.targets) | _drafts(staged))

    def _import_faults(self, staged: Mapping[str, Staged]) -> dict[str, list[str]]:
        imports = self._imports(staged)
        problems = {path: imports.problems(each, self.targets[path].original) for path, each in _drafts(staged).items()}
        return {path: messages for path, own in problems.items() if (messages := [each.message for each in own])}

    def _new_packages(self, staged: Mapping[str, Staged]) -> list[str]:
        imports, drafts = self._imports(staged), _drafts(staged).items()
        return sorted(
            {name for path, each in drafts for name in imports.new_packages(each, self.targets[path].original)}
        )

    def _draft(self, path: str, staged: Mapping[str, Staged]) -> Staged | None:
        """None if the file on disk has changed since, as after applying."""
        file = staged.get(path)
        return file if file and file.base_hash == self.targets[path].base_hash else None

    def _versions(self, path: str, staged: Mapping[str, Staged]) -> list[Document]:
        file, original = self._draft(path, staged), self.targets[path].original
        return [draft(path, file.text or "")] if file else [original] if original else []


def _drafts(staged: Mapping[str, Staged]) -> dict[str, Document]:
    return {path: draft(path, file.text or "") for path, file in staged.items()}


TASK = Task(
    name="gemini_generate",
    command="generate",
    gist="Write files to a specification, staged.",
    description="Write or change files to a spec. They are checked (syntax, imports, conventions) and staged, not put "
    "in the reply or the project: gemini_apply writes them. Pays above about 5 files; make smaller edits yourself.",
    returns="`files[path, lines, change, valid, removed_names]`, `staged_dir`, `dependencies_added` and `notes`. See "
    "[Writing files](writing.md).",
    arguments=Args,
    result=GenerateResult,
    positional="spec",
    run=run,
    follow_up=follow_up,
)
