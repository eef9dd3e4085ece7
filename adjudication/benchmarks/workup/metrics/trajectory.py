"""Every metric of one trajectory, from plain values. The names and values are those of DDx-TRACE."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from math import fsum
from typing import NamedTuple

from adjudication.benchmarks.workup.judges import Grades
from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.results.metrics import Metrics
from adjudication.trajectories.records import RunSettings
from scoring.protocol import DEFAULT_BUDGET, DEFAULT_THRESHOLD
from scoring.reveal_order import ranks, tiers_from_ranks
from scoring.text import normalise

HEADLINE = ("S_dx", "S_loc", "S_ddx", "S_ER", "B_opt", "B_inv", "S_order", "S_traj", "S_conf")
OUTCOMES = (
    "supported_diagnosis",
    "unsupported_guess",
    "premature_closure",
    "failed_with_evidence",
    "out_of_budget",
)
# Of which evidence was requested, and in what order. They need no judge.
ROUTE_METRICS = ("S_ER", "S_ER_any", "B_opt", "B_inv", "S_order", "unnecessary_rate", "cost")
METRIC_NAMES = (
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
_UNKNOWN = dict.fromkeys(METRIC_NAMES)
_OUTCOME_METRICS: dict[str | None, Metrics] = {
    outcome: {name: float(name == outcome) for name in OUTCOMES} for outcome in OUTCOMES
}
# So that a threshold written as 0.6666667 admits grade 2.
_TOLERANCE = 1e-6


class Belief(NamedTuple):
    """One turn's differential, leading diagnosis first. Spreadsheets give no probabilities."""

    diagnoses: Sequence[str]
    probabilities: Sequence[float] | None


class Request(NamedTuple):
    turn: int
    revealed: str | None
    # The rest of its examination, where the run's rule gives that too.
    along: Sequence[str] = ()


@dataclass(frozen=True)
class Workup:
    beliefs: Sequence[Belief]
    requests: Sequence[Request] = ()
    route: frozenset[str] = frozenset()
    passive: bool = False
    forced_stop: bool = False
    budget: int = DEFAULT_BUDGET
    horizon: int = DEFAULT_BUDGET + 2
    threshold: float = DEFAULT_THRESHOLD


@dataclass(frozen=True)
class EvidenceGold:
    """Need and order for one case. A unit that is absent from ``needs`` is optional."""

    needs: Mapping[str, str] = field(default_factory=dict)
    tiers: Sequence[Sequence[str]] = ()
    alternatives: Sequence[Sequence[str]] = ()
    costs: Mapping[str, float] = field(default_factory=dict)


def as_workup(record: WorkupTrajectory, settings: RunSettings) -> Workup:
    beliefs = []
    for turn in record.turns:
        stated = [entry.probability for entry in turn.differential if entry.probability is not None]
        beliefs.append(Belief(turn.diagnoses, stated if len(stated) == len(turn.differential) else None))
    return Workup(
        beliefs=beliefs,
        requests=[
            Request(n, turn.request.revealed, turn.request.along)
            for n, turn in enumerate(record.turns, 1)
            if turn.request
        ],
        route=frozenset(record.route),
        passive=settings.is_passive,
        forced_stop=record.forced_stop,
        budget=settings.budget,
        horizon=settings.horizon,
        threshold=settings.threshold,
    )


def evidence_gold(reference: WorkupCase) -> EvidenceGold:
    units = reference.evidence
    return EvidenceGold(
        needs={unit.id: unit.need for unit in units},
        tiers=tiers_from_ranks({unit.id: unit.rank for unit in units if unit.rank is not None}),
        alternatives=reference.alternatives,
        costs={unit.id: unit.cost for unit in units if unit.cost is not None},
    )


class Meter:
    """Measures one workup under any grades. What needs no grade is worked out once."""

    def __init__(self, workup: Workup, gold: EvidenceGold) -> None:
        self.workup = workup
        self._texts = [list(map(normalise, belief.diagnoses)) for belief in workup.beliefs]
        self._complete_after = _complete_after(workup, gold)
        probabilities = workup.beliefs[-1].probabilities
        # With a place for every metric, since their order is that of the files.
        self._without_grades: Metrics = {
            **_UNKNOWN,
            **route_metrics(workup, gold),
            "p_max": max(probabilities) if probabilities else None,
            "num_requests": len(workup.requests),
            "num_turns": len(workup.beliefs),
        }

    def metrics(self, grades: Grades) -> Metrics:
        """A metric is None when it is undefined, or when it lacks a grade."""
        workup, known, leading = self.workup, self._without_grades, self.leading_scores(grades)
        labels = [list(map(grades.labels.get, texts)) for texts in self._texts]
        confidence = list(map(_confidence, workup.beliefs, labels))
        reached = [None if score is None else reaches(score, workup) for score in leading]
        acceptable = [turn > self._complete_after and holds for turn, holds in enumerate(reached, 1)]
        final, p_max = _scaled(grades.diagnosis), known["p_max"]
        return {
            **known,
            "S_dx": final,
            "S_loc": _scaled(grades.location),
            "S_ddx": _scaled(grades.differential),
            "S_traj": _mean(to_horizon(leading, workup.horizon)),
            "S_traj_dx_actual": _mean(leading),
            "S_conf": confidence[-1],
            "S_traj_conf_actual": _mean(confidence),
            "S_traj_conf_Tmax": _mean(to_horizon(confidence, workup.horizon)),
            "Brier_top1": None if p_max is None or final is None else (p_max - final) ** 2,
            "time_to_hit4": _first(map(_hits, labels), workup.budget + 2),
            "time_to_diagnostic_guess": _first(reached, workup.horizon + 1),
            "time_to_clinically_acceptable_diagnosis": _first(acceptable, workup.horizon + 1),
            **_OUTCOME_METRICS.get(_outcome(workup, final, known["S_ER_any"]), {}),
        }

    def leading_scores(self, grades: Grades) -> list[float | None]:
        """The leading diagnosis's grade in each turn, out of 1."""
        return [_scaled(grades.by_text.get(texts[0])) for texts in self._texts]

    def lacking_grades(self, metrics: Metrics) -> set[str]:
        """The metrics that are None only for want of a grade, as opposed to being undefined."""
        if not (unknown := [name for name, value in metrics.items() if value is None]):
            return set()
        texts = [text for each in self._texts for text in each]
        defined = self.metrics(Grades(0, 0, 0, dict.fromkeys(texts, 0), dict.fromkeys(texts, "U")))
        return {name for name in unknown if defined[name] is not None}


