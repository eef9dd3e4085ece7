"""The tables of results that any kind can have. Each can be downloaded, or fetched through the API."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from adjudication.results.counts import total, unjudged
from adjudication.results.impressions import setting_in_words
from adjudication.results.leaderboard import (
    compared,
    corrected_in,
    coverage_of,
    first_impressions,
    how_ranked,
    in_rank_order,
    missing_in_words,
    rules_differ,
    why_not_ranked,
)
from adjudication.results.scores import Summary
from adjudication.results.selection import ChosenResults, worst_first
from adjudication.results.table_files import Cell, ResultTable
from scoring.intervals import NO_ESTIMATE, Estimate
from scoring.wording import count_of

MakeTable = Callable[[ChosenResults], ResultTable]
_BOUNDS = ("ungraded", "at_least", "at_most", "coverage")


def estimate_in(found: Mapping[str, Any]) -> Estimate:
    return Estimate(found["mean"], found["low"], found["high"], found["n"]) if found else NO_ESTIMATE


def bounds_in(found: Mapping[str, Any]) -> list[Cell]:
    """With nothing ungraded, both bounds are the mean."""
    ends = (found.get(end, found.get("mean")) for end in ("at_least", "at_most"))
    return [found.get("ungraded"), *ends, _scored_part(found.get("n", 0), found.get("ungraded", 0))]


def _scored_part(scored: int, ungraded: int) -> str:
    """What a mean covers."""
    if not ungraded:
        return f"all {scored:,} scored" if scored else ""
    return f"only {scored:,} of {scored + ungraded:,} scored; {ungraded:,} ungraded"


def bounds_note(name: str, found: Mapping[str, Any]) -> str:
    if "at_least" not in found:
        return ""
    return f"{name} has {found['ungraded']} ungraded: {found['at_least']:.2f} up to {found['at_most']:.2f}."


def source_counts(sources: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {source.replace('_', ' ')}" for source, count in sources.items())


def origin_of(run: Summary) -> str:
    missing = missing_in_words(run, is_whole=False)
    state = [
        "Provisional." * run["provisional"],
        f"{run['own_failures']} failed, counted as wrong." * bool(run["own_failures"]),
        f"{run.get('errors')} with an error, counted as wrong." * bool(run.get("errors")),
        f"{missing.capitalize()}." * bool(missing),
        "Means count only what was judged; intervals allow for the rest."
        * any("unjudged" in each for each in run["metrics"].values()),
        *(bounds_note(name, each) for name, each in run["metrics"].items()),
    ]
    grades, reference = source_counts(run["grade_sources"]), source_counts(run["reference_sources"])
    return " ".join([f"{run['name']}: grades {grades}; reference labels {reference}.", *filter(None, state)])


def table_by_run(
    title: str,
    columns: Sequence[str],
    rows: Sequence[tuple[Summary, Sequence[Cell]]],
    details: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> ResultTable:
    """Each row gains its run's rank and coverage, and those of runs without a rank go last."""
    ranked, apart = ([row for row in rows if bool(row[0]["rank"]) is wanted] for wanted in (True, False))
    cells = [
        [*row, run["rank"], why_not_ranked(run) or coverage_of(run), run["missing"]]
        for run, row in ranked + apart
    ]
    return ResultTable(
        title, [*columns, "rank", "coverage", "missing"], cells, [*details, "missing"], notes, len(apart)
    )


def leaderboard_table(
    selection: ChosenResults, parts: Sequence[str] = ("count", "out_of", "ungraded")
) -> ResultTable:
    """``parts`` are the fields of a figure that get a column. A corrected run has a second row."""
    metric_set, runs = selection.metric_set, selection.board.summaries
    names, facts = metric_set.headline, ["model", "setting", "trajectories", "failed", "unfinished"]
    ranged, errors = names if metric_set.has_ranges else (), ["errors"] * metric_set.has_errors
    bounded = [name for name in names if name in metric_set.optional]
    details = [
        *(*facts, "provisional"),
        *(f"{name} {part}" for name in names for part in (*parts, "rests on")),
        *errors,
        *(f"{name} {part}" for name in ranged for part in ("unjudged", "at_most")),
        *("own_failures", "ranked on", "ranked on n"),
        *(f"{name} {part}" for name in bounded for part in _BOUNDS),
    ]

    def row(run: Summary, name: str, figures: Mapping[str, Any], sources: Mapping[str, str]) -> list[Cell]:
        cells: list[Cell] = [name, *(estimate_in(figures[each]) for each in names)]
        cells += [*(run[each] for each in facts), "yes" if run["provisional"] else "no"]
        for each in names:
            cells += [*map(figures[each].get, parts), sources[each]]
        cells += (run[each] for each in errors)
        for each in ranged:
            cells += [
                figures[each].get("unjudged", 0),
                figures[each].get("at_most", figures[each].get("mean")),
            ]
        cells += [run["own_failures"], *((run["ranked_on"] or {}).get(part) for part in ("mean", "n"))]
        return [*cells, *(cell for each in bounded for cell in bounds_in(figures[each]))]

    rows = []
    for run in runs:
        sources = {name: source_counts(run["metric_sources"][name]) for name in names}
        rows.append((run, row(run, run["name"], run["metrics"], sources)))
        corrected = {name: corrected_in(run, name) for name in names}
        if any(corrected.values()):
            sources = {name: _corrected_source(run, each) if each else "" for name, each in corrected.items()}
            rows.append((run, row(run, f"{run['name']}, corrected", corrected, sources)))
    notes = [*filter(None, [how_ranked(runs)]), *map(origin_of, runs)]
    table = table_by_run("Leaderboard", ["run", *names, *details], rows, details, notes)
    readers = selection.board.derived(first_impressions)
    return _with_readers(table, readers) if readers else table


