"""The tables of workups' results."""

from functools import partial

from adjudication.benchmarks.workup.metrics.scores import workup_score
from adjudication.benchmarks.workup.metrics.trajectory import OUTCOMES
from adjudication.benchmarks.workup.results.analysis import (
    chosen_trajectories,
    scores_by_turn,
    settings_by_model,
    suspect_cases,
)
from adjudication.results import tables
from adjudication.results.selection import ChosenResults
from adjudication.results.table_files import Cell, ResultTable
from adjudication.results.tables import (
    MakeTable,
    estimate_in,
    leaderboard_table,
    origin_of,
    source_counts,
    table_by_run,
)


def _outcomes(selection: ChosenResults) -> ResultTable:
    runs = selection.board.summaries
    rows = [(run, [run["name"], *(estimate_in(run["metrics"][name]) for name in OUTCOMES)]) for run in runs]
    return table_by_run("How the workups ended", ["run", *OUTCOMES], rows, notes=list(map(origin_of, runs)))


def _turns(selection: ChosenResults) -> ResultTable:
    board = selection.board
    rows = [
        (run, [run["name"], turn, estimate])
        for run in board.summaries
        for turn, estimate in enumerate(board.derived(scores_by_turn).get(run["number"], ()), 1)
    ]
    return table_by_run("Diagnosis score by turn", ["run", "turn", "score"], rows)


def _reliability(selection: ChosenResults) -> ResultTable:
    columns = ["low", "high", "n", "p_max", "S_dx"]
    rows = [
        (run, [run["name"], *(each[name] for name in columns)])
        for run in selection.board.summaries
        for each in run["reliability"]
    ]
    return table_by_run("Confidence against the diagnosis score", ["run", *columns], rows)


def _settings(selection: ChosenResults) -> ResultTable:
    rows: list[list[Cell]] = []
    for each in selection.board.derived(settings_by_model):
        rows += ([each.model, run.settings.setting, estimate] for run, estimate in each.scores)
        rows += ([each.model, f"{gap.cause}: {gap.meaning}", gap.estimate] for gap in each.gaps)
    return ResultTable("Evidence settings, on shared cases", ["model", "setting or gap", "S_dx"], rows)


def _trajectories(selection: ChosenResults) -> ResultTable:
    metric_set = selection.metric_set
    names, details = metric_set.metrics, [*metric_set.more_metrics, "grades", "wrongly matched", "failed"]
    rows: list[list[Cell]] = [
        [
            run.name,
            key,
            *map(score.metrics.get, names),
            source_counts(score.mix),
            "yes" if workup_score(score).is_mismatched else "no",
            "yes" if key in run.failures else "no",
        ]
        for run in selection.runs()
        for key, score in chosen_trajectories(selection, run.number)
    ]
    return ResultTable("Trajectories", ["run", "case_id", *metric_set.headline, *details], rows, details)


def _flags(selection: ChosenResults) -> ResultTable:
    rows: list[list[Cell]] = [
        [flag.case_id, flag.reason, len(flag.runs), flag.of] for flag in suspect_cases(selection.board)
    ]
    return ResultTable("Cases for a curator to look at", ["case_id", "flag", "runs", "of"], rows)


TABLES: dict[str, MakeTable] = {
    "leaderboard": partial(leaderboard_table, parts=()),
    "outcomes": _outcomes,
    "turns": _turns,
    "reliability": _reliability,
    "settings": _settings,
    "trajectories": _trajectories,
    **{name: tables.TABLES[name] for name in ("comparison", "differences", "slices")},
    "flags": _flags,
}
