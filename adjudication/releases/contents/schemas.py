"""The JSON Schema of a line of each JSON Lines file."""

from functools import cache
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import SkipJsonSchema

from adjudication.gold.case_data import AnswerData, Decision, Selection
from adjudication.releases.contents.manifest import SCHEMAS
from adjudication.releases.contents.specs import LAYOUTS
from adjudication.results.scores import RunInfo
from adjudication.trajectories.benchmarks.loading import TRAJECTORY_RECORDS
from adjudication.trajectories.records import EpisodeTrajectory, VerdictRecord
from cases.benchmark_types import benchmark_type
from cases.records import BaseCase, Record
from scoring.benchmarks import Benchmark
from scoring.gold import Provenance, State
from scoring.protocol import ProtocolSettings


class CaseLine(Record):
    """A case as its curator proposed it. Gold is in labels.jsonl."""

    case_id: str
    revision: int
    record: BaseCase
    earlier: dict[str, BaseCase] = Field(description="What is needed of the revisions that trajectories saw.")
    decisions: list[Decision]
    canary: str = ""


class JudgementLine(AnswerData):
    """An answer or a ruling, under its author's pseudonym. A null value means "cannot judge"."""

    case_id: str


class TrajectoryLine(Record):
    """One run's workup of one case, with the automatic judges' verdicts."""

    case_id: str
    run: int
    revision: int
    record: EpisodeTrajectory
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


_Unlisted: TypeAlias = SkipJsonSchema[Any]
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
def schema_documents(benchmark: Benchmark) -> dict[str, dict[str, Any]]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    lines = LINES | (_of_workups() if benchmark == "workup" else _of_other_kind(benchmark))
    return {SCHEMA_PATHS[name]: dialect | line.model_json_schema() for name, line in lines.items()}


def _of_workups() -> dict[str, type[BaseModel]]:
    """Without what the records have gained for the other kinds."""
    only_workups: dict[str, Any] = {"kind": (Literal["workup"], "workup")}
    no_rules: dict[str, Any] = {"measurement_rules": (_Unlisted, ())}
    case = create_model("BaseCase", __base__=BaseCase, **only_workups)
    settings = create_model("ProtocolSettings", __base__=ProtocolSettings, **no_rules)
    return {"cases": _case_line(case), "protocol": _like(ProtocolLine, settings=settings)}


def _of_other_kind(benchmark: Benchmark) -> dict[str, type[BaseModel]]:
    return {
        "cases": _case_line(benchmark_type(benchmark).case_record),
        "trajectories": _like(
            TrajectoryLine,
            "One run's attempt at one case, with the automatic judges' verdicts.",
            record=TRAJECTORY_RECORDS[benchmark],
        ),
        "references": _like(ReferenceLine, f"Where the gold in {LAYOUTS[benchmark].cases_path} comes from."),
    }


def _case_line(record: Any) -> type[BaseModel]:
    return _like(CaseLine, record=record, earlier=dict[str, record])


def _like(line: type[BaseModel], meaning: str = "", **types: Any) -> type[BaseModel]:
    """The line, with other types for some of its fields."""
    fields: dict[str, Any] = {
        name: (each, Field(description=line.model_fields[name].description)) for name, each in types.items()
    }
    return create_model(line.__name__, __base__=line, __doc__=meaning or line.__doc__, **fields)
