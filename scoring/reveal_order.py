"""Consensus on the order of evidence. An order is a list of tiers, earliest first."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

Tiers = list[list[str]]
Pair = tuple[str, str]
BEFORE, TIED, AFTER = -1, 0, 1


def ranks(tiers: Sequence[Sequence[str]]) -> dict[str, int]:
    return {unit: rank for rank, tier in enumerate(tiers, 1) for unit in tier}


def tiers_from_ranks(rank_of: dict[str, float]) -> Tiers:
    levels = sorted(set(rank_of.values()))
    return [sorted(unit for unit, rank in rank_of.items() if rank == level) for level in levels]


def relations(tiers: Sequence[Sequence[str]]) -> dict[Pair, int]:
    """How the first unit of each ranked pair stands to the second."""
    rank = ranks(tiers)
    return {(a, b): (rank[a] > rank[b]) - (rank[a] < rank[b]) for a, b in combinations(sorted(rank), 2)}


def merge_orders(orders: Sequence[Tiers], quorum: int) -> Tiers | None:
    """The order that the answers agree on, or None when they are in dispute."""
    units, backers = Counter(frozenset(ranks(order)) for order in orders).most_common(1)[0]
    if backers < quorum:
        return None

    given = [relations(order) for order in orders]
    merged: dict[Pair, int] = {}
    someone_ordered = False
    for pair in combinations(sorted(units), 2):
        votes = Counter(answer[pair] for answer in given if pair in answer)
        someone_ordered |= bool(votes[BEFORE] or votes[AFTER])
        relation, count = votes.most_common(1)[0]
        if count >= quorum:
            merged[pair] = relation
        elif votes[BEFORE] and votes[AFTER]:
            return None
        else:
            merged[pair] = TIED
    if someone_ordered and all(relation == TIED for relation in merged.values()):
        return None

    earlier = Counter(b if relation == BEFORE else a for (a, b), relation in merged.items() if relation)
    tiers = tiers_from_ranks({unit: earlier[unit] for unit in units})
    # Pairs that are cyclic, or tie A to B and B to C but not A to C, fit no tiers.
    return tiers if relations(tiers) == merged else None
