"""Flat copies with one type to a column, which is what data set loaders need."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from adjudication.gold.labels import CaseGold

Row = dict[str, Any]


class Column(NamedTuple):
    name: str
    meaning: str
    type: Literal["text", "texts", "number", "flag"] = "text"


class Table(NamedTuple):
    # After the case's id.
    columns: Sequence[Column]
    rows: Callable[[CaseGold], Iterable[Row]]


_CASE_ID = Column("case_id", "The case.")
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
    def __init__(self, own: Mapping[str, Table], metrics: Sequence[str]) -> None:
        self._own = own
        scores = (
            Column("run", "The run's name."),
            *(
                Column(name, f"{name} under the judge `best`. scores.json has its mix of graders.", "number")
                for name in metrics
            ),
        )
        listed = {name: table.columns for name, table in own.items()} | {"labels": _LABELS, "scores": scores}
        self.columns = {name: (_CASE_ID, *columns) for name, columns in listed.items()}

    def of_case(self, case: CaseGold, labels: Sequence[Row], canary: str) -> dict[str, list[Row]]:
        """One case's rows, by path."""
        shared = {"case_id": case.data.case_id, "canary": canary}
        found: dict[str, list[Row]] = {}
        for name, table in self._own.items():
            found |= self._table(name, (row | shared for row in table.rows(case)))
        return found | self._table(
            "labels", (each | {"value_json": json.dumps(each["value"])} for each in labels)
        )

    def of_scores(self, best: Mapping[str, Any]) -> dict[str, list[Row]]:
        rows = (
            {"case_id": key, "run": run["name"], **metrics}
            for run in best["runs"]
            for key, metrics in run["cases"].items()
        )
        return self._table("scores", rows)

    def _table(self, name: str, rows: Iterable[Row]) -> dict[str, list[Row]]:
        """Loaders refuse an empty file, so a table without rows is left out."""
        flat = [{column.name: row[column.name] for column in self.columns[name]} for row in rows]
        return {table_path(name): flat} if flat else {}
