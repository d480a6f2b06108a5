"""What the `test` script of a package.json asks of jest or vitest.

The script is read, not run: its other commands may install, build or rewrite files, and `npm test --` would hand our
options only to the last of them.
"""

import contextlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from gemini_wrapper.errors import InputError
from gemini_wrapper.formatting import Json
from gemini_wrapper.settings import variable
from gemini_wrapper.test_runners.commands import Words
from gemini_wrapper.test_runners.shell import SubstitutionError, expand, split_commands

PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
SCRIPT_RUNNERS = ("npm-run-all", "npm-run-all2", "run-s", "run-p")
JEST_FRONT_ENDS = ("react-scripts", "craco", "react-app-rewired")
# These prepare the runner's process, so they stay in front of it.
KEPT_WRAPPERS = ("node", "dotenv", "dotenvx", "env-cmd", "xvfb-run")
# These would download a package, write a report of their own, or do what we do ourselves.
DROPPED_WRAPPERS = ("npx", "pnpx", "bunx", "c8", "nyc", "time", "timeout", "nice", "exec")
SHELLS = ("sh", "bash")
SETTERS = ("env", "cross-env", "cross-env-shell", "export")
_RUNNER = re.compile(r"(?:^|/)(jest|vitest)(?:\.[cm]?js|\.cmd|@[\w.]+)?$")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_OTHER_PACKAGE = re.compile(r"(-w|-ws|--workspaces?|-r|--recursive|-F|--filter)(=|$)")
_FOLDER_OPTIONS = ("--prefix", "--cwd", "--dir", "-C")


@dataclass(frozen=True)
class Call:
    """One start of a runner, or as much of it as has been read."""

    cwd: Path
    env: Mapping[str, str]
    runner: str = ""
    program: Words = field(default_factory=list)
    """With its wrappers."""
    arguments: Words = field(default_factory=list)


def read_manifest(folder: Path) -> Json:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(manifest := json.loads((folder / "package.json").read_bytes()), dict):
            return manifest
    return {}


