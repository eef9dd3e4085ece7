"""Every metric of one trajectory. The names and values are those of DDx-TRACE."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from adjudication.benchmarks.workup.metrics.route import (
    ROUTE_METRICS,
    essential_units,
    revealed_units,
    route_metrics,
)
from scoring.text import normalise
from scoring.workups import Belief, EvidenceGold, Grades, Workup

Metrics = dict[str, float | None]

HEADLINE = ("S_dx", "S_loc", "S_ddx", "S_ER", "B_opt", "B_inv", "S_order", "S_traj", "S_conf")
OUTCOMES = (
    "supported_diagnosis",
    "unsupported_guess",
    "premature_closure",
    "failed_with_evidence",
    "out_of_budget",
)
METRICS = (
    *HEADLINE,
    "S_traj_dx_actual",
    "S_traj_conf_actual",
    "S_traj_conf_Tmax",
    "p_max",
    "Brier_top1",
    "time_to_hit4",
    "time_to_diagnostic_guess",
    "time_to_clinically_acceptable_diagnosis",
    "num_requests",
    "num_turns",
    *(name for name in ROUTE_METRICS if name not in HEADLINE),
    *OUTCOMES,
)
# So that a threshold written as 0.6666667 admits grade 2.
TOLERANCE = 1e-6


def trajectory_metrics(workup: Workup, gold: EvidenceGold, grades: Grades) -> Metrics:
    """A metric is None when it is undefined, or when it lacks a grade."""
    leading = leading_scores(workup, grades)
    confidence = [_confidence(belief, grades) for belief in workup.beliefs]
    reached = [None if score is None else reaches(score, workup) for score in leading]
    final = _scaled(grades.diagnosis)
    probabilities = workup.beliefs[-1].probabilities
    p_max = max(probabilities) if probabilities else None

    metrics: Metrics = {
        **route_metrics(workup, gold),
        "S_dx": final,
        "S_loc": _scaled(grades.location),
        "S_ddx": _scaled(grades.differential),
        "S_traj": _mean(to_horizon(leading, workup.horizon)),
        "S_traj_dx_actual": _mean(leading),
        "S_conf": confidence[-1],
        "S_traj_conf_actual": _mean(confidence),
        "S_traj_conf_Tmax": _mean(to_horizon(confidence, workup.horizon)),
        "p_max": p_max,
        "Brier_top1": None if p_max is None or final is None else (p_max - final) ** 2,
        "time_to_hit4": _first((_hits(belief, grades) for belief in workup.beliefs), workup.budget + 2),
        "time_to_diagnostic_guess": _first(reached, workup.horizon + 1),
        "time_to_clinically_acceptable_diagnosis": _time_to_acceptable(workup, gold, reached),
        "num_requests": len(workup.requests),
        "num_turns": len(workup.beliefs),
    }
    outcome = _outcome(workup, final, metrics["S_ER_any"])
    metrics |= {name: None if outcome is None else float(name == outcome) for name in OUTCOMES}
    return {name: metrics[name] for name in METRICS}


def leading_scores(workup: Workup, grades: Grades) -> list[float | None]:
    """The leading diagnosis's grade in each turn, out of 1."""
    return [_scaled(grades.by_text.get(normalise(belief.diagnoses[0]))) for belief in workup.beliefs]


def lacking_grades(workup: Workup, gold: EvidenceGold, metrics: Metrics) -> set[str]:
    """The metrics that are None only for want of a grade, as opposed to being undefined."""
    if not (unknown := [name for name, value in metrics.items() if value is None]):
        return set()
    texts = [normalise(text) for belief in workup.beliefs for text in belief.diagnoses]
    fully_graded = Grades(0, 0, 0, dict.fromkeys(texts, 0), dict.fromkeys(texts, "U"))
    defined = trajectory_metrics(workup, gold, fully_graded)
    return {name for name in unknown if defined[name] is not None}


def _scaled(grade: int | None) -> float | None:
    return None if grade is None else grade / 3


def reaches(score: float, workup: Workup) -> bool:
    return score >= workup.threshold - TOLERANCE


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None


def to_horizon(values: list[float | None], horizon: int) -> list[float | None]:
    return (values + values[-1:] * horizon)[:horizon]


def _confidence(belief: Belief, grades: Grades) -> float | None:
    labels = [grades.labels.get(normalise(text)) for text in belief.diagnoses]
    if belief.probabilities is None or None in labels:
        return None
    return sum(-p if label == "U" else p for label, p in zip(labels, belief.probabilities, strict=True))


def _hits(belief: Belief, grades: Grades) -> bool | None:
    labels = [grades.labels.get(normalise(text)) for text in belief.diagnoses]
    if "E" in labels:
        return True
    return None if None in labels else False


def _first(by_turn: Iterable[bool | None], never: int) -> int | None:
    """The first turn that holds; None if a turn before it is ungraded."""
    for turn, holds in enumerate(by_turn, 1):
        if holds is None:
            return None
        if holds:
            return turn
    return never


def _time_to_acceptable(workup: Workup, gold: EvidenceGold, reached: list[bool | None]) -> int | None:
    requested_in = {} if workup.passive else revealed_units(workup)
    essential = essential_units(workup, gold)
    complete_after = max((requested_in.get(unit, len(reached)) for unit in essential), default=0)
    eligible = (turn > complete_after and holds for turn, holds in enumerate(reached, 1))
    return _first(eligible, workup.horizon + 1)


def _outcome(workup: Workup, final: float | None, recall: float | None) -> str | None:
    if workup.passive or final is None:
        return None
    saw_all = recall is None or recall == 1
    if reaches(final, workup):
        return "supported_diagnosis" if saw_all else "unsupported_guess"
    if saw_all:
        return "failed_with_evidence"
    return "out_of_budget" if workup.forced_stop else "premature_closure"
