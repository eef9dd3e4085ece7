"""Scoring a case, and a run's figures from its cases' scores. It needs no Django."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field, field_serializer

from adjudication.gold.labels import CaseGold
from adjudication.gold.standing import Status, standing
from adjudication.results.impressions import score_impressions
from adjudication.results.metrics import CaseScores, MetricSet, TrajectoryScore
from adjudication.results.own_ratings import own_ratings
from adjudication.results.samples import SampledRun, for_sample, sample_report
from adjudication.trajectories.records import RunSettings
from cases.benchmark_types import BenchmarkType
from cases.record_base import Record
from scoring.plans import Plan

# A run's figures, as its JSON has them.
Summary = Mapping[str, Any]
# By case id.
RunScores = Mapping[str, TrajectoryScore]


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

    def score_in(self, case: CaseScores) -> TrajectoryScore | None:
        """None if the case is missing. It may still have a trajectory, which a file gave in part."""
        if case.case_id not in self.failures:
            return case.by_run.get(self.number)
        return case.metric_set.failure_in(case, self.settings) if case.case_id in self.own_failures else None

    def scores_in(self, cases: Iterable[CaseScores]) -> dict[str, TrajectoryScore]:
        return {case.case_id: score for case in cases if (score := self.score_in(case))}

    def scorable(self, cases: Iterable[CaseScores]) -> list[CaseScores]:
        """Those that it could have a score on."""
        return [case for case in cases if self.number not in case.not_for and case.is_scorable]

    def within(self, played: Iterable[str], kept: Collection[str]) -> "RunInfo":
        """The run as far as it concerns the cases that are kept. ``played`` has its trajectories' cases."""
        failures = {case_id: error for case_id, error in self.failures.items() if case_id in kept}
        own, plan = self.own_failures.intersection(failures), self.plan.within(played, kept)
        return self.model_copy(update={"failures": failures, "own_failures": own, "plan": plan})

    def for_sample(self, scores: RunScores) -> tuple[SampledRun, list[TrajectoryScore]]:
        """The trajectories that a sample is drawn from, and the own failures, which need no reading."""
        played = {key: each.sample for key, each in scores.items() if each.sample}
        return played, [each for key, each in scores.items() if key in self.own_failures]


def metrics_of(benchmark: BenchmarkType, runs: Iterable[RunInfo]) -> MetricSet:
    return benchmark.metrics.for_runs([run.settings for run in runs])


def sampled_runs(runs: Iterable[RunInfo]) -> frozenset[int]:
    return frozenset(run.number for run in runs if run.plan.seed is not None)


def score_case(case: CaseGold, judge: str, sampled: Collection[int]) -> CaseScores:
    return score_case_under(case, [judge], sampled)[0]


def score_case_under(case: CaseGold, judges: Sequence[str], sampled: Collection[int]) -> list[CaseScores]:
    metric_set = case.reference.benchmark.metrics
    unplayed = CaseScores(
        metric_set=metric_set,
        case_id=case.data.case_id,
        is_settled=standing(case).status == Status.SETTLED,
        references=Counter(case.reference_sources.values()),
        facets={name: tuple(filter(None, values)) for name, values in metric_set.facet_values(case).items()},
        published=case.reference.published,
        by_run={},
        if_failed=metric_set.score_failure(case),
        own=own_ratings(case),
    )
    found = []
    for judge, scores in zip(judges, metric_set.score_under(case, judges), strict=True):
        by_run = dict(scores)
        for each in case.data.trajectories:
            if each.run in sampled and metric_set.correction:
                by_run[each.run] = replace(by_run[each.run], sample=for_sample(metric_set, case, each, judge))
        found.append(replace(unplayed, impressions=score_impressions(case, judge), by_run=by_run))
    return found


def is_withheld(metric_set: MetricSet, run: RunInfo, scores: RunScores, judge: str, metric: str) -> bool:
    """Whether the run has no mean for want of grades. Its own failures need none, and are not typical."""
    # No judge or sample would ever complete an optional metric, so it gives its bounds instead.
    if metric in metric_set.optional or (judge in metric_set.partial_judges and not run.own_failures):
        return False
    return any(metric in score.lacking for score in scores.values())


def sample_of(metric_set: MetricSet, run: RunInfo, scores: RunScores, judge: str) -> dict[str, Any] | None:
    return sample_report(metric_set, *run.for_sample(scores), run.plan, judge)


def summarise_run(
    benchmark: BenchmarkType,
    run: RunInfo,
    cases: Sequence[CaseScores],
    judge: str,
    metrics: Sequence[str] | None = None,
    beside: Iterable[RunInfo] = (),
) -> dict[str, Any]:
    """By default, every metric that it has, or that a run ``beside`` it has."""
    metric_set = metrics_of(benchmark, [run, *beside])
    own = metrics_of(benchmark, [run]).headline
    not_had = dict.fromkeys(name for name in metric_set.headline if name not in own)
    names = metric_set.metrics if metrics is None else metrics
    played = [(case, score) for case in cases if (score := run.score_in(case))]
    scores = {case.case_id: score for case, score in played}
    scorable, sample = run.scorable(cases), sample_of(metric_set, run, scores, judge)

    def estimate(metric: str) -> dict[str, Any]:
        withheld = is_withheld(metric_set, run, scores, judge, metric)
        found = metric_set.estimate(metric, scores.values(), run.settings, is_withheld=withheld)
        corrected = sample["metrics"].get(metric) if sample and withheld and judge == "physicians" else None
        return found | corrected if corrected and corrected["mean"] is not None else found

    return {
        "name": run.name,
        "number": run.number,
        "model": run.settings.model,
        "setting": run.settings.setting,
        **run.settings.stated_rule,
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
        "grade_sources": _summed(score.mix for score in scores.values()),
        "reference_sources": _summed(case.references for case, _ in played),
        "graded_against_old_reference": sum(score.outdated for score in scores.values()),
        "metrics": {metric: estimate(metric) for metric in names},
        "metric_sources": {
            metric: dict(
                sorted(Counter(filter(None, (s.sources.get(metric) for s in scores.values()))).items())
            )
            for metric in metric_set.headline
            if metric in names
        },
        "cases": {key: each.metrics | not_had if not_had else each.metrics for key, each in scores.items()},
        **metric_set.run_facts(scores, benchmark.name),
        **({"sample": sample} if sample else {}),
    }


def _summed(counts: Iterable[Counter[str]]) -> dict[str, int]:
    summed: dict[str, int] = {}
    for each in counts:
        for name, count in each.items():
            summed[name] = summed.get(name, 0) + count
    return dict(sorted(summed.items()))
