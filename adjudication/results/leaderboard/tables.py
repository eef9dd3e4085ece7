"""Every table of results that can be downloaded, or fetched through the API."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from adjudication.benchmarks.workup.metrics.trajectory import HEADLINE, METRICS, OUTCOMES
from adjudication.results.leaderboard import listing
from adjudication.results.leaderboard.bottlenecks import settings_by_model
from adjudication.results.leaderboard.flags import flagged_cases
from adjudication.results.leaderboard.selecting import Selection
from adjudication.results.leaderboard.table_files import Cell, Table
from adjudication.results.metrics import total, unjudged
from adjudication.results.ranks import Summary, coverage_of, how_ranked, in_rank_order, why_not_ranked
from scoring.intervals import NO_ESTIMATE, Estimate


def estimate_in(found: Mapping[str, Any]) -> Estimate:
    return Estimate(found["mean"], found["low"], found["high"], found["n"])


def _counted(sources: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {source.replace('_', ' ')}" for source, count in sources.items())


def _origin(run: Summary) -> str:
    state = [
        "Provisional." * run["provisional"],
        f"{run['own_failures']} failed, counted as wrong." * bool(run["own_failures"]),
        f"{run.get('errors')} with an error, counted as wrong." * bool(run.get("errors")),
        f"{run['missing']} missing." * bool(run["missing"]),
        f"{run['unfinished']} unfinished." * bool(run["unfinished"]),
        "Means count only what was judged; intervals allow for the rest."
        * any("unjudged" in each for each in run["metrics"].values()),
    ]
    labels = (
        f"grades {_counted(run['grade_sources'])}; reference labels {_counted(run['reference_sources'])}."
    )
    return " ".join([f"{run['name']}: {labels}", *filter(None, state)])


def _by_run(
    title: str,
    columns: Sequence[str],
    rows: Sequence[tuple[Summary, Sequence[Cell]]],
    details: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Table:
    """Each row gains its run's rank and coverage, and those of runs without a rank go last."""
    ranked, apart = ([row for row in rows if bool(row[0]["rank"]) is wanted] for wanted in (True, False))
    cells = [
        [*row, run["rank"], why_not_ranked(run) or coverage_of(run), run["missing"]]
        for run, row in ranked + apart
    ]
    return Table(
        title, [*columns, "rank", "coverage", "missing"], cells, [*details, "missing"], notes, len(apart)
    )


def _board_table(
    columns: Sequence[str],
    rows: Sequence[tuple[Summary, Sequence[Cell]]],
    details: Sequence[str],
    runs: Sequence[Summary],
) -> Table:
    """A leaderboard of any kind, with the figure behind each rank."""
    more = ["own_failures", "ranked on", "ranked on n"]
    whole = [
        (run, [*row, run["own_failures"], *((run["ranked_on"] or {}).get(part) for part in ("mean", "n"))])
        for run, row in rows
    ]
    notes = [*filter(None, [how_ranked(runs)]), *map(_origin, runs)]
    return _by_run("Leaderboard", [*columns, *more], whole, [*details, *more], notes)


def _leaderboard(selection: Selection) -> Table:
    runs = selection.board.summaries
    facts = ["model", "setting", "trajectories", "failed", "unfinished"]
    details = [*facts, "provisional", *(f"{metric} rests on" for metric in HEADLINE)]
    rows: list[tuple[Summary, list[Cell]]] = []
    for run in runs:
        rest = [*(run[name] for name in facts), "yes" if run["provisional"] else "no"]
        means = [estimate_in(run["metrics"][metric]) for metric in HEADLINE]
        rows.append(
            (run, [run["name"], *means, *rest, *(_counted(run["metric_sources"][m]) for m in HEADLINE)])
        )
        if corrected := run.get("sample", {}).get("metrics"):
            means = [estimate_in(corrected[m]) if m in corrected else NO_ESTIMATE for m in HEADLINE]
            source = f"{run['sample']['judge']}, corrected by a random sample of settled grades"
            rows.append(
                (
                    run,
                    [
                        f"{run['name']}, corrected",
                        *means,
                        *rest,
                        *(source * (m in corrected) for m in HEADLINE),
                    ],
                )
            )
    return _board_table(["run", *HEADLINE, *details], rows, details, runs)


def _outcomes(selection: Selection) -> Table:
    runs = selection.board.summaries
    rows = [(run, [run["name"], *(estimate_in(run["metrics"][name]) for name in OUTCOMES)]) for run in runs]
    return _by_run("How the workups ended", ["run", *OUTCOMES], rows, notes=list(map(_origin, runs)))


def _turns(selection: Selection) -> Table:
    board = selection.board
    rows = [
        (run, [run["name"], turn, estimate])
        for run in board.summaries
        for turn, estimate in enumerate(board.by_turn.get(run["number"], ()), 1)
    ]
    return _by_run("Diagnosis score by turn", ["run", "turn", "score"], rows)


def _reliability(selection: Selection) -> Table:
    columns = ["low", "high", "n", "p_max", "S_dx"]
    rows = [
        (run, [run["name"], *(each[name] for name in columns)])
        for run in selection.board.summaries
        for each in run["reliability"]
    ]
    return _by_run("Confidence against the diagnosis score", ["run", *columns], rows)


def _settings(selection: Selection) -> Table:
    rows: list[list[Cell]] = []
    for each in settings_by_model(selection.board):
        rows += ([each.model, run.settings.setting, estimate] for run, estimate in each.scores)
        rows += ([each.model, f"{gap.cause}: {gap.meaning}", gap.estimate] for gap in each.gaps)
    return Table("Evidence settings, on shared cases", ["model", "setting or gap", "S_dx"], rows)


