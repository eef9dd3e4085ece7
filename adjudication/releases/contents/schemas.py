"""The JSON Schema of a line of each JSON Lines file."""

from functools import cache
from typing import Any

from pydantic import BaseModel, Field

from adjudication.releases.record_files import SCHEMAS
from adjudication.releases.scores import RunInfo
from adjudication.review.derivation.dossier import Decision, Entry, Selection
from adjudication.trajectories.records import TrajectoryRecord, VerdictRecord
from cases.records import CaseRecord, Record
from scoring.gold import Provenance, State
from scoring.protocol import ProtocolSettings


class CaseLine(Record):
    """A case as its curator proposed it. Gold is in labels.jsonl."""

    case_id: str
    revision: int
    record: CaseRecord
    earlier: dict[str, CaseRecord] = Field(
        description="What is needed of the revisions that trajectories saw."
    )
    decisions: list[Decision]
    canary: str = ""


class JudgementLine(Entry):
    """An answer or a ruling, under its author's pseudonym. A null value means "cannot judge"."""

    case_id: str


class TrajectoryLine(Record):
    """One run's workup of one case, with the automatic judges' verdicts."""

    case_id: str
    run: int
    revision: int
    record: TrajectoryRecord
    verdicts: dict[str, VerdictRecord]
    selection: Selection | None


class LabelLine(Record):
    """A question with its gold."""

    case_id: str
    question: str
    subject: str | None
    state: State
    value: Any = Field(description="Null until the question is settled. Its type depends on the question.")
    provenance: Provenance | None
    asked: bool
    basis: str
    protocol: int
    answers: list[int] = Field(description="Ids in answers.jsonl.")
    ruling: int | None = Field(description="An id in rulings.jsonl.")
    marks: list[dict[str, Any]] = []


class Source(Record):
    question: str
    subject: str | None
    provenance: Provenance


class ReferenceLine(Record):
    """Where each value in cases.json comes from."""

    case_id: str
    sources: list[Source]


class ProtocolLine(Record):
    """One version of the protocol."""

    version: int
    settings: ProtocolSettings


LINES: dict[str, type[BaseModel]] = {
    "cases": CaseLine,
    "labels": LabelLine,
    "references": ReferenceLine,
    "answers": JudgementLine,
    "rulings": JudgementLine,
    "runs": RunInfo,
    "trajectories": TrajectoryLine,
    "protocol": ProtocolLine,
}
SCHEMA_PATHS = {name: f"{SCHEMAS}{name}.schema.json" for name in LINES}


@cache
def schema_documents() -> dict[str, dict[str, Any]]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {SCHEMA_PATHS[name]: dialect | line.model_json_schema() for name, line in LINES.items()}
