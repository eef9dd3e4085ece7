"""Which pages, charts and tables the results of each kind of benchmark have."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from adjudication.results.leaderboard.charts import CHARTS, Chart
from adjudication.results.leaderboard.count_charts import count_charts
from adjudication.results.leaderboard.selecting import Selection
from adjudication.results.leaderboard.table_files import Table
from adjudication.results.leaderboard.tables import COUNT_TABLES, TABLES, flagged_table
from scoring.benchmarks import TITLES, Benchmark
from scoring.errors import InputError


@dataclass(frozen=True)
class Layout:
    charts: Mapping[str, Chart]
    tables: Mapping[str, Callable[[Selection], Table]]
    # The folder of its leaderboard, run and flags templates.
    templates: str = "results/counts"
    # The title of its page of flags, if it has one.
    flags: str = ""


LAYOUTS: dict[Benchmark, Layout] = {
    "workup": Layout(CHARTS, TABLES, "results", "Suspect cases"),
    "staged": Layout(
        count_charts(
            ("case_accuracy", "question_accuracy"),
            "Question accuracy by position",
            "question_accuracy",
            "position",
        ),
        COUNT_TABLES,
    ),
    "explained": Layout(
        count_charts(
            ("diagnostic_accuracy", "interpretation_accuracy"),
            "Diagnostic accuracy by specialty",
            "diagnostic_accuracy",
            "section",
        ),
        COUNT_TABLES,
    ),
    "tools": Layout(
        count_charts(("accuracy", "flagged"), "Accuracy by category", "accuracy", "tag"),
        COUNT_TABLES | {"flags": flagged_table},
        flags="Flagged",
    ),
}


def layout_of(selection: Selection) -> Layout:
    return LAYOUTS[selection.scheme.benchmark]


def table_of(selection: Selection, name: str) -> Table:
    if name not in (tables := layout_of(selection).tables):
        kind = TITLES[selection.scheme.benchmark].lower()
        raise InputError(f"The results of {kind} have no table “{name}”. Choose one of: {', '.join(tables)}.")
    return tables[name](selection)