def trajectory_metrics(workup: Workup, gold: EvidenceGold, grades: Grades) -> Metrics:
    return Meter(workup, gold).metrics(grades)


def _scaled(grade: int | None) -> float | None:
    return None if grade is None else grade / 3


def reaches(score: float, workup: Workup) -> bool:
    return score >= workup.threshold - _TOLERANCE


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fsum(known) / len(known) if len(known) == len(values) else None


def to_horizon(values: list[float | None], horizon: int) -> list[float | None]:
    return (values + values[-1:] * horizon)[:horizon]


def _confidence(belief: Belief, labels: Sequence[str | None]) -> float | None:
    if belief.probabilities is None or None in labels:
        return None
    return sum([-p if label == "U" else p for label, p in zip(labels, belief.probabilities, strict=True)])


def _hits(labels: Sequence[str | None]) -> bool | None:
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


def _complete_after(workup: Workup, gold: EvidenceGold) -> int:
    """The turn that asked for the last essential unit. If one was never revealed, the final turn."""
    requested_in = {} if workup.passive else _revealed_units(workup)
    essential = _essential_units(workup, gold)
    return max([requested_in.get(unit, len(workup.beliefs)) for unit in essential], default=0)


def _outcome(workup: Workup, final: float | None, recall: float | None) -> str | None:
    if workup.passive or final is None:
        return None
    saw_all = recall is None or recall == 1
    if reaches(final, workup):
        return "supported_diagnosis" if saw_all else "unsupported_guess"
    if saw_all:
        return "failed_with_evidence"
    return "out_of_budget" if workup.forced_stop else "premature_closure"


def route_metrics(workup: Workup, gold: EvidenceGold) -> dict[str, float | None]:
    if workup.passive:
        return dict.fromkeys(ROUTE_METRICS)
    revealed = _revealed_units(workup)
    essential = _essential_units(workup, gold)
    recall = _share([unit in revealed for unit in essential])
    return {
        "S_ER": recall,
        "S_ER_any": _share([not need.isdisjoint(revealed) for need in _needs(essential, gold)]),
        "B_opt": _share([unit not in essential for unit in revealed]) or 0.0,
        "B_inv": _share([request.revealed is None for request in workup.requests]) or 0.0,
        "S_order": _order_score(revealed, workup.route, gold, recall),
        "unnecessary_rate": _share([gold.needs.get(unit) == "unnecessary" for unit in revealed]) or 0.0,
        "cost": sum((gold.costs.get(unit, 0.0) for unit in revealed), 0.0) if gold.costs else None,
    }


def _essential_units(workup: Workup, gold: EvidenceGold) -> set[str]:
    return {unit for unit in workup.route if gold.needs.get(unit) == "essential"}


def _revealed_units(workup: Workup) -> dict[str, int]:
    """The route units that were revealed, in order, each with the turn that asked for it."""
    turn_of: dict[str, int] = {}
    for request in workup.requests:
        for unit in (request.revealed, *request.along):
            if unit is not None and unit in workup.route:
                turn_of.setdefault(unit, request.turn)
    return turn_of


def _share(flags: Collection[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None


def _needs(essential: set[str], gold: EvidenceGold) -> list[set[str]]:
    """One set per thing that must be seen: a group of alternatives, or a unit that has none."""
    groups = [members for group in gold.alternatives if (members := essential.intersection(group))]
    return groups + [{unit} for unit in essential.difference(*groups)]


def _order_score(
    turn_of: Mapping[str, int], route: frozenset[str], gold: EvidenceGold, recall: float | None
) -> float | None:
    rank = {unit: tier for unit, tier in ranks(gold.tiers).items() if unit in route}
    by_request: dict[int, list[int]] = defaultdict(list)
    for unit, turn in turn_of.items():
        if unit in rank:
            by_request[turn].append(rank[unit])
    # What came for one request came in no order.
    in_order: list[bool] = []
    for earlier, later in combinations(by_request.values(), 2):
        pairs = [a < b for a, b in product(earlier, later) if a != b]
        # Where gold interleaves two examinations, no order of the requests could follow it.
        if len(set(pairs)) == 1:
            in_order += pairs
    if in_order:
        return _share(in_order)
    if rank.keys() <= turn_of.keys() or len(set(rank.values())) < 2:
        return None
    return float(recall == 1)