def _with_readers(table: ResultTable, readers: Mapping[str, Any]) -> ResultTable:
    """Their row goes last, among those without a rank."""
    sources = source_counts(readers["grade_sources"])
    cells: dict[str, Cell] = {
        "run": readers["name"],
        "setting": "first impression",
        "coverage": f"{count_of(readers['cases'], 'case')}, another setting",
    }
    for name, estimate in readers["metrics"].items():
        cells |= {name: estimate_in(estimate), f"{name} rests on": sources}
    # A column of figures has one in every row.
    row = [
        cells.get(column, NO_ESTIMATE if isinstance(above, Estimate) else None)
        for column, above in zip(table.columns, table.rows[0], strict=True)
    ]
    note = f"{readers['name']}: grades {sources}. {setting_in_words(readers)}"
    return replace(table, rows=[*table.rows, row], notes=[*table.notes, note], apart=table.apart + 1)


def _corrected_source(run: Summary, estimate: Mapping[str, Any]) -> str:
    sample = "a random sample of settled grades"
    return sample if estimate["uncorrected"] is None else f"{run['sample']['judge']}, corrected by {sample}"


def _trajectories(selection: ChosenResults) -> ResultTable:
    names = selection.metric_set.headline
    ranged = names if selection.metric_set.has_ranges else ()
    details = [
        *(f"{name} {part}" for name in names for part in ("count", "out_of")),
        *("grades", "flags", "failed"),
        *(f"{name} unjudged" for name in ranged),
    ]
    rows: list[list[Cell]] = []
    for run in selection.runs():
        for key, score in worst_first(selection, run.number):
            totals = (total(score.tallies, name) for name in names)
            counts = [cell for count, of in totals for cell in (count if of else None, of)]
            notes = [source_counts(score.mix), " ".join(score.flags), "yes" if key in run.failures else "no"]
            left = (unjudged(score.tallies, name) for name in ranged)
            rows.append([run.name, key, *(score.metrics[name] for name in names), *counts, *notes, *left])
    return ResultTable("Trajectories", ["run", "case_id", *names, *details], rows, details)


def _comparison(selection: ChosenResults) -> ResultTable:
    a, b = map(selection.run, "ab")
    found = {
        name: compared(selection.board, a.number, b.number, name) for name in selection.metric_set.headline
    }
    rows: list[list[Cell]] = [
        [metric, a.name, b.name, each.first, each.second, each.difference] for metric, each in found.items()
    ]
    columns = ["metric", "run A", "run B", "A", "B", "difference"]
    title = f"{a.name} (A) against {b.name} (B), on shared cases"
    if not selection.metric_set.optional.isdisjoint(found):
        columns.append("coverage")
        for row, each in zip(rows, found.values(), strict=True):
            row.append(_scored_part(each.difference.n, each.ungraded))
    return ResultTable(title, columns, rows, columns[1:3], [*filter(None, [rules_differ(a, b)])])


def _differences(selection: ChosenResults) -> ResultTable:
    (a, b), metric = map(selection.run, "ab"), selection.metric()
    differing = compared(selection.board, a.number, b.number, metric).differing
    rows: list[list[Cell]] = [[key, metric, a.name, b.name, x, y, x - y] for key, x, y in differing]
    columns = ["case_id", "metric", "run A", "run B", "A", "B", "difference"]
    title = f"Where {a.name} (A) and {b.name} (B) differ in {metric}"
    return ResultTable(title, columns, rows, columns[1:4], [*filter(None, [rules_differ(a, b)])])


def _slices(selection: ChosenResults) -> ResultTable:
    metric = selection.sliced_metric()
    bounds = [f"{metric} {part}" for part in _BOUNDS if metric in selection.metric_set.optional]
    rows = [
        (
            run,
            [
                run["name"],
                value,
                estimate_in(run["metrics"][metric]),
                source_counts(run["metric_sources"][metric]),
                *(bounds_in(run["metrics"][metric]) if bounds else ()),
            ],
        )
        for value, runs in selection.slices()[0].items()
        for run in in_rank_order(runs.values())
    ]
    title = f"{metric} by {selection.facet_title}"
    return table_by_run(title, ["run", selection.facet, metric, "rests on", *bounds], rows)


# The first two are for metrics that are counts.
TABLES: dict[str, MakeTable] = {
    "leaderboard": leaderboard_table,
    "trajectories": _trajectories,
    "comparison": _comparison,
    "differences": _differences,
    "slices": _slices,
}
