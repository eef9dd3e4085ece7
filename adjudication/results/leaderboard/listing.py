"""The rows behind the pages of one run, of two runs compared, and of slices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from adjudication.benchmarks.workup.metrics.trajectory import OUTCOMES, TOLERANCE
from adjudication.results.case_scores import TrajectoryScore
from adjudication.results.glossary import Term
from adjudication.results.leaderboard.board import Board
from adjudication.results.leaderboard.selecting import Selection
from adjudication.results.leaderboard.slices import Slicer
from adjudication.results.metrics import at_most, pooled, total
from adjudication.results.ranks import Summary, ranked_summaries
from adjudication.results.scores import RunInfo
from scoring.errors import InputError
from scoring.intervals import Estimate, bounded_mean, mean_difference, ratio_difference
from scoring.reliability import bin_of

Totals = Sequence[tuple[float, int]]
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


def chosen_metric(selection: Selection, among: Sequence[str] = ()) -> str:
    """One that is not ``among`` those that apply gives way to the first that does."""
    headline = selection.scheme.headline
    if (metric := selection.query.get("metric") or headline[0]) not in headline:
        raise InputError(f"“{metric}” is not a headline metric. Choose one of: {', '.join(headline)}.")
    return metric if not among or metric in among else among[0]


def sliced_metric(selection: Selection) -> str:
    return chosen_metric(selection, selection.scheme.metrics_by(selection.facet))


def chosen_runs(selection: Selection) -> Sequence[RunInfo]:
    return [chosen_run(selection, "run")] if selection.query.get("run") else selection.board.runs


def flagged(selection: Selection) -> list[tuple[RunInfo, str, str]]:
    """Each flagged trajectory's run and case, and the reason."""
    return [
        (run, key, " ".join(score.flags))
        for run in chosen_runs(selection)
        for key, score in selection.board.scores(run.number).items()
        if score.flags
    ]


def missing(selection: Selection, run: RunInfo) -> list[tuple[str, str]]:
    """Each case that the run has no outcome on, and why."""
    absent = (case.case_id for case in run.scorable(selection.board.cases) if not run.score_in(case))
    return [(key, run.failures.get(key) or "The run has no answer to it.") for key in absent]


def trajectories(selection: Selection, number: int) -> list[tuple[str, TrajectoryScore]]:
    """Those with the chosen outcome or confidence. With a metric, the lowest values come first."""
    rows = list(selection.board.scores(number).items())
    if selection.scheme.count:
        return _worst_first(selection, rows)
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


def _worst_first(
    selection: Selection, rows: list[tuple[str, TrajectoryScore]]
) -> list[tuple[str, TrajectoryScore]]:
    if selection.query.get("outcome") or selection.query.get("bin"):
        raise InputError("Only workups have an outcome and a confidence. Leave out “outcome” and “bin”.")
    if not selection.query.get("metric"):
        return rows
    metric = chosen_metric(selection)
    sign = -1 if selection.scheme.term(metric).lower_is_better else 1
    return sorted(
        rows, key=lambda row: (row[1].metrics[metric] is None, sign * (row[1].metrics[metric] or 0))
    )


def compared(board: Board, first: int, second: int, metric: str) -> Compared:
    a, b = board.values(first, metric), board.values(second, metric)
    shared = [(key, value, b[key]) for key, value in a.items() if key in b]
    differing = [row for row in shared if abs(row[1] - row[2]) > TOLERANCE]
    differing.sort(key=lambda row: -round(abs(row[1] - row[2]), 6))
    if board.scheme.count:
        return Compared(*_pooled(board, first, second, metric, [row[0] for row in shared]), differing)
    bounds = board.scheme.term(metric).bounds
    means = (
        bounded_mean([row[1] for row in shared], bounds),
        bounded_mean([row[2] for row in shared], bounds),
    )
    return Compared(*means, mean_difference(a, b, bounds), differing)


def better(term: Term, found: Compared, first: Summary, second: Summary) -> str:
    """“A” or “B” if the paired interval says so, and physicians' grades of a sample do not say otherwise."""
    low, high = found.difference.low, found.difference.high
    if low is None or high is None or low <= 0 <= high:
        return ""
    a, b = (
        run.get("sample", {}).get("metrics", {}).get(term.name, {}).get("mean") for run in (first, second)
    )
    if (a, b) != (None, None):
        gap = ((found.first.mean or 0) if a is None else a) - ((found.second.mean or 0) if b is None else b)
        if gap * low <= 0:
            return ""
    return "A" if (low > 0) != term.lower_is_better else "B"


def _pooled(
    board: Board, first: int, second: int, metric: str, keys: Sequence[str]
) -> tuple[Estimate, Estimate, Estimate]:
    """Each interval holds however the unjudged answers turn out, so they cannot make a run the better."""
    term, by_run = board.scheme.term(metric), [board.scores(number) for number in (first, second)]
    least_a, least_b, most_a, most_b = (
        [counted(scores[key].tallies, metric) for key in keys]
        for counted in (total, at_most)
        for scores in by_run
    )

    def difference(a: Totals, b: Totals) -> Estimate:
        if term.is_share:
            return ratio_difference([(*x, *y) for x, y in zip(a, b, strict=True)])
        means = ({key: count / of for key, (count, of) in zip(keys, each, strict=True)} for each in (a, b))
        return mean_difference(next(means), next(means), term.bounds)

    estimates = pooled(term, least_a), pooled(term, least_b), difference(least_a, least_b)
    if (least_a, least_b) == (most_a, most_b):
        return estimates
    return (
        replace(estimates[0], high=pooled(term, most_a).high),
        replace(estimates[1], high=pooled(term, most_b).high),
        replace(estimates[2], low=difference(least_a, most_b).low, high=difference(most_a, least_b).high),
    )


def sliced(selection: Selection, most: int | None = None) -> tuple[dict[str, dict[int, dict[str, Any]]], int]:
    """Each slice's summary of each run for the chosen metric, and how many slices were left out."""
    metric = sliced_metric(selection)
    boards, more = Slicer(selection.facet, selection.cutoffs).slices(selection.whole, most)
    summaries = {
        value: {
            run["number"]: run for run in ranked_summaries(board.runs, board.cases, board.judge, [metric])
        }
        for value, board in boards.items()
    }
    return summaries, more
