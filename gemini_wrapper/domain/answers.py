"""What models answer. scripts/write_answer_types.py writes this from schemas/, so edit those."""

from typing import ClassVar, Literal

from gemini_wrapper.domain.base import FrozenRecord


class ModelAnswer(FrozenRecord):
    schema_name: ClassVar[str]


class Lookup(FrozenRecord):
    kind: Literal["definition", "references", "search", "file"]
    target: str


class Location(FrozenRecord):
    path: str
    symbol: str = ""
    quote: str = ""


class QuestionEvidence(FrozenRecord):
    claim: str
    locations: list[Location]


class Claim(FrozenRecord):
    title: str
    locations: list[Location]
    description: str
    recommendation: str
    category: Literal["security", "correctness", "performance", "architecture", "patterns", "dependencies"]
    severity: Literal["critical", "high", "medium", "low", "info"]
    needs: list[str] = []


class QuestionAnswer(ModelAnswer):
    schema_name = "answer"
    lookups: list[Lookup] = []
    evidence: list[QuestionEvidence]
    findings: list[Claim]
    answer: str
    summary: str
    needs_every_file: bool = False


class Doubt(FrozenRecord):
    title: str
    locations: list[Location]
    description: str
    recommendation: str
    category: Literal["security", "correctness", "performance", "architecture", "patterns", "dependencies"]
    severity: Literal["critical", "high", "medium", "low", "info"]
    lookups: list[Lookup]


class AuditAnswer(ModelAnswer):
    schema_name = "audit"
    findings: list[Claim]
    doubts: list[Doubt] = []
    summary: str


class ChooseChoice(FrozenRecord):
    topic: int
    lookups: list[Lookup]
    needs_every_file: bool


class ChooseAnswer(ModelAnswer):
    schema_name = "choose"
    choices: list[ChooseChoice]


class CriteriaCriteria(FrozenRecord):
    criterion: int
    reason: str
    met: Literal["met", "not_met", "unknown"]


class CriteriaAnswer(ModelAnswer):
    schema_name = "criteria"
    criteria: list[CriteriaCriteria]


class DiagnosisFailure(FrozenRecord):
    failure: int
    locations: list[Location]
    cause: str
    fix: str


class DiagnosisGap(FrozenRecord):
    gap: int
    why: str
    risk: Literal["high", "medium", "low"]


class DiagnosisAnswer(ModelAnswer):
    schema_name = "diagnosis"
    lookups: list[Lookup] = []
    failures: list[DiagnosisFailure]
    gaps: list[DiagnosisGap]


class DialogueResponse(FrozenRecord):
    question: int
    response: str
    confidence: Literal["high", "medium", "low"]
    alternatives: list[str]


class DialogueAnswer(ModelAnswer):
    schema_name = "dialogue"
    lookups: list[Lookup] = []
    responses: list[DialogueResponse]
    open_questions: list[str]
    synthesis: str


class EditsEdit(FrozenRecord):
    path: str
    action: Literal["write", "delete"]
    instructions: str
    must_see: list[str] = []


class EditsAnswer(ModelAnswer):
    schema_name = "edits"
    edits: list[EditsEdit]


class NotesNote(FrozenRecord):
    topic: int
    text: str
    key_files: list[str]


class NotesAnswer(ModelAnswer):
    schema_name = "notes"
    notes: list[NotesNote]


class Interface(FrozenRecord):
    path: str
    exports: list[str]
    interface: str
    change: str = ""


class PlanAnswer(ModelAnswer):
    schema_name = "plan"
    files: list[Interface]
    notes: str


class ProfileGuard(FrozenRecord):
    name: str
    locations: list[Location]
    protects: str


class ProfileAnswer(ModelAnswer):
    schema_name = "profile"
    lookups: list[Lookup] = []
    guards: list[ProfileGuard]
    entry_points: str
    trust: str


class RecheckVerdict(FrozenRecord):
    finding: int
    locations: list[Location]
    reason: str
    fixed: bool


class RecheckAnswer(ModelAnswer):
    schema_name = "recheck"
    verdicts: list[RecheckVerdict]


class ResearchFinding(FrozenRecord):
    title: str
    content: str
    sources: list[str]


class ResearchAnswer(ModelAnswer):
    schema_name = "research"
    findings: list[ResearchFinding]
    summary: str
    confidence: Literal["high", "medium", "low"]


class ScanEntry(FrozenRecord):
    path: str
    text: str


class ScanAnswer(ModelAnswer):
    schema_name = "scan"
    entries: list[ScanEntry]
    summary: str


class SplitAnswer(ModelAnswer):
    schema_name = "split"
    questions: list[str]


class SurveyAnswer(ModelAnswer):
    schema_name = "survey"
    findings: list[Claim]
    key_files: list[str]
    summary: str


class SymbolsEntry(FrozenRecord):
    path: str
    symbol: str
    text: str


class SymbolsAnswer(ModelAnswer):
    schema_name = "symbols"
    entries: list[SymbolsEntry]


class VerdictJudgement(FrozenRecord):
    finding: int
    locations: list[Location]
    reason: str
    verdict: Literal["confirmed", "refuted", "unconfirmed"]


class VerdictAnswer(ModelAnswer):
    schema_name = "verdict"
    lookups: list[Lookup] = []
    judgements: list[VerdictJudgement]
