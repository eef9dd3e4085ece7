"""A run's figures from its cases' scores. It is plain Python, so that a release needs no database."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from adjudication.releases.benchmarks.scheme import Scheme, pooled, total
from adjudication.releases.benchmarks.schemes import SCHEMES
from adjudication.releases.case_scores import CaseScores, TrajectoryScore
from adjudication.releases.judges import JUDGES
from adjudication.releases.sampling.estimates import sample_report
from adjudication.trajectories.records import RunSettings
from cases.records import Record
from scoring.errors import InputError
from scoring.intervals import NO_ESTIMATE, bootstrap_mean
from scoring.reading_plan import Plan
from scoring.reliability import reliability_bins

# What these happen to have graded first, or by definition, is not typical, so a part gives no mean.
GRADING_BY_DEGREES = ("best", "physicians", "llm")


class RunInfo(Record):
    number: int
    name: str
    settings: RunSettings
    failures: dict[str, str]
    # Cases that a run played here has yet to end, whether it goes on or was cancelled.
    unfinished: int = 0
    plan: Plan = Plan()

    @property
    def scheme(self) -> Scheme:
        return SCHEMES[self.settings.benchmark]

    def score_in(self, case: CaseScores) -> TrajectoryScore | None:
        return case.by_run.get(self.number) or (case.if_failed if case.case_id in self.failures else None)

    def within(self, played: Iterable[str], kept: Collection[str]) -> "RunInfo":
        """The run as far as it concerns the cases that are kept. ``played`` is all that it has scores on."""
        failures = {case_id: error for case_id, error in self.failures.items() if case_id in kept}
        return self.model_copy(update={"failures": failures, "plan": self.plan.within(played, kept)})


def check_judge(judge: str) -> None:
    if judge not in JUDGES:
        raise InputError(f"“{judge}” is not a judge. Choose one of: {', '.join(JUDGES)}.")


def sampled_runs(runs: Iterable[RunInfo]) -> frozenset[int]:
    return frozenset(run.number for run in runs if run.plan.seed is not None)


def summarise_run(
    run: RunInfo, cases: Iterable[CaseScores], judge: str, metrics: Sequence[str] | None = None
) -> dict[str, Any]:
    """By default, every metric of the run's kind."""
    scheme, names = run.scheme, run.scheme.metrics if metrics is None else metrics
    played = [(case, score) for case in cases if (score := run.score_in(case))]
    scores = {case.case_id: score for case, score in played}
    figures = (_tallied_figures if scheme.count else _workup_figures)(run, scores, judge, names)
    return {
        "name": run.name,
        "number": run.number,
        "model": run.settings.model,
        "setting": run.settings.setting,
        "player": run.settings.player or None,
        "judge": judge,
        "judge_versions": dict(
            sorted({each for score in scores.values() for each in score.versions.items()})
        ),
        "trajectories": sum(run.number in case.by_run for case, _ in played),
        "failed": len(run.failures),
        "unfinished": run.unfinished,
        "provisional": not all(case.is_settled for case, _ in played),
        "grade_sources": _total(score.mix for score in scores.values()),
        "reference_sources": _total(case.references for case, _ in played),
        "graded_against_old_reference": sum(score.outdated for score in scores.values()),
        "mismatched": [case_id for case_id, score in scores.items() if score.is_mismatched],
        "metrics": figures.pop("metrics"),
        "metric_sources": {
            metric: dict(
                sorted(Counter(filter(None, (s.sources.get(metric) for s in scores.values()))).items())
            )
            for metric in scheme.headline
            if metric in names
        },
        "reliability": figures.pop("reliability", []),
        "cases": {case_id: score.metrics for case_id, score in scores.items()},
        **figures,
    }


def _workup_figures(
    run: RunInfo, scores: Mapping[str, TrajectoryScore], judge: str, metrics: Sequence[str]
) -> dict[str, Any]:
    by_case = [score.metrics for score in scores.values()]
    lacking = Counter(name for score in scores.values() for name in score.lacking)
    sample = sample_report({key: each.sample for key, each in scores.items() if each.sample}, run.plan, judge)

    def estimate(metric: str) -> dict[str, Any]:
        withheld = lacking[metric] > 0 and judge in GRADING_BY_DEGREES
        corrected = sample["metrics"].get(metric) if sample and judge == "physicians" else None
        if withheld and corrected and corrected["low"] is not None:
            return {**corrected, "ungraded": lacking[metric]}
        found = NO_ESTIMATE if withheld else bootstrap_mean([m[metric] for m in by_case])
        return asdict(found) | {"ungraded": lacking[metric]}

    return {
        "metrics": {metric: estimate(metric) for metric in metrics},
        "reliability": [] if lacking["S_dx"] else [asdict(each) for each in reliability_bins(by_case)],
        **({"sample": sample} if sample else {}),
    }


def _tallied_figures(
    run: RunInfo, scores: Mapping[str, TrajectoryScore], judge: str, metrics: Sequence[str]
) -> dict[str, Any]:
    def estimate(metric: str) -> dict[str, Any]:
        lacking = sum(metric in score.lacking for score in scores.values())
        totals = [] if lacking else [total(score.tallies, metric) for score in scores.values()]
        out_of = sum(of for _, of in totals)
        counted = math.fsum(count for count, _ in totals)
        return asdict(pooled(run.scheme.term(metric), totals)) | {
            "ungraded": lacking + sum(metric in score.partial for score in scores.values()),
            "count": (int(counted) if counted.is_integer() else counted) if out_of else None,
            "out_of": out_of,
        }

    return {
        "metrics": {metric: estimate(metric) for metric in metrics},
        "benchmark": run.scheme.benchmark,
        "flagged": {case_id: list(score.flags) for case_id, score in scores.items() if score.flags},
    }


def _total(counts: Iterable[Counter[str]]) -> dict[str, int]:
    summed: dict[str, int] = {}
    for each in counts:
        for name, count in each.items():
            summed[name] = summed.get(name, 0) + count
    return dict(sorted(summed.items()))
