"""A run's figures from its cases' scores. It is plain Python, so that a release needs no database."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from pydantic import Field, field_serializer

from adjudication.benchmarks.workup.metrics.scheme import workup_bounds
from adjudication.judges.grades import JUDGE_NAMES
from adjudication.results.benchmarks.schemes import SCHEMES
from adjudication.results.case_scores import CaseScores, TrajectoryScore, failed_workup
from adjudication.results.metrics import ERRORS, MetricSet, at_most, pooled, total, unjudged
from adjudication.results.sampling.estimates import sample_report
from adjudication.trajectories.records import RunSettings
from cases.records import Record
from scoring.errors import InputError
from scoring.intervals import NO_ESTIMATE, Bounds, bounded_mean
from scoring.reliability import reliability_bins
from scoring.sampling import Plan

# What these happen to have graded first, or by definition, is not typical, so a part gives no mean.
GRADING_BY_DEGREES = ("best", "physicians", "llm")


class RunInfo(Record):
    number: int
    name: str
    settings: RunSettings
    failures: dict[str, str]
    own_failures: frozenset[str] = Field(
        frozenset(), description="The failures that are the model's own, and count as wrong."
    )
    # Cases that a run played here has yet to end, whether it goes on or was cancelled.
    unfinished: int = 0
    plan: Plan = Plan()

    @field_serializer("own_failures")
    def _in_order(self, case_ids: frozenset[str]) -> list[str]:
        return sorted(case_ids)

    @property
    def scheme(self) -> MetricSet:
        return SCHEMES[self.settings.benchmark]

    def score_in(self, case: CaseScores) -> TrajectoryScore | None:
        """None if the case is missing. It may still have a trajectory, which a file gave in part."""
        if case.case_id not in self.failures:
            return case.by_run.get(self.number)
        return (case.if_failed or failed_workup(self.settings)) if case.case_id in self.own_failures else None

    def scores_in(self, cases: Iterable[CaseScores]) -> dict[str, TrajectoryScore]:
        return {case.case_id: score for case in cases if (score := self.score_in(case))}

    def scorable(self, cases: Iterable[CaseScores]) -> list[CaseScores]:
        """Those that it could have a score on."""
        return [case for case in cases if self.number not in case.not_for and case.is_scorable]

    def bounds(self, metric: str) -> Bounds:
        return self.scheme.term(metric).bounds if self.scheme.count else workup_bounds(metric, self.settings)

    def within(self, played: Iterable[str], kept: Collection[str]) -> "RunInfo":
        """The run as far as it concerns the cases that are kept. ``played`` has its trajectories' cases."""
        failures = {case_id: error for case_id, error in self.failures.items() if case_id in kept}
        own, plan = self.own_failures.intersection(failures), self.plan.within(played, kept)
        return self.model_copy(update={"failures": failures, "own_failures": own, "plan": plan})


def check_judge(judge: str) -> None:
    if judge not in JUDGE_NAMES:
        raise InputError(f"“{judge}” is not a judge. Choose one of: {', '.join(JUDGE_NAMES)}.")


def sampled_runs(runs: Iterable[RunInfo]) -> frozenset[int]:
    return frozenset(run.number for run in runs if run.plan.seed is not None)


def is_withheld(run: RunInfo, scores: Mapping[str, TrajectoryScore], judge: str, metric: str) -> bool:
    """Whether the run has no mean for want of grades. Its own failures need none, and are not typical."""
    is_by_degrees = run.scheme.count or judge in GRADING_BY_DEGREES or run.own_failures
    return bool(is_by_degrees) and any(metric in score.lacking for score in scores.values())


def sample_of(run: RunInfo, scores: Mapping[str, TrajectoryScore], judge: str) -> dict[str, Any] | None:
    played = {key: each.sample for key, each in scores.items() if each.sample}
    failed = [each.metrics for key, each in scores.items() if key in run.own_failures]
    return sample_report(played, failed, run.plan, judge)


def summarise_run(
    run: RunInfo, cases: Sequence[CaseScores], judge: str, metrics: Sequence[str] | None = None
) -> dict[str, Any]:
    """By default, every metric of the run's kind."""
    scheme, names = run.scheme, run.scheme.metrics if metrics is None else metrics
    played = [(case, score) for case in cases if (score := run.score_in(case))]
    scores = {case.case_id: score for case, score in played}
    scorable = run.scorable(cases)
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
        "own_failures": len(run.own_failures),
        "unfinished": run.unfinished,
        "missing": sum(case.case_id not in scores for case in scorable),
        "scorable": len(scorable),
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
    sample = sample_of(run, scores, judge)

    def estimate(metric: str) -> dict[str, Any]:
        withheld = lacking[metric] > 0 and is_withheld(run, scores, judge, metric)
        corrected = sample["metrics"].get(metric) if sample and judge == "physicians" else None
        if withheld and corrected and corrected["mean"] is not None:
            return {**corrected, "ungraded": lacking[metric]}
        found = NO_ESTIMATE if withheld else bounded_mean([m[metric] for m in by_case], run.bounds(metric))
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
        term, by_case = run.scheme.term(metric), [] if lacking else [each.tallies for each in scores.values()]
        totals = [total(tallies, metric) for tallies in by_case]
        out_of = sum(of for _, of in totals)
        counted = math.fsum(count for count, _ in totals)
        found = asdict(pooled(term, totals)) | {
            "ungraded": lacking + sum(metric in score.partial for score in scores.values()),
            "count": (int(counted) if counted.is_integer() else counted) if out_of else None,
            "out_of": out_of,
        }
        if left := sum(unjudged(tallies, metric) for tallies in by_case):
            # The interval must hold however those turn out.
            most = pooled(term, [at_most(tallies, metric) for tallies in by_case])
            found |= {"unjudged": left, "at_most": most.mean, "high": most.high}
        return found

    return {
        "metrics": {metric: estimate(metric) for metric in metrics},
        "benchmark": run.scheme.benchmark,
        "errors": total((tally for score in scores.values() for tally in score.tallies), ERRORS)[1],
        "flagged": {case_id: list(score.flags) for case_id, score in scores.items() if score.flags},
    }


def _total(counts: Iterable[Counter[str]]) -> dict[str, int]:
    summed: dict[str, int] = {}
    for each in counts:
        for name, count in each.items():
            summed[name] = summed.get(name, 0) + count
    return dict(sorted(summed.items()))
