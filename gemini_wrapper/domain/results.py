"""Each task's result."""

from typing import Annotated, Any, Literal

from gemini_wrapper.domain.answers import Interface
from gemini_wrapper.domain.base import FrozenRecord
from gemini_wrapper.domain.findings import Cited, Evidence, Finding, Fixed
from gemini_wrapper.domain.stored import Listed, Remembered, StoredResult, TaskResult

_FINDING_BRIEF = ("id", "severity", "title", "path", "cell", "page", "line", "status", "since", "in_change")
_PAGED_ONLY = Listed(shown=0)

Verdict = Literal["request_changes", "not_reviewed", "comment", "approve", "no_changes"]


class WebFinding(FrozenRecord):
    title: str
    content: str
    sources: list[str]


class Turn(FrozenRecord):
    """An earlier question. A dialogue's has a `response`, and the others an `answer`."""

    question: str | None
    answer: Any = None
    response: str | None = None
    confidence: str | None = None
    alternatives: list[str] = []
    findings: list[WebFinding] = []


class StagedFile(FrozenRecord):
    path: str
    lines: int
    change: str
    valid: bool
    added: int | None = None
    removed: int | None = None
    """Lines."""
    removed_names: list[str] = []
    problems: list[str] = []


Conversation = Annotated[list[Turn], _PAGED_ONLY]
StagedFiles = Annotated[list[StagedFile], Listed(("path", "change", "valid", "removed_names"))]


class ReadingResult(TaskResult):
    """Of a task after which a follow-up asks about the files."""

    summary: str = ""
    answer: str = ""
    basis: str | None = None
    counts: dict[str, int] = {}
    evidence: Annotated[list[Evidence], Listed()] = []
    findings: Annotated[list[Finding], Listed(_FINDING_BRIEF)] = []
    refuted: Annotated[list[Finding], _PAGED_ONLY] = []
    conversation: Conversation = []
    notes: Annotated[list[str], Remembered] = []
    """One for each shard read."""
    question: Annotated[str | None, Remembered] = None


class AnalyzeResult(ReadingResult):
    since: dict[str, int] | None = None
    fixed: Annotated[list[Fixed], Listed(("id", "title", "path"))] = []
    not_checked: Annotated[list[Finding], _PAGED_ONLY] = []
    hashes: Annotated[dict[str, str | None] | None, Remembered] = None
    """Of the files that findings cite, for a later audit to tell whether their code has changed."""
    base: Annotated[str | None, Remembered] = None
    is_from_search: Annotated[bool, Remembered] = False
    """Whether some files were only searched, so that the lack of findings shows nothing."""


class ReviewResult(ReadingResult):
    verdict: Verdict | None = None


class ScannedFile(FrozenRecord):
    path: str
    type: str
    lines: int
    summary: str | None = None
    exports: list[str] = []
    imports: list[str] = []


class Structure(FrozenRecord):
    folders: dict[str, int] = {}
    types: dict[str, int] = {}
    lines: int


class ScanResult(ReadingResult):
    total_files: int | None = None
    structure: Structure | None = None
    files: Annotated[list[ScannedFile], Listed(("path", "lines", "summary"))] = []


class FailedTest(Cited):
    test: str
    message: str = ""
    cause: str = ""
    fix: str = ""


class Gap(FrozenRecord):
    path: str
    line: int
    symbol: str | None = None
    missed_lines: int
    quote: str = ""
    risk: Literal["high", "medium", "low"] | None = None
    why: str = ""


class TestResult(ReadingResult):
    total: int | None = None
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    coverage: float | None = None
    coverage_with_new_tests: float | None = None
    failures: Annotated[list[FailedTest], Listed(("test", "message"))] = []
    possible_bugs: Annotated[list[FailedTest], Listed(("test", "message"))] = []
    files: StagedFiles = []
    gaps: Annotated[list[Gap], Listed(("path", "line", "symbol", "missed_lines", "risk"))] = []


class CitedSource(FrozenRecord):
    url: str
    domain: str
    origin: Literal["search", "model"]


class ResearchResult(TaskResult):
    summary: str = ""
    confidence: str | None = None
    findings: Annotated[list[WebFinding], Listed(("title", "content"))] = []
    sources: Annotated[list[CitedSource], Listed()] = []
    conversation: Conversation = []
    question: Annotated[str | None, Remembered] = None


class DialogueResult(TaskResult):
    synthesis: str = ""
    open_questions: list[str] = []
    responses: Annotated[list[Turn], Listed(("question", "response"))] = []
    conversation: Conversation = []


class GenerateResult(TaskResult):
    dependencies_added: list[str] = []
    notes: str | None = None
    files: StagedFiles = []
    interfaces: Annotated[list[Interface], Remembered] = []


class Symbol(FrozenRecord):
    path: str
    symbol: str = ""
    """Empty for the file itself."""


class DocumentResult(TaskResult):
    sections: list[str] = []
    preview: str | None = None
    files: StagedFiles = []
    undocumented: Annotated[list[Symbol], Listed()] = []
    texts: Annotated[dict[str, str], Remembered] = {}
    """By section."""
    requests: Annotated[list[str], Remembered] = []

    @classmethod
    def from_stored(cls, stored: StoredResult) -> "DocumentResult":
        memory = {"texts" if name == "sections" else name: value for name, value in stored.memory.items()}  # As in 0.1.
        return super().from_stored(stored.model_copy(update={"memory": memory}))


class Criterion(FrozenRecord):
    criterion: str
    claimed: str
    delegate_says: str


class DelegateResult(TaskResult):
    response: str | None = None
    data: Any = None
    backend_session_id: str | None = None
    criteria: Annotated[list[Criterion], Listed(("criterion", "claimed"))] = []
    files: StagedFiles = []
    conversation: Conversation = []
    message: Annotated[str, Remembered] = ""
    workspace: Annotated[str | None, Remembered] = None

    def stored(self) -> StoredResult:
        stored = super().stored()
        if "data" in self.model_fields_set:  # Under a caller's schema, null is an answer too.
            stored.head = {"data": self.data} | stored.head
        return stored
