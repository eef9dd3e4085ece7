"""The rows behind the pages of one run, of two runs compared, and of slices."""

from dataclasses import dataclass
from typing import Any

from adjudication.releases.case_scores import TrajectoryScore
from adjudication.releases.leaderboard.board import Board
from adjudication.releases.leaderboard.selecting import Selection
from adjudication.releases.leaderboard.slices import Slicer
from adjudication.releases.scores import RunInfo, summarise_run
from scoring.errors import InputError
from scoring.intervals import Estimate, bootstrap_mean, paired_difference
from scoring.metrics import HEADLINE, OUTCOMES, TOLERANCE
from scoring.reliability import bin_of

# A project may have a tag for every case.
MOST_SLICES = 24


@dataclass(frozen=True)
class Compared:
    """One metric of two runs, on the cases where both have it."""

    first: Estimate
    second: Estimate
    difference: Estimate
    # The case and the two values, the largest difference first.
    differing: list[tuple[str, float, float]]


def chosen_run(selection: Selection, name: str) -> RunInfo:
    if not (run := selection.board.run(selection.number(name) or 0)):
        raise InputError(f"Give “{name}” as the number of a run that these results have.")
    return run


def chosen_metric(selection: Selection) -> str:
    if (metric := selection.query.get("metric") or "S_dx") not in HEADLINE:
        raise InputError(f"“{metric}” is not a headline metric. Choose one of: {', '.join(HEADLINE)}.")
    return metric


def trajectories(selection: Selection, number: int) -> list[tuple[str, TrajectoryScore]]:
    """Those with the chosen outcome or confidence. With a metric, the lowest values come first."""
    rows = list(selection.board.scores(number).items())
    if outcome := selection.query.get("outcome"):
        if outcome not in OUTCOMES:
            raise InputError(f"“{outcome}” is not an outcome. Choose one of: {', '.join(OUTCOMES)}.")
        rows = [row for row in rows if row[1].metrics[outcome]]
    if (place := selection.number("bin")) is not None:
        rows = [row for row in rows if (p := row[1].metrics["p_max"]) is not None and bin_of(p) == place]
    if selection.query.get("metric"):
        metric = chosen_metric(selection)
        rows.sort(key=lambda row: (row[1].metrics[metric] is None, row[1].metrics[metric]))
    return rows


def compared(board: Board, first: int, second: int, metric: str) -> Compared:
    a, b = board.values(first, metric), board.values(second, metric)
    shared = [(key, value, b[key]) for key, value in a.items() if key in b]
    differing = [row for row in shared if abs(row[1] - row[2]) > TOLERANCE]
    return Compared(
        bootstrap_mean([row[1] for row in shared]),
        bootstrap_mean([row[2] for row in shared]),
        paired_difference(a, b),
        sorted(differing, key=lambda row: -round(abs(row[1] - row[2]), 6)),
    )


def sliced(selection: Selection, most: int | None = None) -> tuple[dict[str, dict[int, dict[str, Any]]], int]:
    """Each slice's summary of each run for the chosen metric, and how many slices were left out."""
    whole, metric = selection.whole, chosen_metric(selection)
    slicer = Slicer(selection.facet, selection.cutoffs)
    values = slicer.values_in(whole)
    boards = {value: slicer.slice(whole, value) for value in values[:most]}
    summaries = {
        value: {run.number: summarise_run(run, board.cases, board.judge, [metric]) for run in board.runs}
        for value, board in boards.items()
    }
    return summaries, len(values) - len(boards)
