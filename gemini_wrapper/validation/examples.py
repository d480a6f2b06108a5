"""Checks on the code examples in Markdown."""

import re
from collections.abc import Iterator

from gemini_wrapper.project.documents import Document
from gemini_wrapper.syntax.languages import language_named
from gemini_wrapper.syntax.markdown import markdown_tokens
from gemini_wrapper.syntax.parsing import syntax_error
from gemini_wrapper.validation.imports import ImportChecker
from gemini_wrapper.validation.problems import Problem


def example_problems(markdown: str, imports: ImportChecker, *, wanted: bool) -> Iterator[Problem]:
    """Each example is read as a file in cwd."""
    for token in markdown_tokens(markdown):
        if token.type != "fence":
            continue
        name, code = next(iter(token.info.lower().split()), ""), token.content
        if token.map and token.map[1] - token.map[0] < code.count("\n") + 2:
            yield Problem("format", f"The code block that starts {code[:60]!r} is never closed.")
        language = "toml" if name == "toml" else language_named(name)
        if language in (None, "markdown", "html"):
            continue
        if language == "bash":  # A command is no example of code, and may have a <placeholder>.
            code = re.sub(r"<[\w -]+>", "WORD", code)
        elif not wanted:
            yield Problem("scope", f"No examples were asked for. Remove the {name} block.")
            continue
        if language == "python" and code.startswith(">>>"):
            code = "".join(re.findall(r"(?m)^(?:>>>|\.\.\.) ?(.*\n)", code))
        if error := syntax_error(code, language):
            yield Problem("format", f"A {name} example does not parse: {error}")
        else:
            faults = imports.problems(Document("example", code, stated_language=language))
            yield from (Problem("citations", f"In an example: {fault.message}") for fault in faults)
