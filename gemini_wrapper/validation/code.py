"""Checks on a file that a model wrote: it parses, and it is all there."""

import re
from collections.abc import Iterator

from gemini_wrapper.formatting import clip
from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.syntax.parsing import checked_language, syntax_error
from gemini_wrapper.validation.problems import Problem

_WHAT = r"(?:\ \w+){0,2}? \ (?:code|file|class|functions?|methods?|implementation|tests|content|imports|sections?) \b"
_LEFT_OUT = re.compile(
    rf"""(?ixm) ^[ \t]* (?:\#|//|\{{?/\*|<!--|--|;|\(|\[|(?=\.\.\.|…)) [ \t(\[]* (?:
        (?:\.\.\.|…) [ \t(\[]* (?:the\ )? (?:rest\ of|remaining|existing|previous|other) {_WHAT}
      | (?:the\ )? (?:rest\ of|remaining|existing|previous|other) {_WHAT} \ ?
            (?: \.\.\.|… | (?:goes?\ )?here\b | (?:remains?\ |stays?\ )?(?:unchanged|the\ same) | omitted )
      | (?:the\ )? rest\ of {_WHAT} \W* $
      | .* \b(?:omitted|truncated|skipped)\ for\ brevity
      | (?:your\ (?:code|implementation|logic)(?:\ goes)? | (?:code|implementation|logic)\ goes) \ here\b
      | todo:?\ implement\b
    ) .*$"""
)


def code_problems(path: str, text: str, original: str | None) -> Iterator[Problem]:
    """Faults that the original already had are not the model's."""
    language = checked_language(path)
    error = syntax_error(text, language) if language else None
    if language and error and not (original and syntax_error(original, language)):
        yield Problem("format", f"{path} does not parse: {error}")
    if original and original.strip() and not text.strip():
        yield Problem("completeness", f"{path} is empty. Give the whole file.")
    yield from placeholder_problems(text, original or "")
    yield from foreign_secret_problems(path, text, original or "")


def foreign_secret_problems(path: str, text: str, original: str) -> Iterator[Problem]:
    for name in sorted(set(PLACEHOLDER.findall(text)) - set(PLACEHOLDER.findall(original))):
        yield Problem("scope", f"{name} hides a secret that is not {path}'s. Read it from the environment instead.")


def placeholder_problems(text: str, original: str) -> Iterator[Problem]:
    for line in dict.fromkeys(match[0].strip() for match in _LEFT_OUT.finditer(text)):
        if line not in original:
            yield Problem("completeness", f"This stands in for what should be written out: {clip(line, 200)}")
