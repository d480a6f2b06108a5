"""Which runner, tests and sources a scope means."""

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from gemini_wrapper.errors import InputError
from gemini_wrapper.project.layout import is_test
from gemini_wrapper.project.tree import Tree
from gemini_wrapper.settings import Settings
from gemini_wrapper.syntax.languages import is_code
from gemini_wrapper.test_runners.detection import detect
from gemini_wrapper.test_runners.output import OutputFilter
from gemini_wrapper.test_runners.suite import Suite

_NOT_PRODUCT = re.compile(
    r"(^|/)(docs?|examples?|benchmarks?|scripts)/|(^|/)(setup|noxfile|manage)\.py$|\.(config\.\w+|d\.ts|pyi)$"
)


def choose_suite(scope: Sequence[str], kind: str, tree: Tree, settings: Settings) -> Suite:
    """A scope of source is measured under all tests. A scope of tests is run against all source."""
    targets = [tree.roots.resolve(path) for path in scope]
    if not all(target.is_relative_to(tree.base) for target in targets):
        raise InputError(f"scope must lie in {tree.base}. Pass the other project's folder as cwd.")
    prefixes = [f"{target.relative_to(tree.base).as_posix()}/".removeprefix("./") for target in targets]
    start = Path(os.path.commonpath([target if target.is_dir() else target.parent for target in targets]))
    code = list(filter(is_code, tree.paths))
    folder, runner = detect(start, tree.roots.root_of(start) or start, _under(prefixes, code), settings.test_commands)
    code = [path for path in code if (tree.base / path).is_relative_to(folder) and runner.handles(path)]

    sources = [path for path in code if not is_test(path)]
    own = [
        path
        for prefix in prefixes
        for path in _under([prefix], sources)
        if f"{path}/" == prefix or not _NOT_PRODUCT.search(path.removeprefix(prefix))
    ]
    named = [prefix for prefix in prefixes if is_test(prefix) or is_test(prefix[:-1])]
    cases = list(filter(holds_tests, _under(named or [""], code)))
    chosen, marker = (cases, None) if kind == "all" else _of_kind(kind, cases, tree)
    tests, narrowing = chosen if named or kind != "all" else [], []
    if runner.name == "pytest":  # Its own rules say what to collect, so tests are left out rather than named.
        tests = [prefix[:-1] for prefix in named]
        narrowing = [f"--also-marked={marker}"] if marker else []
        narrowing += [f"--ignore={(tree.base / path).relative_to(folder)}" for path in sorted(set(cases) - set(chosen))]
    measured = own or [path for path in sources if not _NOT_PRODUCT.search(path)]
    return Suite(runner, tree.base, folder, measured, tests, narrowing, settings, OutputFilter(tree, folder))


def holds_tests(path: str) -> bool:
    """As opposed to their fixtures."""
    return "__tests__/" in path or (is_test(posixpath.basename(path)) and "conftest" not in path)


def _under(prefixes: Sequence[str], paths: list[str]) -> list[str]:
    return [path for path in paths if f"{path}/".startswith(tuple(prefixes))]


def _of_kind(kind: str, paths: list[str], tree: Tree) -> tuple[list[str], str | None]:
    def is_named(path: str, name: str) -> bool:
        return name in re.split(r"[\W_]+", path.lower())

    def is_marked(name: str) -> bool:
        return any(f"mark.{name}" in document.text for path in paths if (document := tree.document(path)))

    if kind == "unit":
        chosen = [path for path in paths if not (is_named(path, "integration") or is_named(path, "e2e"))]
        marker = " and ".join(f"not {name}" for name in ("integration", "e2e") if is_marked(name)) or None
    else:
        chosen, marker = [path for path in paths if is_named(path, kind)], None
        if not chosen and is_marked(kind):
            chosen, marker = paths, kind
    if not chosen:
        raise InputError(f"No test is of type {kind} by its folder, file name or pytest marker. Use test_type all.")
    return chosen, marker
