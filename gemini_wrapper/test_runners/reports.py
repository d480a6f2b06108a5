"""Reading what a test runner reports: JUnit XML or Jest's JSON, and LCOV, Cobertura or coverage.py's JSON."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from gemini_wrapper.domain.base import Record

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Case(Record):
    name: str
    outcome: Literal["passed", "failed", "skipped"]
    message: str = ""
    trace: str = ""


class FileCoverage(Record):
    covered: set[int] = set()
    missed: set[int] = set()
    branches: int = 0
    branches_covered: int = 0

    def joined(self, other: "FileCoverage") -> "FileCoverage":
        """The lines of two runs. Branches are only counted, so they cannot be joined."""
        covered = self.covered | other.covered
        # A run that never loads a file may take other lines of it for statements.
        loaded = [each for each in (self, other) if each.covered] or [self]
        return FileCoverage(covered=covered, missed={line for each in loaded for line in each.missed} - covered)


def read_cases(report: Path) -> list[Case]:
    data = report.read_bytes()
    return list(_jest_cases(data) if data.lstrip().startswith(b"{") else _junit_cases(data))


def read_coverage(report: Path, path_of: Callable[[list[str]], str | None]) -> dict[str, FileCoverage]:
    """`path_of` picks the project's file from the spellings that the report offers."""
    data = report.read_bytes()
    if data.startswith(b"{"):
        return {path: file for name, file in _coverage_py(data) if (path := path_of([name]))}
    files: dict[str, FileCoverage] = defaultdict(FileCoverage)
    for spellings, line, hits, (taken, branches) in (_cobertura if data.lstrip().startswith(b"<") else _lcov)(data):
        if path := path_of(spellings):
            file = files[path]
            (file.covered if hits else file.missed).add(line)
            file.branches, file.branches_covered = file.branches + branches, file.branches_covered + taken
    for file in files.values():
        file.missed -= file.covered
    return dict(files)


def _junit_cases(data: bytes) -> Iterator[Case]:
    previous = None
    for case in ElementTree.fromstring(data).iter("testcase"):
        name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
        # pytest lists a failed test again if its teardown fails.
        if name == previous and case.find("error") is not None:
            continue
        previous = name
        if (fault := next((each for each in case if each.tag in ("failure", "error")), None)) is not None:
            yield Case(name=name, outcome="failed", message=fault.get("message", ""), trace=fault.text or "")
        else:
            yield Case(name=name, outcome="passed" if case.find("skipped") is None else "skipped")


def _jest_cases(data: bytes) -> Iterator[Case]:
    def failure(name: str, trace: str) -> Case:
        trace = _COLOUR.sub("", trace).strip()
        return Case(name=name, outcome="failed", message=trace.partition("\n    at ")[0], trace=trace)

    for suite in json.loads(data)["testResults"]:
        for case in suite["assertionResults"]:
            name = f"{suite['name']}::{case['fullName']}"
            if case["status"] == "failed":
                yield failure(name, "\n".join(case["failureMessages"]))
            else:
                yield Case(name=name, outcome="passed" if case["status"] == "passed" else "skipped")
        # A file that cannot be loaded has no failed case of its own.
        if suite["status"] == "failed" and not any(case["status"] == "failed" for case in suite["assertionResults"]):
            yield failure(suite["name"], suite.get("message", ""))


def _coverage_py(data: bytes) -> Iterator[tuple[str, FileCoverage]]:
    """Its Cobertura report would take files of one name in two source folders for one."""
    for name, file in json.loads(data)["files"].items():
        summary = file["summary"]
        if summary["num_statements"]:
            lines = {"covered": file["executed_lines"], "missed": file["missing_lines"]}
            taken, branches = summary.get("covered_branches", 0), summary.get("num_branches", 0)
            yield name, FileCoverage(**lines, branches=branches, branches_covered=taken)


_Line = tuple[list[str], int, int, tuple[int, int]]


def _cobertura(data: bytes) -> Iterator[_Line]:
    root = ElementTree.fromstring(data)
    sources = [source.text for source in root.iter("source") if source.text]
    for file in root.iter("class"):
        name = file.get("filename", "")
        spellings = [*(f"{source}/{name}" for source in sources), name]
        for line in file.findall("lines/line"):
            branches = re.search(r"(\d+)/(\d+)", line.get("condition-coverage", "")) or ("", 0, 0)
            yield spellings, int(line.attrib["number"]), int(line.attrib["hits"]), (int(branches[1]), int(branches[2]))


def _lcov(data: bytes) -> Iterator[_Line]:
    spellings: list[str] = []
    for record in data.decode(errors="replace").splitlines():
        kind, _, value = record.partition(":")
        if kind == "SF":
            spellings = [value]
        elif kind == "DA":
            line, hits, *_ = value.split(",")
            yield spellings, int(line), int(hits), (0, 0)
