"""Write documentation for a scope of any size, and stage it."""

import posixpath
from typing import Annotated, Literal

from pydantic import Field

from gemini_wrapper.asking.job import Job
from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.authoring.author import Author
from gemini_wrapper.domain.results import DocumentResult, Symbol
from gemini_wrapper.errors import InputError
from gemini_wrapper.formatting import clip
from gemini_wrapper.project.selecting import Selection
from gemini_wrapper.tasks.document.documenter import Documenter
from gemini_wrapper.tasks.document.guide import write_guide
from gemini_wrapper.tasks.document.symbols import write_comments, write_reference
from gemini_wrapper.tasks.task import ANY_CASE, CachedArguments, Paths, Task, Texts

SECTIONS = {
    "markdown": ("Overview", "Architecture", "Usage"),
    "readme": ("Overview", "Installation", "Usage", "Development"),
}
FILES = {"markdown": "docs/overview.md", "readme": "README.md", "api": "docs/api.md"}
PREVIEW_CHARACTERS = 1_200


class Args(CachedArguments):
    scope: Paths
    format: Annotated[Literal["markdown", "readme", "api", "jsdoc"], ANY_CASE] = Field(
        "markdown", description="api covers every public symbol. jsdoc adds JSDoc or Python docstrings to the code."
    )
    sections: Texts = Field((), description="Headings, for markdown and readme.")
    include_examples: bool = Field(True, description="Code examples, which must parse.")
    output_path: str | None = Field(None, description="The file to stage.")

    def title(self) -> str:
        return f"{', '.join(self.scope)}: {self.format}"

    def typed_paths(self) -> tuple[str, ...]:
        return self.scope


async def run(args: Args, job: Job) -> Outcome[DocumentResult]:
    return await _document(args, DocumentResult(), [], job)


async def follow_up(args: Args, previous: DocumentResult, message: str, job: Job) -> Outcome[DocumentResult]:
    outcome = await _document(args, previous, [*previous.requests, message], job)
    return Outcome(previous, outcome.tally) if outcome.tally.stop else outcome


async def _document(args: Args, previous: DocumentResult, requests: list[str], job: Job) -> Outcome[DocumentResult]:
    if (args.sections and args.format not in SECTIONS) or (args.output_path and args.format not in FILES):
        raise InputError(
            "sections is for markdown and readme, and output_path is not for jsdoc, which edits the sources."
        )
    tally = Tally()
    corpus = tally.add(await job.gather(Selection(args.scope, manifests=args.format in SECTIONS, from_cwd=True)))
    author = Author(job, await job.tree())
    documenter = Documenter(author, args.format, args.include_examples, requests)
    if args.format == "jsdoc":
        written = tally.add(await write_comments(documenter, corpus.documents))
    else:
        (target,) = await author.targets([args.output_path or _default_path(args, job)])
        documents = [each for each in corpus.documents if each.path != target.path]
        is_named = len(args.scope) == 1 and args.scope[0] != "src"
        name = job.roots.interpret(args.scope[0]).name if is_named else job.roots.cwd.name
        if args.format == "api":
            written = tally.add(await write_reference(documenter, target, name, documents))
        else:
            titles = list(dict.fromkeys(args.sections or SECTIONS[args.format]))
            written = tally.add(await write_guide(documenter, target, name, documents, titles, previous.texts))
    preview = next((file.text for file in written.staged.values() if args.format != "jsdoc"), None)
    result = DocumentResult(
        sections=list(written.sections),
        preview=preview and clip(preview, PREVIEW_CHARACTERS),
        files=tally.add(await author.account_for(written.staged, check="completeness")),
        undocumented=[Symbol(path=path, symbol=symbol) for path, symbol in written.missed],
        staged=written.staged,
        texts=written.sections,
        requests=requests,
    )
    tally.ran |= {"citations"} if args.include_examples else set()
    return tally.outcome(result, "format", "scope", "completeness")


def _default_path(args: Args, job: Job) -> str:
    """A README goes in the folder that it describes, unless that only holds the project's source."""
    folder = job.roots.interpret(args.scope[0])
    is_own = args.format == "readme" and len(args.scope) == 1 and folder.is_dir() and folder.name not in ("src", "lib")
    return posixpath.join(folder.as_posix() if is_own else "", FILES[args.format])


TASK = Task(
    name="gemini_document",
    command="document",
    gist="Write documentation, staged.",
    description="Write docs for code of any size, staged for gemini_apply. Examples are checked against the code. "
    "Pays above about 2,000 lines of docs or 10 files to read; not for a paragraph.",
    returns="`files`, `staged_dir`, `sections`, `undocumented[path, symbol]` and `preview`. See "
    "[Writing files](writing.md).",
    arguments=Args,
    result=DocumentResult,
    positional="scope",
    run=run,
    follow_up=follow_up,
)
