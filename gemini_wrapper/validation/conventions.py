"""Checks against the project's `.editorconfig` and the user's own lint commands."""

import asyncio
import itertools
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gemini_wrapper.errors import SettingsError
from gemini_wrapper.formatting import counted
from gemini_wrapper.processes import run_program
from gemini_wrapper.programs import environment_for
from gemini_wrapper.project.editorconfig import editorconfig_of
from gemini_wrapper.project.patterns import Patterns
from gemini_wrapper.project.secrets import mask
from gemini_wrapper.validation.problems import Problem

LINT_SECONDS = 60
CHECKED_PROPERTIES = ("indent_style", "indent_size", "max_line_length", "trim_trailing_whitespace")


class Conventions:
    """Those that apply to one file. Line ends and the encoding are not the model's concern: applying sets them."""

    def __init__(self, base: Path, path: str, lint_commands: Mapping[str, Sequence[str]]) -> None:
        self._base, self._path = base, path
        self.style = {name: value for name, value in editorconfig_of(base / path).items() if name in CHECKED_PROPERTIES}
        self._commands = [command for pattern, command in lint_commands.items() if Patterns([pattern]).includes(path)]

    def __bool__(self) -> bool:
        return bool(self.style or self._commands)

    def lint_problems(self, text: str) -> Iterator[Problem]:
        for command in self._commands:
            if complaint := asyncio.run(self._lint(command, text)):
                yield Problem("patterns", f"{command[0]} says: {complaint}")

    def style_problems(self, text: str, original: str | None) -> Iterator[Problem]:
        """Lines that the original had are left alone."""
        old_lines = (original or "").split("\n")
        kept = set(old_lines)
        new_lines = [line for line in text.split("\n") if line not in kept]
        yield from self.line_problems("\n".join(new_lines))
        if self._path.endswith(".md"):  # Its lists and examples have indentation of their own.
            return
        wrong = {"space": "\t", "tab": "  "}.get(self.style.get("indent_style", ""), "\n")
        yield from _fault(
            f"indent with {self.style.get('indent_style')}s", [line for line in new_lines if line.startswith(wrong)]
        )
        # Continuation lines may be aligned freely, so only the usual step counts.
        size, step = self.style.get("indent_size", ""), _step(text.split("\n"))
        if size.isdigit() and step not in (0, int(size), _step(old_lines)):
            yield Problem("patterns", f".editorconfig: indent by {size} spaces, not {step}.")

    def line_problems(self, text: str) -> Iterator[Problem]:
        """The rules that hold wherever a line ends up."""
        lines, longest = text.split("\n"), self.style.get("max_line_length", "")
        if self.style.get("trim_trailing_whitespace") == "true":
            yield from _fault("end no line in whitespace", [line for line in lines if line != line.rstrip()])
        if longest.isdigit():
            too_long = [line for line in lines if len(line) > int(longest) and "://" not in line]
            yield from _fault(f"keep lines within {longest} characters", too_long)

    async def _lint(self, command: Sequence[str], text: str) -> str | None:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder) / Path(self._path).name).write_bytes(text.encode())
            words = [word.replace("{file}", str(file)).replace("{path}", f"./{self._path}") for word in command]
            try:
                done = await run_program(
                    words,
                    cwd=self._base,
                    env=environment_for(Path(words[0])),
                    seconds=LINT_SECONDS,
                    stdin=text.encode(),
                )
            except OSError as error:
                raise SettingsError(f"Cannot run the lint command {command[0]}: {error}") from None
        if done.exit_code is None:
            raise SettingsError(f"The lint command {command[0]} did not end within {LINT_SECONDS} s.")
        output = mask(done.output.replace(str(file), self._path), "lint")[0][-3_000:]
        return (output or f"exit code {done.exit_code}") if done.exit_code else None


def _fault(rule: str, lines: list[str]) -> Iterator[Problem]:
    if lines:
        examples = ", ".join(repr(line[:60]) for line in lines[:5])
        yield Problem(
            "patterns", f".editorconfig: {rule}. Broken by {counted(len(lines), 'line')}, such as {examples}."
        )


def _step(lines: list[str]) -> int:
    indents = [len(line) - len(line.lstrip(" ")) for line in lines if line.strip()]
    steps = Counter(after - before for before, after in itertools.pairwise(indents) if after - before > 1)
    return steps.most_common(1)[0][0] if steps else 0
