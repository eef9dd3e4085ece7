"""A run's sample-corrected scores. It is plain Python, so that a release can be rescored."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from adjudication.benchmarks.workup.judges import judge_trajectory
from adjudication.benchmarks.workup.metrics.trajectory import Metrics, lacking_grades, trajectory_metrics
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.grades import automatic_judges
from adjudication.results.glossary import HEADLINE_TERMS
from scoring.intervals import Bounds, Estimate
from scoring.protocol import AUTOMATIC_JUDGES
from scoring.sampling import FIRST_LOOK, Plan, corrected_score, drawn_order, settled_start, size_needed
from scoring.workups import EvidenceGold

# The headline metrics that rest on grades, and that reading at each depth settles.
_GRADED = ("S_dx", "S_loc", "S_ddx", "S_traj", "S_conf")
SETTLED_AT = {"final": _GRADED[:2], "standard": _GRADED, "full": _GRADED}
# The one whose interval says when to stop.
WATCHED = "S_dx"
_BOUNDS = {term.name: term.bounds for term in HEADLINE_TERMS}


@dataclass(frozen=True)
class Graded:
    """One judge's values for one trajectory, and the metrics for which it lacks a grade."""

    values: dict[str, float]
    lacking: set[str]


@dataclass(frozen=True)
class Sampled:
    """What a sample needs of one trajectory."""

    metrics: Sequence[str]
    # The automatic judges that have graded it, in the project's order of preference.
    available: Sequence[str]
    by_judge: dict[str, Graded]


# By case id.
Played = Mapping[str, Sampled]


@dataclass(frozen=True)
class Scored:
    """One judge's values, by metric and case."""

    judge: str
    values: dict[str, dict[str, float]]
    # The metrics for which some trajectory lacks a grade.
    incomplete: set[str]


def for_sample(case: CaseGold, trajectory: TrajectoryData, gold: EvidenceGold, judge: str) -> Sampled:
    names, workup = SETTLED_AT[case.data.protocol.depth], trajectory.record.as_workup(trajectory.settings)
    undefined = {"S_loc", "S_ddx"} if trajectory.settings.is_final_answer else set()

    def graded(by: str) -> Graded:
        metrics = trajectory_metrics(workup, gold, judge_trajectory(case, trajectory, by).grades)
        wanted = {name: metrics[name] for name in names if name not in undefined}
        values = {name: value for name in names if (value := metrics[name]) is not None}
        return Graded(values, lacking_grades(workup, gold, wanted))

    available = [name for name in automatic_judges(case, "best") if name in trajectory.verdicts]
    automatic = {judge} if judge in AUTOMATIC_JUDGES else {*available, "rules"}
    return Sampled(names, available, {by: graded(by) for by in ("physicians", *automatic)})


def sample_report(played: Played, failed: Sequence[Metrics], plan: Plan, judge: str) -> dict[str, Any] | None:
    """None unless a sample of the run has been drawn. ``failed`` has the model's own failures."""
    if plan.seed is None or not played:
        return None
    automatic, physicians = _automatic(played, judge), scored_by(played, "physicians")
    # A trajectory beyond the sample that happens to be graded is not a random one.
    drawn = drawn_order(plan.seed, played)[: plan.reach]
    metrics = {}
    for name, values in automatic.values.items():
        if values and name not in automatic.incomplete:
            known = [value for each in failed if (value := each[name]) is not None]
            estimate = corrected_score(values, physicians.values[name], drawn, _BOUNDS[name])
            if estimate.n == 1:
                estimate = replace(estimate, low=None, high=None)
            metrics[name] = asdict(_with_known(estimate, len(values), known, _BOUNDS[name])) | {
                "of": len(values) + len(known),
                "uncorrected": fmean([*values.values(), *known]),
            }
    return {"judge": automatic.judge, "seed": plan.seed, "drawn": drawn, "metrics": metrics}


def _with_known(estimate: Estimate, count: int, known: Sequence[float], bounds: Bounds) -> Estimate:
    """From an estimate for so many trajectories, one that includes cases whose values need no reading."""

    def mixed(value: float | None) -> float | None:
        return None if value is None else bounds.clip((value * count + sum(known)) / (count + len(known)))

    return (
        Estimate(mixed(estimate.mean), mixed(estimate.low), mixed(estimate.high), estimate.n)
        if known
        else estimate
    )


def size_for(played: Played, seed: int, half_width: float) -> int:
    """How many of the drawn order to open, for an interval no wider than this."""
    if not played:
        return FIRST_LOOK
    automatic = _automatic(played, "best").values[WATCHED]
    physician = scored_by(played, "physicians").values[WATCHED]
    sample = settled_start(automatic, physician, drawn_order(seed, automatic))
    differences = np.array([physician[key] - automatic[key] for key in sample])
    return int(size_needed(differences, len(automatic), half_width))


def _automatic(played: Played, judge: str) -> Scored:
    """One judge for the whole run, and never `best`, whose grades have learnt from the sample."""
    if judge not in AUTOMATIC_JUDGES:
        for name in next(iter(played.values())).available:
            is_there = all(name in each.available for each in played.values())
            if is_there and not (scored := scored_by(played, name)).incomplete:
                return scored
        judge = "rules"
    return scored_by(played, judge)


def scored_by(played: Played, judge: str) -> Scored:
    scored = Scored(judge, {name: {} for name in next(iter(played.values())).metrics}, set())
    for case_id, each in played.items():
        for name, value in each.by_judge[judge].values.items():
            scored.values[name][case_id] = value
        scored.incomplete.update(each.by_judge[judge].lacking)
    return scored
