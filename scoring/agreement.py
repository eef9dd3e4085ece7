"""Agreement on one kind of question, with intervals that resample cases."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from scoring.coefficients import (
    Panel,
    cohen_kappa,
    fleiss_kappa,
    gwet_ac1,
    krippendorff_alpha,
    pair_kappa,
    percent_agreement,
)
from scoring.rating_table import Item, RatingTable
from scoring.resampling import Floats, percentile_interval, resample_counts

__all__ = [
    "Agreement",
    "Coefficient",
    "Item",
    "PairAgreement",
    "cohen_kappa",
    "fleiss_kappa",
    "gwet_ac1",
    "krippendorff_alpha",
    "percent_agreement",
    "summarise",
]


@dataclass(frozen=True)
class Coefficient:
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class PairAgreement:
    first: str
    second: str
    n: int
    kappa: Coefficient


@dataclass(frozen=True)
class Agreement:
    n: int
    percent: Coefficient
    alpha: Coefficient
    fleiss: Coefficient
    ac1: Coefficient
    pairs: tuple[PairAgreement, ...]


def summarise(
    items: Sequence[Item],
    *,
    ordinal: bool = False,
    categories: Sequence[Hashable] | None = None,
    seed: int = 0,
    draws: int = 1000,
) -> Agreement:
    """`ordinal` makes alpha ordinal and Cohen's kappa quadratic. `categories` is the scale, in order.

    Pairs are sorted by name, and readers who share no item form none.
    """
    table = RatingTable.of(items, ordinal=ordinal, categories=categories)
    pairs = []
    for first, second in combinations(table.readers, 2):
        pair = table.shared_by(first, second)
        if len(pair.codes):
            kappas = pair_kappa(pair, _weights(pair, seed, draws), quadratic=ordinal)
            pairs.append(PairAgreement(first, second, len(pair.codes), _coefficient(kappas)))
    panel = Panel(table, _weights(table, seed, draws))
    return Agreement(
        n=len(table.codes),
        percent=_coefficient(panel.percent),
        alpha=_coefficient(panel.ordinal_alpha() if ordinal else panel.nominal_alpha()),
        fleiss=_coefficient(panel.fleiss()),
        ac1=_coefficient(panel.ac1()),
        pairs=tuple(pairs),
    )


def _weights(table: RatingTable, seed: int, draws: int) -> Floats:
    """The data as they are, then the resamples. One case gives none: they would all be the same."""
    as_observed = np.ones((1, table.case_count))
    if table.case_count < 2:
        return as_observed
    return np.vstack([as_observed, resample_counts(table.case_count, seed, draws)])


def _coefficient(results: Floats) -> Coefficient:
    """A resample in which every rating is the same has no kappa or alpha, and is left out."""
    value, resampled = float(results[0]), results[1:]
    if np.isnan(value):
        return Coefficient(None, None, None)
    defined = resampled[~np.isnan(resampled)]
    if not len(defined):
        return Coefficient(value, None, None)
    return Coefficient(value, *percentile_interval(defined))
