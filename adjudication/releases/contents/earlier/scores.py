"""A run's scores as formats 1 and 2 have them: no ranks, percentile bootstraps, an unbounded correction."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np

from adjudication.releases.contents.earlier.resampling import percentile_interval, resample_counts
from adjudication.results.case_scores import CaseScores, TrajectoryScore
from adjudication.results.metrics import total
from adjudication.results.sampling.estimates import scored_by
from adjudication.results.scores import RunInfo, is_withheld, summarise_run
from scoring.intervals import NO_ESTIMATE, Estimate
from scoring.sampling import settled_start, t_critical

_ADDED_SINCE = ("own_failures", "missing", "scorable", "errors")


def earlier_summaries(
    runs: Sequence[RunInfo], cases: Sequence[CaseScores], judge: str
) -> list[dict[str, Any]]:
    return [_summary(run, cases, judge) for run in runs]


def _summary(run: RunInfo, cases: Sequence[CaseScores], judge: str) -> dict[str, Any]:
    # Every failure of staged questions was wrong, and no other was scored.
    wrong = frozenset(run.failures if run.settings.benchmark == "staged" else ())
    run = run.model_copy(update={"own_failures": wrong})
    summary, scores = summarise_run(run, cases, judge), run.scores_in(cases)
    if sample := summary.get("sample"):
        played = {key: each.sample for key, each in scores.items() if each.sample}
        automatic, physicians = scored_by(played, sample["judge"]), scored_by(played, "physicians")
        for name, figures in sample["metrics"].items():
            figures |= asdict(_corrected(automatic.values[name], physicians.values[name], sample["drawn"]))
    for name, figures in summary["metrics"].items():
        if not is_withheld(run, scores, judge, name):
            figures |= asdict(_estimate(run, scores, name))
        elif judge == "physicians" and sample and sample["metrics"].get(name, {}).get("low") is not None:
            figures |= sample["metrics"][name]
    return {name: value for name, value in summary.items() if name not in _ADDED_SINCE}


def _estimate(run: RunInfo, scores: Mapping[str, TrajectoryScore], metric: str) -> Estimate:
    if run.scheme.count and run.scheme.term(metric).is_share:
        pairs = [total(score.tallies, metric) for score in scores.values()]
    else:
        pairs = [(value, 1) for score in scores.values() if (value := score.metrics[metric]) is not None]
    if not (defined := sorted(pair for pair in pairs if pair[1])):
        return NO_ESTIMATE
    counts = np.array(defined, dtype=np.float64)
    sums = np.einsum("dc,ck->dk", resample_counts(len(defined), 0, 1000), counts)
    mean = math.fsum(counts[:, 0]) / math.fsum(counts[:, 1])
    return Estimate(mean, *percentile_interval(sums[:, 0] / sums[:, 1]), len(defined))


def _corrected(automatic: Mapping[str, float], physician: Mapping[str, float], drawn: list[str]) -> Estimate:
    sample = settled_start(automatic, physician, drawn)
    if not (n := len(sample)):
        return NO_ESTIMATE
    differences = np.array([physician[key] - automatic[key] for key in sample])
    mean = fmean(automatic.values()) + float(differences.mean())
    if n == len(automatic):
        return Estimate(mean, mean, mean, n)
    if n == 1:
        return Estimate(mean, None, None, n)
    variance = (1 - n / len(automatic)) * (differences.var(ddof=1) + 2 / n) / n
    half_width = t_critical(n - 1) * math.sqrt(variance)
    return Estimate(mean, mean - half_width, mean + half_width, n)
