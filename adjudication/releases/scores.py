"""A run's figures from its cases' scores. It is plain Python, so that a release needs no database."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from typing import Any

from adjudication.releases.case_scores import CaseScores
from adjudication.releases.judges import JUDGES
from adjudication.releases.sampling.estimates import sample_report
from adjudication.trajectories.records import RunSettings
from cases.records import Record
from scoring.errors import InputError
from scoring.intervals import Estimate, bootstrap_mean
from scoring.metrics import HEADLINE, METRICS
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
    run: RunInfo, cases: Iterable[CaseScores], judge: str, metrics: Sequence[str] = METRICS
) -> dict[str, Any]:
    played = [case for case in cases if run.number in case.by_run]
    scores = {case.case_id: case.by_run[run.number] for case in played}
    by_case = {case_id: score.metrics for case_id, score in scores.items()}
    lacking = Counter(name for score in scores.values() for name in score.lacking)
    sample = sample_report({key: each.sample for key, each in scores.items() if each.sample}, run.plan, judge)

    def estimate(metric: str) -> dict[str, Any]:
        withheld = lacking[metric] > 0 and judge in GRADING_BY_DEGREES
        corrected = sample["metrics"].get(metric) if sample and judge == "physicians" else None
        if withheld and corrected and corrected["low"] is not None:
            return {**corrected, "ungraded": lacking[metric]}
        found = (
            Estimate(None, None, None, 0)
            if withheld
            else bootstrap_mean([m[metric] for m in by_case.values()])
        )
        return asdict(found) | {"ungraded": lacking[metric]}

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
        "trajectories": len(by_case),
        "failed": len(run.failures),
        "unfinished": run.unfinished,
        "provisional": not all(case.is_settled for case in played),
        "grade_sources": _total(score.mix for score in scores.values()),
        "reference_sources": _total(case.references for case in played),
        "graded_against_old_reference": sum(score.outdated for score in scores.values()),
        "mismatched": [case_id for case_id, score in scores.items() if score.is_mismatched],
        "metrics": {metric: estimate(metric) for metric in metrics},
        "metric_sources": {
            metric: dict(
                sorted(Counter(filter(None, (s.sources.get(metric) for s in scores.values()))).items())
            )
            for metric in HEADLINE
            if metric in metrics
        },
        "reliability": []
        if lacking["S_dx"]
        else [asdict(each) for each in reliability_bins(by_case.values())],
        "cases": by_case,
        **({"sample": sample} if sample else {}),
    }


def _total(counts: Iterable[Counter[str]]) -> dict[str, int]:
    total: dict[str, int] = {}
    for each in counts:
        for name, count in each.items():
            total[name] = total.get(name, 0) + count
    return dict(sorted(total.items()))
