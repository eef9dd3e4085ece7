"""What a chart of results is, and the two that any kind whose metrics are counts can have."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from adjudication.results.leaderboard import corrected_in, coverage_of
from adjudication.results.selection import ChosenResults
from adjudication.results.slices import Slicer
from adjudication.results.svg import Axes, Drawing, shortened
from scoring.wording import figure

# The height that was drawn, and the chart in words. None if there is nothing to draw.
Drawn = tuple[float, str] | None
# Its label, its estimate, and the address of its cases.
_Row = tuple[str, Mapping[str, Any], str]
_MOST_RUNS, _MOST_SLICES = 8, 10


@dataclass(frozen=True)
class Chart:
    title: str
    reading: str
    if_empty: str
    # The table that holds its figures.
    table: str
    draw: Callable[[Drawing, ChosenResults], Drawn]

    def svg(self, name: str, selection: ChosenResults, *, as_file: bool = False) -> str | None:
        drawing = Drawing(
            name, self.title, caption=f"{self.reading} {selection.caption}" if as_file else None
        )
        return drawing.finish(*drawn) if (drawn := self.draw(drawing, selection)) else None


def runs_chart(*metrics: str) -> Chart:
    """These shares, for the runs that lead. By default, the first share among the headline metrics."""
    if_empty = "It needs a run that this judge has scored in full."
    return Chart(
        "Runs, by rank", "With 95% intervals over cases.", if_empty, "leaderboard", partial(_runs, metrics)
    )


def slices_chart(title: str, metric: str, facet: str) -> Chart:
    return Chart(
        title,
        "For the run that is ranked first. The Subgroups page has every run.",
        "It needs a ranked run, and is shown for all cases only.",
        "slices",
        partial(_slices, metric, facet),
    )


def _runs(metrics: tuple[str, ...], drawing: Drawing, selection: ChosenResults) -> Drawn:
    terms = list(map(selection.metric_set.term, metrics)) or [t for t in selection.terms if t.is_share][:1]
    groups: dict[str, list[_Row]] = {}
    for run in selection.board.summaries[:_MOST_RUNS]:
        for term in terms:
            title = term.title + ("" if run["rank"] else f", not ranked: {coverage_of(run)}")
            href = selection.link("run-results", run["number"], metric=term.name)
            rows, estimate = groups.setdefault(title, []), run["metrics"][term.name]
            # Under `physicians`, the figure may be the corrected one already.
            rows += [(run["name"], estimate, href)] * ("of" not in estimate)
            if corrected := corrected_in(run, term.name):
                rows.append((f"{run['name']}, corrected", corrected, href))
    return _intervals(drawing, groups.items())


def _slices(metric: str, facet: str, drawing: Drawing, selection: ChosenResults) -> Drawn:
    # A link can hold only one slice, and a slice of a slice would open other cases than it counts.
    if selection.value or not (leading := [run for run in selection.board.summaries if run["rank"]]):
        return None
    number, rows = leading[0]["number"], []
    for value, board in Slicer(facet, {}).slices(selection.board, _MOST_SLICES)[0].items():
        if run := board.run(number):
            summary = board.summary(run, [metric])
            if (estimate := summary["metrics"][metric])["mean"] is None:
                estimate = corrected_in(summary, metric) or estimate
            href = selection.link("run-results", number, metric=metric, by=facet, value=value)
            rows.append((value, estimate, href))
    return _intervals(drawing, [(leading[0]["name"], rows)])


def _intervals(drawing: Drawing, groups: Iterable[tuple[str, list[_Row]]]) -> Drawn:
    said, top, colours = [], 0.0, drawing.palette
    for title, listed in groups:
        if not (rows := [row for row in listed if row[1]["mean"] is not None]):
            continue
        drawing.text(drawing.body, 8, top + 16, shortened(title, 80), font_weight=600)
        axes = Axes(190, top + 24, 260, 22 * len(rows))
        axes.draw(drawing, (0, 0.25, 0.5, 0.75, 1), ())
        for place, (label, each, href) in enumerate(rows):
            y, counted = axes.top + 11 + 22 * place, _counted(each)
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


def _counted(estimate: Mapping[str, Any]) -> str:
    if "of" in estimate:
        return f"{estimate['n']:,} of {estimate['of']:,} read"
    if "unjudged" in estimate:
        return f"up to {figure(estimate['at_most'])}"
    return f"{estimate['count']:,} of {estimate['out_of']:,}"
