"""What the pages of results, and `workup score`, show of workups."""

from collections.abc import Iterator

from adjudication.benchmarks.workup.metrics.reliability import BINS
from adjudication.benchmarks.workup.metrics.scores import OUTCOME_TERMS
from adjudication.benchmarks.workup.results.analysis import (
    chosen_trajectories,
    settings_by_model,
    suspect_cases,
)
from adjudication.benchmarks.workup.results.charts import CHARTS
from adjudication.benchmarks.workup.results.tables import TABLES
from adjudication.results.metrics import MetricSet, TrajectoryScore
from adjudication.results.pages import FlagsPage, Printed, ResultPages
from adjudication.results.scores import Summary
from adjudication.results.selection import ChosenResults
from scoring.wording import figure

WRONG_LESION = "Right diagnosis, wrong lesion"


def _for_leaderboard(selection: ChosenResults) -> dict[str, object]:
    return {
        "settings": selection.board.derived(settings_by_model),
        "flagged": len({each.case_id for each in selection.whole.derived(suspect_cases)}),
    }


def _for_run(selection: ChosenResults) -> dict[str, object]:
    place = selection.number("bin")
    narrowed = [term.title for term in OUTCOME_TERMS if term.name == selection.query.get("outcome")]
    narrowed += [] if place is None else [f"Confidence from {place / BINS:g} to {(place + 1) / BINS:g}"]
    narrowed += [WRONG_LESION] if selection.query.get("wrong_lesion") else []
    return {"narrowed": narrowed, "missing": []} if narrowed else {}


def _suspects(selection: ChosenResults) -> list[object]:
    names = {run.number: run.name for run in selection.board.runs}
    return [
        (each, selection.case_pks[each.case_id], [(number, names[number]) for number in each.runs])
        for each in selection.board.derived(suspect_cases)
    ]


def _outcome(score: TrajectoryScore) -> str:
    return next((term.title for term in OUTCOME_TERMS if score.metrics[term.name]), "")


def _figure_and_coverage(estimate: Summary) -> tuple[str, str]:
    if "at_least" not in estimate:
        return figure(estimate["mean"], estimate["low"], estimate["high"]), str(estimate["n"])
    most = figure(estimate["at_most"], estimate["low"], estimate["high"])
    return (
        f"{figure(estimate['at_least'])} up to {most}",
        f"{estimate['n']} ({estimate['ungraded']} ungraded, and {figure(estimate['mean'])} on the rest)",
    )


def _printed(metric_set: MetricSet, run: Summary) -> Iterator[Printed]:
    meanings = {
        term.name: term.title + ", lower is better" * term.lower_is_better
        for term in (*metric_set.terms, *metric_set.optional_terms)
    }
    rows = (
        [name, *_figure_and_coverage(each), meanings.get(name, "")]
        for name, each in run["metrics"].items()
        if metric_set.has_meaning(name, run["setting"])
    )
    yield ("metric", "mean (95% interval)", "n", "headline"), rows
    if wrong := run.get("wrong_lesion"):
        counts = [str(each) for each in (len(wrong["cases"]), wrong["of"], wrong["ungraded"])]
        yield (WRONG_LESION.lower(), "of right diagnoses", "ungraded"), [counts]


RESULTS = ResultPages(
    charts=CHARTS,
    tables=TABLES,
    flags=FlagsPage("Suspect cases", _suspects),
    trajectories=chosen_trajectories,
    note=_outcome,
    slices_note=lambda facet: (
        "Difficulty and rarity are the readers' where they are settled, and otherwise the curator's."
    ),
    context={"results": _for_leaderboard, "run": _for_run},
    printed=_printed,
)
