"""The charts of the benchmarks whose metrics are counts."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from adjudication.results.leaderboard.charts import Chart, Drawn
from adjudication.results.leaderboard.selecting import Selection
from adjudication.results.leaderboard.slices import Slicer
from adjudication.results.ranks import coverage_of
from adjudication.results.scores import summarise_run
from adjudication.results.svg import Axes, Drawing, shortened
from scoring.wording import figure

# Its label, its estimate, and the address of its cases.
Row = tuple[str, Mapping[str, Any], str]
_MOST_RUNS, _MOST_SLICES = 8, 10


def _intervals(drawing: Drawing, groups: Iterable[tuple[str, list[Row]]]) -> Drawn:
    said, top, colours = [], 0.0, drawing.palette
    for title, listed in groups:
        if not (rows := [row for row in listed if row[1]["mean"] is not None]):
            continue
        drawing.text(drawing.body, 8, top + 16, shortened(title, 80), font_weight=600)
        axes = Axes(190, top + 24, 260, 22 * len(rows))
        axes.draw(drawing, (0, 0.25, 0.5, 0.75, 1), ())
        for place, (label, each, href) in enumerate(rows):
            y, counted = axes.top + 11 + 22 * place, f"{each['count']:,} of {each['out_of']:,}"
            if "unjudged" in each:
                counted = f"up to {figure(each['at_most'])}"
            said.append(f"{title}, {label}: {figure(each['mean'], each['low'], each['high'])}, {counted}")
            mark = drawing.mark(said[-1], href)
            drawing.text(mark, axes.left - 10, y + 4, shortened(label, 27), "end")
            ends = [(axes.x(each[end]), y) for end in ("low", "high") if each[end] is not None]
            drawing.line(mark, ends, colours.accent, stroke_width=3, opacity=".6")
            drawing.add(mark, "circle", cx=axes.x(each["mean"]), cy=y, r=5, fill=colours.accent)
            drawing.text(mark, axes.x(1) + 14, y + 4, figure(each["mean"]), font_weight=600)
            drawing.text(mark, axes.x(1) + 50, y + 4, counted, fill=colours.muted)
        top = axes.y(0) + 26
    return (top, ". ".join(said)) if said else None


def _runs(metrics: tuple[str, ...], drawing: Drawing, selection: Selection) -> Drawn:
    groups: dict[str, list[Row]] = {}
    for run in selection.board.summaries[:_MOST_RUNS]:
        for metric in metrics:
            title = selection.scheme.term(metric).title
            title += "" if run["rank"] else f", not ranked: {coverage_of(run)}"
            href = selection.link("run-results", run["number"], metric=metric)
            groups.setdefault(title, []).append((run["name"], run["metrics"][metric], href))
    return _intervals(drawing, groups.items())


def _slices(metric: str, facet: str, drawing: Drawing, selection: Selection) -> Drawn:
    # A link can hold only one slice, and a slice of a slice would open other cases than it counts.
    if selection.value or not (leading := [run for run in selection.board.summaries if run["rank"]]):
        return None
    number, rows = leading[0]["number"], []
    for value, board in Slicer(facet, {}).slices(selection.board, _MOST_SLICES)[0].items():
        if run := board.run(number):
            estimate = summarise_run(run, board.cases, board.judge, [metric])["metrics"][metric]
            href = selection.link("run-results", number, metric=metric, by=facet, value=value)
            rows.append((value, estimate, href))
    return _intervals(drawing, [(leading[0]["name"], rows)])


def count_charts(metrics: tuple[str, ...], title: str, sliced: str, facet: str) -> dict[str, Chart]:
    """``metrics`` are shown for the runs that lead. The second chart has the title, and shows ``sliced``."""
    unjudged = "It needs a run that this judge has scored in full"
    return {
        "runs": Chart(
            "Runs, by rank",
            "With 95% intervals over cases.",
            f"{unjudged}.",
            "leaderboard",
            partial(_runs, metrics),
        ),
        "slices": Chart(
            title,
            "For the run that is ranked first. The Slices page has every run.",
            "It needs a ranked run, and is shown for all cases only.",
            "slices",
            partial(_slices, sliced, facet),
        ),
    }
