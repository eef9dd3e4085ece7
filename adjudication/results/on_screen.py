"""Which figures a page shows. Files and JSON have them all."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from adjudication.results.metrics import MetricSet, Term
from adjudication.results.scores import Summary
from scoring.intervals import NO_ESTIMATE


def on_screen(metric_set: MetricSet, run: Summary) -> dict[str, Any]:
    """The run without the figures that mean nothing in its setting."""
    shown = dict(run)
    if not (void := {name for name in run["metrics"] if not metric_set.has_meaning(name, run["setting"])}):
        return shown

    def kept(by_metric: Summary) -> dict[str, Any]:
        return {name: each for name, each in by_metric.items() if name not in void}

    shown["metrics"] = run["metrics"] | {name: asdict(NO_ESTIMATE) | {"ungraded": 0} for name in void}
    shown["metric_sources"] = {name: {} for name in void} | kept(run["metric_sources"])
    if sample := run.get("sample"):
        shown["sample"] = sample | {"metrics": kept(sample["metrics"])}
    return shown


def has_figure(estimate: Summary) -> bool:
    """Or will have one, once it is graded."""
    return estimate["mean"] is not None or bool(estimate.get("ungraded"))


def filled(terms: Sequence[Term], runs: Iterable[Summary]) -> list[Term]:
    """The first, and those that some run has a figure for."""
    had = {name for run in runs for name, each in run["metrics"].items() if has_figure(each)}
    return [term for term in terms if term == terms[0] or term.name in had]
