"""Flat copies with one type to a column, which is what data set loaders need."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from adjudication.review.derivation.labels import CaseGold
from cases.formats.ddx_trace_export import image_path
from scoring.metrics import HEADLINE

Row = dict[str, Any]


class Column(NamedTuple):
    name: str
    meaning: str
    type: Literal["text", "texts", "number", "flag"] = "text"


_CASE_ID = Column("case_id", "The case.")
_CASES = (
    _CASE_ID,
    Column("history", "What a player starts with."),
    Column("diagnosis", "The reference diagnosis."),
    Column("laterality", "The side of the dominant site."),
    Column("region", "The region of the dominant site."),
    Column("substructure", "The substructure of the dominant site."),
    Column("differential", "The reference differential.", "texts"),
    Column("provenance", "Where the reference's labels come from.", "texts"),
    Column("section", "The speciality."),
    Column("difficulty", "How hard the case is."),
    Column("rarity", "How rare the diagnosis is."),
    Column("source", "Where the case comes from."),
    Column("licence", "The licence of the case and its images."),
    Column("canary", "A string by which a training corpus can be searched for this data."),
)
_EVIDENCE = (
    _CASE_ID,
    Column("evidence", "The unit's key."),
    Column("modality", "Its modality."),
    Column("acquisition", "Its sequence or phase."),
    Column("text", "Its content, if it is text."),
    Column("images", "The paths of its pictures.", "texts"),
    Column("can_be_requested", "False for a later follow-up, and for a unit without content.", "flag"),
    Column("need", "Essential, optional or unnecessary."),
    Column("tier", "Its place in the reveal order.", "number"),
)
_LABELS = (
    _CASE_ID,
    Column("question", "The kind of question."),
    Column("subject", "What it was asked about."),
    Column("state", "Open, agreed, disputed or ruled."),
    Column("value_json", "The gold value, as JSON."),
    Column("provenance", "Who gave it."),
)
_SCORES = (
    _CASE_ID,
    Column("run", "The run's name."),
    *(
        Column(name, f"{name} under the judge `best`. scores.json has its mix of graders.", "number")
        for name in HEADLINE
    ),
)
TABLES = {"cases": _CASES, "evidence": _EVIDENCE, "labels": _LABELS, "scores": _SCORES}


def table_path(name: str) -> str:
    return f"tables/{name}.jsonl"


def case_tables(case: CaseGold, labels: Sequence[Row], canary: str) -> dict[str, list[Row]]:
    """One case's rows, by path."""
    return {
        **_table("cases", [_case(case) | {"canary": canary}]),
        **_table("evidence", _evidence(case)),
        **_table("labels", (label | {"value_json": json.dumps(label["value"])} for label in labels)),
    }


def score_table(best: Mapping[str, Any]) -> dict[str, list[Row]]:
    runs = best["runs"]
    return _table(
        "scores",
        (
            {"case_id": key, "run": run["name"], **metrics}
            for run in runs
            for key, metrics in run["cases"].items()
        ),
    )


def _table(name: str, rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Loaders refuse an empty file, so a table without rows is left out."""
    flat = [{column.name: row[column.name] for column in TABLES[name]} for row in rows]
    return {table_path(name): flat} if flat else {}


def _case(case: CaseGold) -> Row:
    gold = case.reference
    return vars(gold) | {
        "case_id": case.dossier.case_id,
        "laterality": gold.site.side or gold.site.side_wording,
        "region": gold.site.region,
        "substructure": gold.site.substructure,
        "provenance": sorted(set(case.reference_sources.values())),
    }


def _evidence(case: CaseGold) -> Iterator[Row]:
    for unit in case.reference.evidence:
        yield vars(unit) | {
            "case_id": case.dossier.case_id,
            "evidence": unit.key,
            "images": [image_path(case.dossier.case_id, picture) for picture in unit.images],
            "can_be_requested": unit.can_be_requested,
            "tier": unit.rank,
        }
