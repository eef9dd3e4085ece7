"""Metrics of which evidence was requested, and in what order. They need no judge."""

from collections.abc import Collection
from itertools import combinations

from scoring.reveal_order import ranks
from scoring.workups import EvidenceGold, Workup

ROUTE_METRICS = ("S_ER", "S_ER_any", "B_opt", "B_inv", "S_order", "unnecessary_rate", "cost")


def essential_units(workup: Workup, gold: EvidenceGold) -> set[str]:
    return {unit for unit in workup.route if gold.needs.get(unit) == "essential"}


def revealed_units(workup: Workup) -> dict[str, int]:
    """The route units that were revealed, in order, each with the turn that asked for it."""
    turn_of: dict[str, int] = {}
    for request in workup.requests:
        if request.revealed is not None and request.revealed in workup.route:
            turn_of.setdefault(request.revealed, request.turn)
    return turn_of


def route_metrics(workup: Workup, gold: EvidenceGold) -> dict[str, float | None]:
    if workup.passive:
        return dict.fromkeys(ROUTE_METRICS)
    revealed = list(revealed_units(workup))
    essential = essential_units(workup, gold)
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


def _share(flags: Collection[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None


def _needs(essential: set[str], gold: EvidenceGold) -> list[set[str]]:
    """One set per thing that must be seen: a group of alternatives, or a unit that has none."""
    groups = [members for group in gold.alternatives if (members := essential.intersection(group))]
    return groups + [{unit} for unit in essential.difference(*groups)]


def _order_score(
    revealed: list[str], route: frozenset[str], gold: EvidenceGold, recall: float | None
) -> float | None:
    rank = {unit: tier for unit, tier in ranks(gold.tiers).items() if unit in route}
    pairs = combinations([rank[unit] for unit in revealed if unit in rank], 2)
    if in_order := [first < second for first, second in pairs if first != second]:
        return _share(in_order)
    if len(set(rank.values())) < 2:
        return None
    return float(recall == 1)
