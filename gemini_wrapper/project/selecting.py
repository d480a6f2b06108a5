"""Which files a call means, before any is read."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gemini_wrapper.disk import is_link
from gemini_wrapper.errors import InputError
from gemini_wrapper.formatting import counted
from gemini_wrapper.project.listing import list_files
from gemini_wrapper.project.patterns import IgnoreFiles, Patterns
from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.secrets import is_secret_file, mask, placeholder

MAX_FILES = 500_000

MANIFEST = re.compile(
    r"""(?x) (?:^|/) (?:
        pyproject\.toml | setup\.(?:py|cfg) | requirements[^/]*\.(?:txt|in) | Pipfile | environment\.ya?ml
      | package\.json | pnpm-workspace\.yaml | deno\.jsonc? | go\.(?:mod|work) | Cargo\.toml | pom\.xml
      | (?:build|settings)\.gradle(?:\.kts)? | build\.sbt | Gemfile | [^/]+\.(?:gemspec|csproj|cabal) | composer\.json
      | mix\.exs | pubspec\.yaml | Package\.swift | CMakeLists\.txt | conanfile\.(?:txt|py) | vcpkg\.json
    )$"""
)
_LOCK_FILE = re.compile(r"(?i)(\.lock|\.lockb|[.-]lock\.(json|ya?ml)|\.lockfile|(^|/)(go\.sum|npm-shrinkwrap\.json))$")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16,}|=.{6}")
_MINIFIED = re.compile(r"(?i)([.-]min\.(m?js|css)|\.(m?js|css|ts)\.map)$")


@dataclass(frozen=True)
class Selection:
    paths: tuple[str, ...]
    patterns: tuple[str, ...] = ()
    recursive: bool = True
    max_files: int | None = None
    manifests: bool = False
    """Also take the package manifests in and above the paths, even if no pattern includes them."""
    from_cwd: bool = False
    """Keep paths relative to cwd, and absolute outside it, so that they agree with those of staged files."""


class Candidate(NamedTuple):
    path: str
    """Printable, and relative to the base."""
    file: str
    named: bool
    skip: str | None


def select(selection: Selection, roots: Roots) -> tuple[Path, list[Candidate]]:
    """The folder that paths are relative to, and the files in path order."""
    targets = [roots.resolve(typed) for typed in selection.paths]
    base = roots.cwd
    if not selection.from_cwd and not all(target.is_relative_to(base) for target in targets):
        base = Path(os.path.commonpath([target if target.is_dir() else target.parent for target in targets]))
    selector = Selector(selection, roots, base)
    found = {each.path: each for target in sorted(targets, key=Path.is_file) for each in selector.under(target)}
    if not found:
        where = ", ".join(selection.paths)
        if selector.listed:
            limits = [f"pattern {', '.join(selection.patterns)}"] * bool(selection.patterns)
            limits += ["recursive: false"] * (not selection.recursive)
            raise InputError(f"Of {counted(selector.listed, 'file')} in {where}, none fits {' with '.join(limits)}.")
        raise InputError(f"There are no files in {where}, or git ignores them all.")
    if selection.manifests:
        found = {each.path: each for each in selector.manifests(targets)} | found
    return base, sorted(found.values(), key=lambda candidate: path_order(candidate.path))


def path_order(path: str) -> tuple[list[str], str]:
    """A folder's own files come first, then its subfolders."""
    *folders, name = path.split("/")
    return folders, name


def printable(path: str) -> str:
    """File names may hold tokens, line breaks and bytes that are not UTF-8; prompts and JSON may not."""
    if not path.isprintable():
        text = os.fsencode(path).decode(errors="backslashreplace")
        path = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda match: ascii(match[0])[1:-1], text)
    if all(run.islower() and run.isalpha() for run in _LONG_RUN.findall(path)):
        return path
    # A scanner's rule may want a gap around its token, where a name has an underscore or a dot.
    for secret in mask(f"{path}\n{re.sub(r'[/.]', ' ', path)}\n{' '.join(_after_each_gap(path))}", "path")[1]:
        if secret.certain or "=" in path:
            # From the value, or two files that differ only in it would have one name. That gives away 24 bits.
            path = path.replace(secret.value, placeholder(secret.value, 0))
    return path


def _after_each_gap(path: str) -> list[str]:
    return [re.split(r"[/.]", path[gap.end() :])[0] for gap in re.finditer(r"[_-]", path)]


class Selector:
    def __init__(self, selection: Selection, roots: Roots, base: Path) -> None:
        self.listed = 0
        self._selection, self._roots, self._base = selection, roots, base
        self._patterns = Patterns(selection.patterns)
        self._unmatched_manifests: list[str] = []
        self._is_linked: Callable[[str], bool] = cache(
            lambda folder: "/" in folder and (self._is_linked(folder.rpartition("/")[0]) or is_link(folder))
        )
        # One set of rules from the top of the disk, so that a repository's hold wherever the job was started.
        self._private = IgnoreFiles(Path(base.anchor), ".geminiignore")
        self._base_prefix = base.as_posix().rstrip("/") + "/"

    def under(self, target: Path) -> Iterator[Candidate]:
        if not target.is_dir():
            yield self._candidate(target.as_posix(), named=True)
            return
        entries = list_files(target, self._roots.root_of(target) or target)
        self.listed += len(entries)
        if self.listed > MAX_FILES:
            raise InputError(f"{target} holds more than {MAX_FILES:,} files. Name the folders that matter.")
        prefix = target.as_posix().rstrip("/") + "/"
        for entry in entries:
            file = prefix + entry
            spellings = {entry, file.removeprefix(self._base_prefix)}
            if self._patterns.excludes(*spellings) or ("/" in entry and not self._selection.recursive):
                continue
            if self._patterns.includes(*spellings):
                yield self._candidate(file, named=self._patterns.names(entry))
            elif MANIFEST.search(entry):
                self._unmatched_manifests.append(file)

    def manifests(self, targets: list[Path]) -> list[Candidate]:
        above = {folder for target in targets for folder in target.parents if folder.is_relative_to(self._base)}
        files = [
            file.as_posix()
            for folder in above
            if self._roots.root_of(folder)
            for file in folder.iterdir()
            if MANIFEST.search(file.name) and not self._patterns.excludes(file.relative_to(self._base).as_posix())
        ]
        return [self._candidate(file, named=False) for file in files + self._unmatched_manifests]

    def _candidate(self, file: str, *, named: bool) -> Candidate:
        return Candidate(
            printable(file.removeprefix(self._base_prefix)), file, named, self.reason_to_skip(file, named=named)
        )

    def reason_to_skip(self, file: str, *, named: bool) -> str | None:
        folder, _, name = file.rpartition("/")
        if is_secret_file(file):
            return "secret_file"
        if self._private.ignores(file.partition("/")[2]):
            return "geminiignore"
        if self._is_linked(folder):  # Git still lists a file after its folder has become a link.
            return "symlink"
        if not named and _LOCK_FILE.search(name):
            return "lock_file"
        if not named and _MINIFIED.search(name):
            return "minified"
        return None