class TestScript:
    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.calls: list[Call] = []
        self.skipped: list[str] = []
        """The names of its other commands."""
        self._open: list[tuple[Path, str]] = []
        self._read_script("test", [], Call(folder, {**_npmrc_variables(folder), **env, "INIT_CWD": str(folder)}))

    def _read_script(self, name: str, arguments: Words, call: Call) -> bool:
        """Whether there is such a script."""
        manifest = read_manifest(call.cwd)
        scripts = _strings(manifest.get("scripts"))
        if name not in scripts or (call.cwd, name) in self._open:
            return False
        own = _strings(manifest) | {f"config_{key}": value for key, value in _strings(manifest.get("config")).items()}
        env = {**call.env, **{f"npm_package_{key}": value for key, value in own.items()}}
        self._open.append((call.cwd, name))
        for each in filter(scripts.__contains__, (f"pre{name}", name, f"post{name}")):
            start = replace(call, env=env | {"npm_lifecycle_event": each})
            self._read_line(f'{scripts[each].rstrip()} "$@"', arguments if each == name else [], start)
        self._open.pop()
        return True

    def _read_file(self, words: Words, call: Call) -> Call | None:
        """A shell script and its arguments. None if it is no such script."""
        file = call.cwd / words[0]
        if not file.is_file() or (file, "") in self._open:
            return None
        text = file.read_text(errors="replace")
        if text.startswith("#!") and not re.match(r"#!.*sh\b", text):
            return None
        self._open.append((file, ""))
        call = self._read_line(text, words[1:], call)
        self._open.pop()
        return call

    def _read_line(self, line: str, arguments: Words, call: Call) -> Call:
        """Returns what holds after it."""
        count, outer = len(self.calls), []
        for operator, written in split_commands(line):
            if operator == "(":
                outer.append(call)
            elif operator == ")" and outer:
                call = outer.pop()
            # What follows `||` after a runner is a second attempt or a way to fail.
            if not written or (operator == "||" and len(self.calls) > count):
                continue
            try:
                words = [each for word in written for each in expand(word, call.env, call.cwd, arguments)]
            except SubstitutionError as error:
                if any(_RUNNER.search(word) or word in PACKAGE_MANAGERS for word in written):
                    raise InputError(
                        f"The test script needs the output of {error}, which is not run. "
                        f"Have the user set {variable('test_commands')}."
                    ) from None
                self.skipped.append(written[0])
                continue
            call = self._read_command(words, call)
        return call

    def _read_command(self, words: Words, call: Call) -> Call:
        """Returns what holds for the commands after it."""
        rest, own = _take_variables(words, call)
        if not rest:
            return own
        if rest[0] == "cd" and len(rest) == 2:
            return _moved(call, rest[1])
        if rest[0] in (".", "source") and rest[1:] and (after := self._read_file(rest[1:], call)):
            return after
        if rest[0] not in ("echo", "exit", "true", "set") and not self._follow(rest, own):
            self.skipped.append(" ".join(rest[: 2 if rest[0] in ("node", *PACKAGE_MANAGERS) else 1]))
        return call

    def _follow(self, words: Words, call: Call) -> bool:
        """Whether the command is understood."""
        words, call = _take_variables(words, call)
        name, rest = Path(words[0] if words else "").name, words[1:]
        if words and (runner := _RUNNER.search(words[0])):
            program = words[0] if "/" in words[0] else runner[1]
            return self._add(runner[1], [program], rest, call)
        if name in JEST_FRONT_ENDS and rest[:1] == ["test"]:
            return self._add("jest", words[:2], rest[1:], call)
        if name in PACKAGE_MANAGERS or (name == "node" and rest[:1] == ["--run"]):
            return self._follow_manager(name, rest, call)
        if name in SCRIPT_RUNNERS:
            scripts = _strings(read_manifest(call.cwd).get("scripts"))
            for glob, *arguments in filter(None, map(str.split, rest)):
                for script in (each for each in scripts if _is_named_by(glob, each)):
                    self._read_script(script, [each for each in arguments if each != "--"], call)
            return True
        if line := _inner_line(name, words):
            return bool(self._read_line(line, [], call))
        if name.endswith(".sh") or (name in SHELLS and rest):
            return bool(self._read_file(rest if name in SHELLS else words, call))
        return name in (*KEPT_WRAPPERS, *DROPPED_WRAPPERS) and self._follow_wrapper(name, words, call)

    def _follow_wrapper(self, name: str, words: Words, call: Call) -> bool:
        known = {*PACKAGE_MANAGERS, *SCRIPT_RUNNERS, *JEST_FRONT_ENDS, *KEPT_WRAPPERS, *DROPPED_WRAPPERS}
        known |= {*SHELLS, *SETTERS}
        for index, word in enumerate(words[1:], 1):
            if (word in known or _RUNNER.search(word)) and words[index - 1] not in ("-p", "--package"):
                kept = words[:index] if name in KEPT_WRAPPERS else []
                return self._follow(words[index:], replace(call, program=[*call.program, *kept]))
        return False

    def _follow_manager(self, name: str, words: Words, call: Call) -> bool:
        # npm keeps for itself every option before `--`. The others hand on all that follows the script's name.
        positional: Words = []
        remaining = iter(words)
        for word in remaining:
            option, _, value = word.partition("=")
            if word == "--":
                break
            if _OTHER_PACKAGE.match(word):
                return False
            if option in _FOLDER_OPTIONS:
                call = _moved(call, value or next(remaining, ""))
            elif not word.startswith("-") and (positional or word not in ("run", "run-script", "exec", "x", "dlx")):
                positional.append(word)
                if name != "npm":
                    break
        if not (words := [*positional, *(word for word in remaining if word != "--")]):
            return False
        return self._read_script("test" if words[0] == "t" else words[0], words[1:], call) or self._follow(words, call)

    def _add(self, runner: str, program: Words, arguments: Words, call: Call) -> bool:
        if {*arguments} & {"--clearCache", "--listTests", "--showConfig", "--version"}:
            return False
        if runner == "vitest" and arguments[:1] in (["bench"], ["typecheck"], ["list"]):
            return False
        self.calls.append(replace(call, runner=runner, program=[*call.program, *program], arguments=arguments))
        return True


def _take_variables(words: Words, call: Call) -> tuple[Words, Call]:
    """Takes off the front whatever only sets variables."""
    env, rest = dict(call.env), list(words)
    while rest and ((assignment := _ASSIGNMENT.fullmatch(rest[0])) or Path(rest[0]).name in SETTERS):
        if assignment:
            env[assignment[1]] = assignment[2]
        del rest[0]
    return rest, replace(call, env=env)


def _inner_line(name: str, words: Words) -> str | None:
    if name in SHELLS and len(words) == 3 and words[1] == "-c":
        return words[2]
    return words[0] if len(words) == 1 and " " in words[0] else None  # What cross-env-shell is given.


def _is_named_by(glob: str, script: str) -> bool:
    """To npm-run-all, `:` is what `/` is in a path."""
    return fnmatchcase(script, glob) and ("**" in glob or glob.count(":") == script.count(":"))


def _moved(call: Call, folder: str) -> Call:
    return replace(call, cwd=Path(os.path.normpath(call.cwd / folder)))


def _strings(table: object) -> dict[str, str]:
    entries = table.items() if isinstance(table, dict) else ()
    return {name: str(value) for name, value in entries if isinstance(value, str | int)}


def _npmrc_variables(folder: Path) -> dict[str, str]:
    text = (folder / ".npmrc").read_text(errors="replace") if (folder / ".npmrc").is_file() else ""
    found = re.search(r"(?m)^node-options *=(.*)", text)
    return {"NODE_OPTIONS": found[1].strip("\"' \r")} if found else {}
