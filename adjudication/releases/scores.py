"""Scoring runs against gold. It is plain Python, so that a release can be rescored without a database."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from adjudication.releases.judges import JUDGES, UNGRADED, judge_attempt
from adjudication.releases.sampling.estimates import sample_report
from adjudication.review.derivation.labels import CaseGold
from adjudication.review.derivation.stakes import evidence_gold
from adjudication.review.derivation.standing import Status, standing
from adjudication.trajectories.records import RunSettings
from cases.records import Record
from scoring.errors import InputError
from scoring.intervals import Estimate, bootstrap_mean
from scoring.metrics import METRICS, Metrics, lacking_grades, trajectory_metrics
from scoring.reading_plan import Plan
from scoring.reliability import reliability_bins
from scoring.workups import EvidenceGold


class RunInfo(Record):
    number: int
    name: str
    settings: RunSettings
    failures: dict[str, str]
    # Cases that a run played here has yet to end, whether it goes on or was cancelled.
    unfinished: int = 0
    plan: Plan = Plan()


def check_judge(judge: str) -> None:
    if judge not in JUDGES:
        raise InputError(f"“{judge}” is not a judge. Choose one of: {', '.join(JUDGES)}.")


def score_runs(cases: Sequence[CaseGold], runs: Sequence[RunInfo], judge: str) -> dict[str, Any]:
    """It grades nothing: the automatic judges' verdicts come with the cases' trajectories."""
    unsettled = {case.dossier.case_id for case in cases if standing(case).status != Status.SETTLED}
    evidence = [evidence_gold(case.reference) for case in cases]
    return {"judge": judge, "runs": [_score_run(run, cases, evidence, judge, unsettled) for run in runs]}


def _score_run(
    run: RunInfo, cases: Sequence[CaseGold], evidence: list[EvidenceGold], judge: str, unsettled: set[str]
) -> dict[str, Any]:
    by_case: dict[str, Metrics] = {}
    mix: Counter[str] = Counter()
    references: Counter[str] = Counter()
    lacking: Counter[str] = Counter()
    versions: dict[str, str] = {}
    outdated, played = 0, []
    for case, gold in zip(cases, evidence, strict=True):
        for attempt in (attempt for attempt in case.dossier.attempts if attempt.run == run.number):
            workup, judged = attempt.record.as_workup(attempt.settings), judge_attempt(case, attempt, judge)
            metrics = by_case[case.dossier.case_id] = trajectory_metrics(workup, gold, judged.grades)
            if judged.mix[UNGRADED]:
                undefined = {"S_loc", "S_ddx"} if attempt.settings.is_final_answer else set()
                lacking.update(lacking_grades(workup, gold, metrics) - undefined)
            mix.update(judged.mix)
            versions |= judged.versions
            references.update(case.reference_sources.values())
            outdated += judged.outdated
            played.append((case, attempt, gold))
    sample = sample_report(played, run.plan, judge)

    def estimate(metric: str) -> dict[str, Any]:
        # What happens to have been graded first, or by definition, is not typical, so it gives no mean.
        withheld = lacking[metric] > 0 and judge in ("best", "physicians", "llm")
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
        "judge_versions": dict(sorted(versions.items())),
        "trajectories": len(by_case),
        "failed": len(run.failures),
        "unfinished": run.unfinished,
        "provisional": not unsettled.isdisjoint(by_case),
        "grade_sources": dict(sorted(mix.items())),
        "reference_sources": dict(sorted(references.items())),
        "graded_against_old_reference": outdated,
        "metrics": {metric: estimate(metric) for metric in METRICS},
        "reliability": []
        if lacking["S_dx"]
        else [asdict(each) for each in reliability_bins(by_case.values())],
        "cases": by_case,
        **({"sample": sample} if sample else {}),
    }
