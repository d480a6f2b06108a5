"""A README or guide, written section by section."""

import re
from collections.abc import Iterator, Mapping, Sequence

from gemini_wrapper.asking.outcome import Outcome, Tally
from gemini_wrapper.asking.text_answer import Text, last_draft
from gemini_wrapper.authoring.author import draft
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.tree import Target
from gemini_wrapper.reading.briefing import Briefing, brief
from gemini_wrapper.syntax.markdown import with_sections
from gemini_wrapper.tasks.document.documenter import Documenter, Written
from gemini_wrapper.validation.code import foreign_secret_problems
from gemini_wrapper.validation.problems import Problem

SECTION_TOKENS = 100_000


async def write_guide(
    documenter: Documenter,
    target: Target,
    name: str,
    documents: Sequence[Document],
    titles: list[str],
    earlier: Mapping[str, str],
) -> Outcome[Written]:
    tally, author, job = Tally(), documenter.author, documenter.author.job
    conventions = await job.compute(author.conventions, target.path)
    extra = [*await job.compute(author.guides, target.path), *filter(None, [target.original])]
    purpose = "Each topic is a section of the project's documentation, which they will write."
    briefings = tally.add(await brief(job, documents, titles, tokens=SECTION_TOKENS, purpose=purpose))
    common = {**documenter.variables, "titles": titles, "path": target.path, "style": conventions.style}

    def check(text: Text) -> Iterator[Problem]:
        if not text.body.strip():
            yield Problem("completeness", "The section is empty.")
        yield from documenter.text_problems(text.body)
        yield from conventions.style_problems(text.body, None)
        yield from foreign_secret_problems(target.path, text.body, target.original.text if target.original else "")

    async def write(section: tuple[str, Briefing]) -> Outcome[tuple[str, str | None] | None]:
        """Its text, and what is still wrong with it."""
        title, briefing = section
        own = {"title": title, **briefing.variables, "earlier": title in earlier, "exists": bool(target.original)}
        drafts = [draft(f"{target.path}#{title}", earlier[title])] if title in earlier else []
        written = await job.write("section", common | own, shard=briefing.with_documents(extra + drafts), check=check)
        text, faults = last_draft(written)
        body = text and re.sub(rf"(?i)\A\s*#+ *{re.escape(title)} *\n", "", text.body).strip()
        return Outcome((body, faults[0] if faults else None) if body else None, written.tally, written.error)

    parts = dict(zip(titles, tally.add(await job.each(list(zip(titles, briefings, strict=True)), write)), strict=True))
    sections = {title: part[0] for title, part in parts.items() if part}
    if not sections:
        return tally.outcome(Written({}))
    faults = [
        f"{title}: {part[1] if part else 'It is missing.'}" for title, part in parts.items() if not part or part[1]
    ]
    page = with_sections(target.original.text if target.original else f"# {name}\n", sections)
    return tally.outcome(
        Written({target.path: tally.add(await documenter.stage(target, page, faults, style=True))}, sections)
    )
