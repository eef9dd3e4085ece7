"""The JSON Schema of a line of each JSON Lines file.

Schemas are published, so their names and descriptions come from tables, by the path of the field that
leads to each. No name or docstring of a Python class shows in them.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, create_model
from pydantic.alias_generators import to_pascal

from adjudication.gold.case_data import ANSWER_RECORD, Decision, Selection
from adjudication.gold.labels import Mode
from adjudication.gold.protocol import settings_model
from adjudication.releases.contents.manifest import SCHEMAS
from adjudication.results.scores import RunInfo
from adjudication.trajectories.records import BaseTrajectory, VerdictRecord
from cases.benchmark_types import BenchmarkType
from cases.record_base import Record
from cases.records import BaseCase
from scoring.gold import Provenance, State
from scoring.protocol import ProtocolSettings


class Definition(NamedTuple):
    name: str
    meaning: str = ""


class CaseLine(Record):
    case_id: str
    revision: int
    record: BaseCase
    earlier: dict[str, BaseCase] = Field(description="What is needed of the revisions that trajectories saw.")
    decisions: list[Decision]
    impression_grades: dict[str, list[int | None]] = Field(
        {}, description="By automatic judge, its grade of each first impression that counts, oldest first."
    )
    canary: str = ""


JudgementLine = create_model("JudgementLine", __base__=ANSWER_RECORD, case_id=(str, ...))


class TrajectoryLine(Record):
    case_id: str
    run: int
    revision: int
    record: BaseTrajectory
    verdicts: dict[str, VerdictRecord]
    selection: Selection | None


class LabelLine(Record):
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
    mode: Mode = Field(default="proposal_shown", description="Whether its readers had seen the proposal.")


class Source(Record):
    question: str
    subject: str | None
    provenance: Provenance


class ReferenceLine(Record):
    case_id: str
    sources: list[Source]


class ProtocolLine(Record):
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
DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
SCHEMA_PATHS = {name: f"{SCHEMAS}{name}.schema.json" for name in LINES}

_PROVENANCE = Definition(
    "Provenance", "Where a value comes from. Only the first may be called physician-adjudicated."
)
_JUDGEMENT = {
    "": Definition(
        "JudgementLine",
        'An answer or a ruling, under its author\'s pseudonym. A null value means "cannot judge".',
    ),
    ".source": _PROVENANCE,
    ".marks": Definition(
        "StoredMark", "With what only the image could tell, so that a release needs no stack to be verified."
    ),
    ".marks.patient": Definition("InPatient", "Millimetres towards the left, the back and the head."),
    ".placement": Definition("Placement", "The size of the key image that it is about, and where that lies."),
    ".placement.stack": Definition("InStack", "The frame that it shows, from 0, and the size of its stack."),
    ".placement.plane": Definition(
        "Plane",
        "Its top left corner in the patient, and the steps to its next column and row, in mm.",
    ),
    ".placement.midline": Definition(
        "Midline",
        "A point lies origins[frame] + x * per_x + y * per_y to the left. From low to high, it has no side.",
    ),
}
_DEFINITIONS = {
    "cases": Definition("CaseLine", "A case as its curator proposed it. Gold is in labels.jsonl."),
    "cases.record.drafted_by": Definition("ModelDraft", "The model that wrote the case's first draft."),
    "cases.record.evidence": Definition("Evidence"),
    "cases.record.evidence.pictures": Definition(
        "Picture", "An image of a case. Its hashes are empty when the file was not supplied."
    ),
    "cases.record.evidence.pictures.key": Definition(
        "KeyImage", "How a picture was rendered from its unit's stack."
    ),
    "cases.record.evidence.pictures.key.window": Definition(
        "Window", "Values from half the width below the level to half above it span black to white."
    ),
    "cases.record.evidence.pictures.reformat": Definition(
        "Reformat", "How a picture was resampled from its unit's stack. Lengths are millimetres."
    ),
    "cases.record.evidence.stack": Definition(
        "StackRef",
        "The full series behind a unit's key images. Readers can open it, and models never get it.",
    ),
    "cases.record.figures": Definition(
        "Figure", "A captioned picture from the source's own list of figures."
    ),
    "cases.decisions": Definition(
        "Decision",
        "The case stays as it is, its rubrics fit a changed reference, or an adjudicator sends it back.",
    ),
    "labels": Definition("LabelLine", "A question with its gold."),
    "labels.provenance": _PROVENANCE,
    "references.sources": Definition("Source"),
    "references.sources.provenance": _PROVENANCE,
    **{line + path: each for line in ("answers", "rulings") for path, each in _JUDGEMENT.items()},
    "runs": Definition("RunInfo"),
    "runs.settings": Definition("RunSettings"),
    "trajectories": Definition(
        "TrajectoryLine", "One run's attempt at one case, with the automatic judges' verdicts."
    ),
    "trajectories.verdicts": Definition(
        "VerdictRecord",
        "An automatic judge's grades for one trajectory, as it gave them. Texts are normalised.",
    ),
    "trajectories.verdicts.remarks": Definition(
        "Remark", "What one of Workup's own judges says of one answer. The kind and subject are a question's."
    ),
    "trajectories.selection": Definition(
        "Selection",
        "What a run's plan puts to readers of one trajectory: the whole of it, some answers, or nothing.",
    ),
    "protocol": Definition("ProtocolLine", "One version of the protocol."),
    "protocol.settings": Definition("ProtocolSettings"),
    "protocol.settings.measurement_rules": Definition("MeasurementRule"),
}


@cache
def schema_documents(benchmark: BenchmarkType) -> dict[str, dict[str, Any]]:
    case: Any = benchmark.case_record
    lines = LINES | {
        "cases": _with_types(CaseLine, record=case, earlier=dict[str, case]),
        "trajectories": _with_types(TrajectoryLine, record=benchmark.trajectory_record),
        "protocol": _with_types(ProtocolLine, settings=settings_model(benchmark)),
    }
    about_gold = Definition(
        "ReferenceLine", f"Where the gold in {benchmark.case_format.file_name} comes from."
    )
    definitions = {**_DEFINITIONS, "references": about_gold, **benchmark.release.definitions}
    return {
        SCHEMA_PATHS[name]: _published(line.model_json_schema(), name, definitions)
        for name, line in lines.items()
    }


def _with_types(line: type[BaseModel], **types: Any) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (each, Field(description=line.model_fields[name].description)) for name, each in types.items()
    }
    return create_model(line.__name__, __base__=line, **fields)


def _published(
    schema: dict[str, Any], line: str, definitions: Mapping[str, Definition | None]
) -> dict[str, Any]:
    """A definition is named for the first field that leads to it: by the table, or else after that field."""
    generated = schema.pop("$defs", {})
    names: dict[str, str] = {}
    published: dict[str, Any] = {}

    def named(definition: dict[str, Any], path: str, given: Definition) -> dict[str, Any]:
        found = {key: value for key, value in definition.items() if key != "description"}
        if "properties" in found:
            found["properties"] = {
                name: followed(each, f"{path}.{name}")
                for name, each in found["properties"].items()
                if definitions.get(f"{path}.{name}", True)
            }
        found |= {"title": given.name} | ({"description": given.meaning} if given.meaning else {})
        return dict(sorted(found.items()))

    def followed(node: Any, path: str) -> Any:
        if isinstance(node, list):
            return [followed(each, path) for each in node]
        if not isinstance(node, dict):
            return node
        if "$ref" not in node:
            return {key: followed(each, path) for key, each in node.items()}
        if (own := node["$ref"].removeprefix("#/$defs/")) not in names:
            given = definitions.get(path) or Definition(to_pascal(path.rpartition(".")[2]))
            if given.name in names.values():
                given = Definition(to_pascal(path.replace(".", "_")))
            names[own] = given.name
            published[given.name] = named(generated[own], path, given)
        return node | {"$ref": f"#/$defs/{names[own]}"}

    root = named(schema, line, definitions[line] or Definition(line))
    return {**DIALECT, "$defs": dict(sorted(published.items())), **root}
