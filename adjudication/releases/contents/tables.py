"""Flat copies with one type to a column, which is what data set loaders need."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from adjudication.gold.labels import CaseGold
from adjudication.results.metrics import MetricSet
from cases.benchmark_types import BenchmarkType
from cases.formats.found_pictures import image_path

Row = dict[str, Any]


class Column(NamedTuple):
    name: str
    meaning: str
    type: Literal["text", "texts", "number", "flag"] = "text"


class Table(NamedTuple):
    # After the case's id.
    columns: Sequence[Column]
    rows: Callable[[CaseGold[Any]], Iterable[Row]]


CASE_ID = Column("case_id", "The case.")
_LABELS = (
    Column("question", "The kind of question."),
    Column("subject", "What it was asked about."),
    Column("state", "Open, agreed, disputed or ruled."),
    Column("value_json", "The gold value, as JSON."),
    Column("provenance", "Who gave it."),
)


def table_path(name: str) -> str:
    return f"tables/{name}.jsonl"


class FlatTables:
    def __init__(self, benchmark: BenchmarkType, metrics: MetricSet | None = None) -> None:
        self._own = own = benchmark.release.tables
        scores = (
            Column("run", "The run's name."),
            *(
                Column(name, f"{name} under the judge `best`. scores.json has its mix of graders.", "number")
                for name in (metrics or benchmark.metrics).headline
            ),
        )
        listed = {name: table.columns for name, table in own.items()} | {"labels": _LABELS, "scores": scores}
        self.columns = {name: (CASE_ID, *columns) for name, columns in listed.items()}

    def of_case(self, case: CaseGold, labels: Sequence[Row], canary: str) -> dict[str, list[Row]]:
        """One case's rows, by path."""
        shared = {"case_id": case.data.case_id, "canary": canary}
        found: dict[str, list[Row]] = {}
        for name, table in self._own.items():
            found |= self._table(name, (row | shared for row in table.rows(case)))
        return found | self._table(
            "labels", (each | {"value_json": json.dumps(each["value"])} for each in labels)
        )

    def of_scores(self, run: Mapping[str, Any]) -> dict[str, list[Row]]:
        """Of a run's summary under the judge `best`."""
        rows = ({"case_id": key, "run": run["name"], **metrics} for key, metrics in run["cases"].items())
        return self._table("scores", rows)

    def _table(self, name: str, rows: Iterable[Row]) -> dict[str, list[Row]]:
        """Loaders refuse an empty file, so a table without rows is left out."""
        names = [column.name for column in self.columns[name]]
        flat = [{each: row[each] for each in names} for row in rows]
        return {table_path(name): flat} if flat else {}


def cases_table(*own: Column, values: Callable[[Any], Row] = vars) -> Table:
    """``values`` gives the columns that are the kind's own, from the reference."""
    shared = (
        Column("published", "When the case was published: a date, a month or a year."),
        Column("provenance", "Where the reference's labels come from.", "texts"),
        Column("source", "Where the case comes from."),
        Column("licence", "The licence of the case and its images."),
        Column("canary", "A string by which a training corpus can be searched for this data."),
    )

    def rows(case: CaseGold) -> list[Row]:
        sources = sorted(set(case.reference_sources.values()))
        return [vars(case.reference) | values(case.reference) | {"provenance": sources}]

    return Table((*own, *shared), rows)


def _evidence(case: CaseGold) -> Iterable[Row]:
    for unit in case.reference.evidence:
        images = [image_path(case.data.case_id, picture) for picture in unit.images]
        yield vars(unit) | {"evidence": unit.key, "images": images}


EVIDENCE = Table(
    (
        Column("evidence", "The unit's key."),
        Column("modality", "Its modality."),
        Column("view", "Its view or projection."),
        Column("caption", "Its caption. That of a picture may give an answer away."),
        Column("text", "Its content, if it is text."),
        Column("images", "The paths of its pictures.", "texts"),
    ),
    _evidence,
)

DEFAULT_TABLES = {"cases": cases_table(Column("history", "What a model starts with.")), "evidence": EVIDENCE}


def settled_value(case: CaseGold, kind: str, subject: str | None) -> Any:
    label = case.labels.get((kind, subject or ""))
    return label.gold.value if label else None
