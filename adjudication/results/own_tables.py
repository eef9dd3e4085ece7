"""The columns that the lead's own questions add to every kind's leaderboard and table of trajectories."""

from dataclasses import replace

from adjudication.results.own_columns import trajectory_figures
from adjudication.results.selection import ChosenResults
from adjudication.results.table_files import Cell, ResultTable
from adjudication.results.tables import estimate_in, source_counts
from scoring.intervals import NO_ESTIMATE, Estimate

# A question may be named like a column that the table has already.
_MARK = "question "


def with_own_columns(name: str, table: ResultTable, selection: ChosenResults) -> ResultTable:
    if name == "leaderboard":
        return _by_run(table, selection)
    return _by_trajectory(table, selection) if name == "trajectories" else table


def _by_run(table: ResultTable, selection: ChosenResults) -> ResultTable:
    cells: dict[Cell, dict[str, Cell]] = {}
    for run in selection.board.summaries:
        own = cells[run["name"]] = {}
        for name, each in run.get("questions", {}).items():
            own |= {_MARK + column: estimate_in(found) for column, found in each["columns"].items()}
            own[f"{_MARK}{name} settled"] = f"{each['settled']} of {each['of']}"
            own[f"{_MARK}{name} cases"] = "shared" if each["on_shared_cases"] else "its own"
            own[f"{_MARK}{name} rests on"] = source_counts(each["sources"])
    first = next(iter(cells.values()), {})
    # For the row of a corrected score.
    blank = {name: NO_ESTIMATE if isinstance(cell, Estimate) else None for name, cell in first.items()}
    return replace(
        table,
        columns=[*table.columns, *blank],
        rows=[[*row, *cells.get(row[0], blank).values()] for row in table.rows],
        details=[*table.details, *(name for name, cell in blank.items() if cell is None)],
    )


def _by_trajectory(table: ResultTable, selection: ChosenResults) -> ResultTable:
    figures = {run.name: trajectory_figures(run, selection.board.cases) for run in selection.runs()}
    names = list(next(iter(figures.values()), ()))
    rows = [[*row, *(figures[str(row[0])][name].get(str(row[1])) for name in names)] for row in table.rows]
    return replace(table, columns=[*table.columns, *(_MARK + name for name in names)], rows=rows)
