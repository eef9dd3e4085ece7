"""A run's sample-corrected scores. It is plain Python, so that a release can be rescored."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from adjudication.releases.judges import automatic_judges, judge_attempt
from adjudication.review.derivation.dossier import Attempt
from adjudication.review.derivation.labels import CaseGold
from scoring.metrics import lacking_grades, trajectory_metrics
from scoring.protocol import AUTOMATIC_JUDGES
from scoring.reading_plan import Plan, drawn_order
from scoring.sample_estimate import FIRST_LOOK, corrected_mean, settled_start, size_needed
from scoring.workups import EvidenceGold

# The headline metrics that rest on grades, and that reading at each depth settles.
_GRADED = ("S_dx", "S_loc", "S_ddx", "S_traj", "S_conf")
SETTLED_AT = {"final": _GRADED[:2], "standard": _GRADED, "full": _GRADED}
# The one whose interval says when to stop.
WATCHED = "S_dx"

Played = Sequence[tuple[CaseGold, Attempt, EvidenceGold]]


@dataclass(frozen=True)
class Scored:
    """One judge's values, by metric and case."""

    judge: str
    values: dict[str, dict[str, float]]
    # The metrics for which some trajectory lacks a grade.
    incomplete: set[str]


def sample_report(played: Played, plan: Plan, judge: str) -> dict[str, Any] | None:
    """None unless a sample of the run has been drawn."""
    if plan.seed is None or not played:
        return None
    automatic, physicians = _automatic(played, judge), _scored(played, "physicians")
    # A trajectory beyond the sample that happens to be graded is not a random one.
    drawn = drawn_order(plan.seed, (case.dossier.case_id for case, _, _ in played))[: plan.reach]
    metrics = {
        name: asdict(corrected_mean(values, physicians.values[name], drawn))
        | {"of": len(values), "uncorrected": fmean(values.values())}
        for name, values in automatic.values.items()
        if values and name not in automatic.incomplete
    }
    return {"judge": automatic.judge, "seed": plan.seed, "drawn": drawn, "metrics": metrics}


def size_for(played: Played, seed: int, half_width: float) -> int:
    """How many of the drawn order to open, for an interval no wider than this."""
    if not played:
        return FIRST_LOOK
    automatic = _automatic(played, "best").values[WATCHED]
    physician = _scored(played, "physicians").values[WATCHED]
    sample = settled_start(automatic, physician, drawn_order(seed, automatic))
    differences = np.array([physician[key] - automatic[key] for key in sample])
    return int(size_needed(differences, len(automatic), half_width))


def _automatic(played: Played, judge: str) -> Scored:
    """One judge for the whole run, and never `best`, whose grades have learnt from the sample."""
    if judge not in AUTOMATIC_JUDGES:
        for name in automatic_judges(played[0][0], "best"):
            is_there = all(name in attempt.verdicts for _, attempt, _ in played)
            if is_there and not (scored := _scored(played, name)).incomplete:
                return scored
        judge = "rules"
    return _scored(played, judge)


def _scored(played: Played, judge: str) -> Scored:
    names = SETTLED_AT[played[0][0].dossier.protocol.depth]
    scored = Scored(judge, {name: {} for name in names}, set())
    for case, attempt, gold in played:
        workup = attempt.record.as_workup(attempt.settings)
        metrics = trajectory_metrics(workup, gold, judge_attempt(case, attempt, judge).grades)
        for name in names:
            if (value := metrics[name]) is not None:
                scored.values[name][case.dossier.case_id] = value
        undefined = {"S_loc", "S_ddx"} if attempt.settings.is_final_answer else set()
        wanted = {name: metrics[name] for name in names if name not in undefined}
        scored.incomplete.update(lacking_grades(workup, gold, wanted))
    return scored
