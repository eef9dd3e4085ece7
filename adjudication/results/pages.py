"""How a kind's results are shown, on pages and by `workup score`. The defaults suit metrics that are counts.

A kind's own templates/KIND/results/NAME.html takes the place of templates/results/NAME.html.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from adjudication.results.charts import Chart, runs_chart
from adjudication.results.metrics import MetricSet, Term, TrajectoryScore
from adjudication.results.own_tables import with_own_columns
from adjudication.results.scores import Summary
from adjudication.results.selection import ChosenResults, ScoreRows, worst_first
from adjudication.results.slices import MOST_SLICES
from adjudication.results.table_files import ResultTable
from adjudication.results.tables import TABLES, MakeTable
from cases.benchmark_types import BenchmarkType
from scoring.errors import InputError
from scoring.wording import figure

# A table for the terminal: its header and its rows.
Printed = tuple[Sequence[str], Iterable[Sequence[str]]]


def printed_counts(metric_set: MetricSet, run: Summary) -> Iterator[Printed]:
    yield (
        ("metric", "mean (95% interval)", "count", "cases", "not judged", "rests on"),
        [
            [
                name,
                figure(each["mean"], each["low"], each["high"]),
                _count_words(metric_set.term(name), each),
                str(each["n"]),
                str(each["ungraded"]),
                ", ".join(f"{count} {source}" for source, count in run["metric_sources"][name].items()),
            ]
            for name, each in run["metrics"].items()
        ],
    )
    for facet, slices in run.get("slices", {}).items():
        if 1 < len(slices) <= MOST_SLICES:
            terms = [term for term in map(metric_set.term, metric_set.metrics_by(facet)) if term.is_share]
            rows = [
                [value, *(f"{figure(each[t.name]['mean'])}  {_count_words(t, each[t.name])}" for t in terms)]
                for value, each in slices.items()
            ]
            yield (metric_set.facets.get(facet, facet), *(term.name for term in terms)), rows


def _count_words(term: Term, estimate: Mapping[str, Any]) -> str:
    if not estimate["out_of"]:
        return ""
    counted = (
        f"{estimate['count']}/{estimate['out_of']}" if term.is_share else f"{estimate['count']:g} in all"
    )
    return f"{counted}, {estimate['unjudged']} unjudged" if "unjudged" in estimate else counted


@dataclass(frozen=True)
class FlagsPage:
    """Its template is the kind's results/flags.html, which gets the rows."""

    title: str
    rows: Callable[[ChosenResults], Sequence[object]]


@dataclass(frozen=True, kw_only=True)
class ResultPages:
    charts: Mapping[str, Chart] = field(default_factory=lambda: {"runs": runs_chart()})
    tables: Mapping[str, MakeTable] = field(default_factory=lambda: TABLES)
    flags: FlagsPage | None = None
    # Those of a run that its page lists, given the run's number.
    trajectories: Callable[[ChosenResults, int], ScoreRows] = worst_first
    # What that page says beside one of them.
    note: Callable[[TrajectoryScore], str] = lambda score: ""
    # What the page of slices says of a facet.
    slices_note: Callable[[str], str] = lambda facet: ""
    # More for the kind's own templates, by the page's name.
    context: Mapping[str, Callable[[ChosenResults], Mapping[str, object]]] = field(default_factory=dict)
    printed: Callable[[MetricSet, Summary], Iterable[Printed]] = printed_counts


def pages_of(benchmark: BenchmarkType) -> ResultPages:
    return benchmark.pages.results or ResultPages()


def table_of(selection: ChosenResults, name: str) -> ResultTable:
    if name not in (tables := pages_of(selection.benchmark).tables):
        kind = selection.benchmark.title.lower()
        raise InputError(f"The results of {kind} have no table “{name}”. Choose one of: {', '.join(tables)}.")
    return with_own_columns(name, tables[name](selection), selection)
