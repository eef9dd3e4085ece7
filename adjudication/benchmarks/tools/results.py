"""What the pages of results show of tool-using agents."""

from adjudication.results.charts import runs_chart, slices_chart
from adjudication.results.pages import FlagsPage, ResultPages
from adjudication.results.scores import RunInfo
from adjudication.results.selection import ChosenResults
from adjudication.results.table_files import Cell, ResultTable
from adjudication.results.tables import TABLES


def _flagged(selection: ChosenResults) -> list[tuple[RunInfo, str, int, str]]:
    """Each flagged trajectory's run, its case's id and primary key, and the reason."""
    return [
        (run, key, selection.case_pks[key], " ".join(score.flags))
        for run in selection.runs()
        for key, score in selection.board.scores(run.number).items()
        if score.flags
    ]


def _flagged_table(selection: ChosenResults) -> ResultTable:
    rows: list[list[Cell]] = [[run.name, key, reason] for run, key, _, reason in _flagged(selection)]
    return ResultTable(
        "Trajectories that relied on an invalid measurement", ["run", "case_id", "reason"], rows
    )


RESULTS = ResultPages(
    charts={
        "runs": runs_chart("accuracy", "flagged"),
        "slices": slices_chart("Accuracy by category", "accuracy", "tag"),
    },
    tables=TABLES | {"flags": _flagged_table},
    flags=FlagsPage("Flagged", _flagged),
)