def _trajectories(selection: Selection) -> Table:
    runs = listing.chosen_runs(selection)
    details = [*(name for name in METRICS if name not in HEADLINE), "grades", "wrongly matched", "failed"]
    rows: list[list[Cell]] = [
        [
            run.name,
            key,
            *score.metrics.values(),
            _counted(score.mix),
            "yes" if score.is_mismatched else "no",
            "yes" if key in run.failures else "no",
        ]
        for run in runs
        for key, score in listing.trajectories(selection, run.number)
    ]
    return Table("Trajectories", ["run", "case_id", *HEADLINE, *details], rows, details)


def _comparison(selection: Selection) -> Table:
    a, b = (listing.chosen_run(selection, name) for name in "ab")
    found = {
        metric: listing.compared(selection.board, a.number, b.number, metric)
        for metric in selection.scheme.headline
    }
    rows: list[list[Cell]] = [
        [metric, a.name, b.name, each.first, each.second, each.difference] for metric, each in found.items()
    ]
    columns = ["metric", "run A", "run B", "A", "B", "difference"]
    return Table(f"{a.name} (A) against {b.name} (B), on shared cases", columns, rows, columns[1:3])


def _differences(selection: Selection) -> Table:
    (a, b), metric = (listing.chosen_run(selection, name) for name in "ab"), listing.chosen_metric(selection)
    differing = listing.compared(selection.board, a.number, b.number, metric).differing
    rows: list[list[Cell]] = [[key, metric, a.name, b.name, x, y, x - y] for key, x, y in differing]
    columns = ["case_id", "metric", "run A", "run B", "A", "B", "difference"]
    return Table(f"Where {a.name} (A) and {b.name} (B) differ in {metric}", columns, rows, columns[1:4])


def _slices(selection: Selection) -> Table:
    metric = listing.sliced_metric(selection)
    rows = [
        (
            run,
            [
                run["name"],
                value,
                estimate_in(run["metrics"][metric]),
                _counted(run["metric_sources"][metric]),
            ],
        )
        for value, runs in listing.sliced(selection)[0].items()
        for run in in_rank_order(runs.values())
    ]
    title = f"{metric} by {selection.facet_title}"
    return _by_run(title, ["run", selection.facet, metric, "rests on"], rows)


def _flags(selection: Selection) -> Table:
    rows: list[list[Cell]] = [
        [flag.case_id, flag.reason, len(flag.runs), flag.of] for flag in flagged_cases(selection.board)
    ]
    return Table("Cases for a curator to look at", ["case_id", "flag", "runs", "of"], rows)


def _open_metrics(selection: Selection) -> Sequence[str]:
    """Those in which the rules may leave an answer unjudged."""
    return selection.scheme.headline if selection.scheme.benchmark == "explained" else ()


def _count_leaderboard(selection: Selection) -> Table:
    runs, names = selection.board.summaries, selection.scheme.headline
    facts, parts = (
        ["model", "setting", "trajectories", "failed", "unfinished"],
        ["count", "out_of", "ungraded"],
    )
    details = [*facts, "provisional", *(f"{name} {part}" for name in names for part in (*parts, "rests on"))]
    details += ["errors"] * (selection.scheme.benchmark == "staged")
    details += [f"{name} {part}" for name in _open_metrics(selection) for part in ("unjudged", "at_most")]
    rows = []
    for run in runs:
        figures = run["metrics"]
        row = [run["name"], *(estimate_in(figures[name]) for name in names), *(run[name] for name in facts)]
        row.append("yes" if run["provisional"] else "no")
        for name in names:
            row += [*(figures[name][part] for part in parts), _counted(run["metric_sources"][name])]
        row += [run["errors"]] * ("errors" in details)
        for each in map(figures.get, _open_metrics(selection)):
            row += [each.get("unjudged", 0), each.get("at_most", each["mean"])]
        rows.append((run, row))
    return _board_table(["run", *names, *details], rows, details, runs)


def _count_trajectories(selection: Selection) -> Table:
    names = selection.scheme.headline
    details = [
        *(f"{name} {part}" for name in names for part in ("count", "out_of")),
        "grades",
        "flags",
        "failed",
        *(f"{name} unjudged" for name in _open_metrics(selection)),
    ]
    rows: list[list[Cell]] = []
    for run in listing.chosen_runs(selection):
        for key, score in listing.trajectories(selection, run.number):
            totals = (total(score.tallies, name) for name in names)
            counts = [cell for count, of in totals for cell in (count if of else None, of)]
            notes = [_counted(score.mix), " ".join(score.flags), "yes" if key in run.failures else "no"]
            left = (unjudged(score.tallies, name) for name in _open_metrics(selection))
            rows.append([run.name, key, *score.metrics.values(), *counts, *notes, *left])
    return Table("Trajectories", ["run", "case_id", *names, *details], rows, details)


def flagged_table(selection: Selection) -> Table:
    rows: list[list[Cell]] = [[run.name, key, reason] for run, key, reason in listing.flagged(selection)]
    return Table("Trajectories that relied on an invalid measurement", ["run", "case_id", "reason"], rows)


TABLES: dict[str, Callable[[Selection], Table]] = {
    "leaderboard": _leaderboard,
    "outcomes": _outcomes,
    "turns": _turns,
    "reliability": _reliability,
    "settings": _settings,
    "trajectories": _trajectories,
    "comparison": _comparison,
    "differences": _differences,
    "slices": _slices,
    "flags": _flags,
}
# Those of the benchmarks whose metrics are counts.
COUNT_TABLES: dict[str, Callable[[Selection], Table]] = {
    "leaderboard": _count_leaderboard,
    "trajectories": _count_trajectories,
    **{name: TABLES[name] for name in ("comparison", "differences", "slices")},
}
