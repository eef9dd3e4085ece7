"""Coefficients of agreement between readers, with intervals over cases.

Each that corrects for chance is 1 - observed / expected disagreement. Both are split into a part for
each item, the expected by the item's pull on it, which makes the coefficient a ratio of sums over cases.
"""

from dataclasses import dataclass

import numpy as np

from scoring.intervals import SIGNED, Estimate, pooled_ratio
from scoring.limits import Extreme, Floats, limits, total, typical_size
from scoring.rating_table import NOT_RATED, RatingTable


@dataclass(frozen=True)
class Coefficient:
    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, estimate: Estimate) -> "Coefficient":
        return cls(estimate.mean, estimate.low, estimate.high)


UNDEFINED = Coefficient(None, None, None)


def percent_agreement(table: RatingTable) -> Coefficient:
    """The mean share of agreeing reader pairs, from 0 to 1."""
    agreeing, items = table.by_case(1 - _observed(table, None)), np.bincount(table.cases)
    return Coefficient.of(pooled_ratio(list(zip(agreeing.tolist(), items.tolist(), strict=True))))


def krippendorff_alpha(table: RatingTable, *, ordinal: bool = False) -> Coefficient:
    """If `ordinal`, the distance between two grades is that between their mid-ranks among all ratings."""
    ratings = table.codes[table.codes != NOT_RATED]
    if not len(ratings):
        return UNDEFINED
    counts = np.bincount(ratings, minlength=table.scale_size)
    ranks = counts.cumsum() - counts / 2 if ordinal else None
    observed = _observed(table, ranks) * (len(ratings) - 1) / len(ratings)
    return _pooled_over_readers(table, observed, _raters(table), ranks)


def fleiss_kappa(table: RatingTable) -> Coefficient:
    """Where the number of readers varies, each item weighs the same."""
    if not len(table.codes):
        return UNDEFINED
    return _pooled_over_readers(table, _observed(table, None), np.ones(len(table.codes)), None)


def gwet_ac1(table: RatingTable) -> Coefficient:
    if not len(table.codes) or table.scale_size < 2:
        return UNDEFINED
    ones = np.ones(len(table.codes))
    expected = 1 - _expected(table, ones, None)[0] / (table.scale_size - 1)
    return _coefficient(table, _observed(table, None), expected, ones, farthest=1, rarest=1)


def cohen_kappa(pair: RatingTable, *, quadratic: bool = False) -> Coefficient:
    """Of a table of two readers. Quadratic weights count steps along the scale."""
    if _is_constant(pair):
        return UNDEFINED
    first, second = pair.codes.T
    places = np.arange(pair.scale_size, dtype=np.float64) if quadratic else None
    shares = [np.bincount(codes, minlength=pair.scale_size) / len(codes) for codes in (first, second)]
    to_first, to_second = (_mean_distances(each, places) for each in shares)
    chance = total(shares[0] * to_second)
    return _coefficient(
        pair,
        _observed(pair, places),
        to_second[first] + to_first[second] - chance,
        np.ones(len(first)),
        farthest=_farthest(places),
        rarest=float((to_first + to_second).max()) - chance,
    )


def _pooled_over_readers(
    table: RatingTable, observed: Floats, weights: Floats, places: Floats | None
) -> Coefficient:
    if _is_constant(table):
        return UNDEFINED
    expected, rarest = _expected(table, weights, places)
    return _coefficient(table, observed, expected, weights, farthest=_farthest(places), rarest=rarest)


def _coefficient(
    table: RatingTable, observed: Floats, expected: Floats, weights: Floats, *, farthest: float, rarest: float
) -> Coefficient:
    """The unseen cases are one of utter disagreement, and one of agreement on the rarest answer.

    An item of the first observes `farthest`, and an item of the second adds `rarest` to what is expected.
    """
    parts, wholes = table.by_case(weights * observed), table.by_case(weights * expected)
    # Rounded, so that agreement at exactly the level of chance is 0.
    value = SIGNED.clip(round(1 - total(parts) / total(wholes), 14) + 0.0)
    if table.case_count < 2:
        return Coefficient(value, None, None)
    size = typical_size(table.by_case(weights))
    least, most = limits(parts, wholes, Extreme(0, size * rarest), Extreme(2, size * farthest / 2))
    return Coefficient(value, min(SIGNED.clip(1 - most), value), max(SIGNED.clip(1 - least), value))


# Below, `places` puts the categories on a line, where distances are squared. Without it, each is 1.


def _observed(table: RatingTable, places: Floats | None) -> Floats:
    """For each item, the mean distance between two of its ratings."""
    # The ratings come first, so a large team costs no more than the readers of one item.
    raters = _raters(table)
    codes = -np.sort(-table.codes, axis=1)[:, : int(raters.max(initial=0))]
    summed = np.zeros(len(codes))
    for later in range(1, codes.shape[1]):
        own, others = codes[:, later, None], codes[:, :later]
        distances = own != others if places is None else np.square(places[own] - places[others])
        summed += (distances * (own != NOT_RATED)).sum(axis=1)
    return summed / (raters * (raters - 1) / 2)


def _expected(table: RatingTable, weights: Floats, places: Floats | None) -> tuple[Floats, float]:
    """Each item's pull on the mean distance between any two ratings, and the most that an item can have."""
    rows, columns = np.nonzero(table.codes != NOT_RATED)
    ratings, raters = table.codes[rows, columns], _raters(table)
    shares = np.bincount(ratings, weights=(weights / raters)[rows], minlength=table.scale_size) / total(
        weights
    )
    distances = _mean_distances(shares, places)
    chance = total(shares * distances)
    own = np.bincount(rows, weights=distances[ratings]) / raters
    return 2 * own - chance, 2 * float(distances.max()) - chance


def _mean_distances(shares: Floats, places: Floats | None) -> Floats:
    """From each category to a rating that is drawn with these shares."""
    if places is None:
        return 1 - shares
    squares = np.square(places - total(shares * places))
    return squares + total(shares * squares)


def _farthest(places: Floats | None) -> float:
    return 1.0 if places is None else float(np.square(places[-1] - places[0]))


def _raters(table: RatingTable) -> Floats:
    return np.asarray((table.codes != NOT_RATED).sum(axis=1), dtype=np.float64)


def _is_constant(table: RatingTable) -> bool:
    """With one answer throughout, no disagreement is expected."""
    ratings = table.codes[table.codes != NOT_RATED]
    return not len(ratings) or bool((ratings == ratings[0]).all())
