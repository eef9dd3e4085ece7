"""Coefficients of agreement with a percentile bootstrap, as formats 1 and 2 have them, to the last bit.

Each formula takes a matrix of weights, a row per resample and a column per case. NaN is undefined.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adjudication.releases.contents.earlier.resampling import Floats, percentile_interval, resample_counts
from scoring.agreement import NOT_RATED, Agreement, Coefficient, Integers, Item, PairAgreement, RatingTable

_GROUPS_PER_BLOCK = 512


def summarise(items: Sequence[Item], ordinal: bool, categories: Sequence[Hashable] | None) -> Agreement:
    table = RatingTable.of(items, ordinal=ordinal, categories=categories)
    pairs = []
    for first, second in combinations(table.readers, 2):
        pair = table.shared_by(first, second)
        if len(pair.codes):
            kappas = pair_kappa(pair, _weights(pair), quadratic=ordinal)
            pairs.append(PairAgreement(first, second, len(pair.codes), _coefficient(kappas)))
    panel = Panel(table, _weights(table))
    return Agreement(
        n=len(table.codes),
        percent=_coefficient(panel.percent),
        alpha=_coefficient(panel.ordinal_alpha() if ordinal else panel.nominal_alpha()),
        fleiss=_coefficient(panel.fleiss()),
        ac1=_coefficient(panel.ac1()),
        pairs=tuple(pairs),
    )


def _weights(table: RatingTable) -> Floats:
    """The data as they are, then the resamples. One case gives none: they would all be the same."""
    as_observed = np.ones((1, table.case_count))
    if table.case_count < 2:
        return as_observed
    return np.vstack([as_observed, resample_counts(table.case_count, 0, 1000)])


def _coefficient(results: Floats) -> Coefficient:
    """A resample in which every rating is the same has no kappa or alpha, and is left out."""
    value, resampled = float(results[0]), results[1:]
    if np.isnan(value):
        return Coefficient(None, None, None)
    defined = resampled[~np.isnan(resampled)]
    if not len(defined):
        return Coefficient(value, None, None)
    return Coefficient(value, *percentile_interval(defined))


class Panel:
    """The coefficients of all readers together, under each row of `weights`."""

    def __init__(self, table: RatingTable, weights: Floats) -> None:
        self._table, self._weights = table, weights
        is_rated = table.codes != NOT_RATED
        self._rating_rows = np.nonzero(is_rated)[0]
        self._rating_codes = table.codes[is_rated]
        self._raters = is_rated.sum(axis=1)
        # Shares are counted in whole multiples of 1/unit, since whole numbers add up alike in any order.
        self._unit = float(math.lcm(*(int(m) * (int(m) - 1) for m in np.unique(self._raters))))
        self._item_count = totals(weights, table.cases, np.ones(len(table.cases)))
        self._rating_count = totals(weights, table.cases, self._raters)

    @cached_property
    def percent(self) -> Floats:
        agreeing = totals(self._weights, self._table.cases, self._item_agreement)
        return _ratio(agreeing, self._unit * self._item_count)

    def nominal_alpha(self) -> Floats:
        disagreeing = self._raters * (self._unit - self._item_agreement)
        observed = totals(self._weights, self._table.cases, disagreeing) / self._unit
        return 1 - _ratio((self._rating_count - 1) * observed, self._unequal_rating_pairs)

    def ordinal_alpha(self) -> Floats:
        """The distance between two grades is that between their mid-ranks among all ratings."""
        table, size = self._table, self._table.scale_size
        if size < 2 or not len(table.codes):
            return np.full(len(self._weights), np.nan)
        counts = np.hstack(list(self._category_totals(np.ones(len(self._rating_rows)))))
        ranks = counts.cumsum(axis=1) - counts / 2 - self._rating_count[:, None] / 2

        rows, steps = [], []
        for first, second in combinations(table.codes.T, 2):
            lower, higher = np.minimum(first, second), np.maximum(first, second)
            differing = np.flatnonzero((lower != NOT_RATED) & (lower != higher))
            rows.append(differing)
            steps.append(lower[differing] * size + higher[differing])
        row = np.concatenate(rows)
        kinds, kind = np.unique(np.concatenate(steps), return_inverse=True)
        amounts = self._unit / (self._raters[row] - 1)
        blocks = group_totals(self._weights, table.cases[row], kind, amounts, len(kinds))
        coincidences = np.hstack([np.empty((len(counts), 0)), *blocks])

        distances = (ranks[:, kinds // size] - ranks[:, kinds % size]) ** 2
        observed = (coincidences * distances).sum(axis=1) / self._unit
        # The ranks are centred, so this is the summed distance over all pairs of ratings.
        expected = self._rating_count * (counts * ranks**2).sum(axis=1)
        return 1 - _ratio((self._rating_count - 1) * observed, expected)

    def fleiss(self) -> Floats:
        room = np.where(self._unequal_rating_pairs > 0, 1 - self._chance_agreement, 0)
        return _ratio(self.percent - self._chance_agreement, room)

    def ac1(self) -> Floats:
        if self._table.scale_size < 2:
            return np.full(len(self._weights), np.nan)
        chance = (1 - self._chance_agreement) / (self._table.scale_size - 1)
        return _ratio(self.percent - chance, 1 - chance)

    @cached_property
    def _item_agreement(self) -> Floats:
        """Each item's share of agreeing reader pairs, times the unit."""
        size = max(self._table.scale_size, 1)
        cells, counts = np.unique(self._rating_rows * size + self._rating_codes, return_counts=True)
        agreeing = np.bincount(cells // size, weights=counts * (counts - 1), minlength=len(self._raters))
        return np.asarray(agreeing * (self._unit / (self._raters * (self._raters - 1))))

    @cached_property
    def _unequal_rating_pairs(self) -> Floats:
        return self._rating_count**2 - self._squared_category_totals(np.ones(len(self._rating_rows)))

    @cached_property
    def _chance_agreement(self) -> Floats:
        squares = self._squared_category_totals(self._unit / self._raters[self._rating_rows])
        return _ratio(squares, (self._unit * self._item_count) ** 2)

    def _squared_category_totals(self, amounts: Floats) -> Floats:
        squares = np.zeros(len(self._weights))
        for block in self._category_totals(amounts):
            squares += (block**2).sum(axis=1)
        return squares

    def _category_totals(self, amounts: Floats) -> Iterator[Floats]:
        cases = self._table.cases[self._rating_rows]
        return group_totals(self._weights, cases, self._rating_codes, amounts, self._table.scale_size)


def pair_kappa(pair: RatingTable, weights: Floats, *, quadratic: bool) -> Floats:
    """Cohen's kappa of a two-reader table: 1 - observed / expected disagreement."""
    first, second = pair.codes.T
    n = totals(weights, pair.cases, np.ones(len(first)))
    if quadratic:
        observed = totals(weights, pair.cases, (first - second) ** 2)
        products = totals(weights, pair.cases, first) * totals(weights, pair.cases, second)
        return 1 - _ratio(n * observed, n * totals(weights, pair.cases, first**2 + second**2) - 2 * products)

    expected = n**2
    common = np.intersect1d(first, second)
    margins = (
        group_totals(weights, pair.cases, np.searchsorted(common, codes), np.isin(codes, common), len(common))
        for codes in (first, second)
    )
    for of_first, of_second in zip(*margins, strict=True):
        expected -= (of_first * of_second).sum(axis=1)
    return 1 - _ratio(n * totals(weights, pair.cases, first != second), expected)


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def totals(weights: Floats, cases: Integers, amounts: NDArray[Any]) -> Floats:
    """The sum of the amounts under each row of `weights`, which has a column per case."""
    return weights @ np.bincount(cases, weights=amounts, minlength=weights.shape[1])


def group_totals(
    weights: Floats, cases: Integers, groups: Integers, amounts: NDArray[Any], group_count: int
) -> Iterator[Floats]:
    """Like `totals`, with a column per group. Free text makes many groups, so they come in blocks."""
    case_count = weights.shape[1]
    for start in range(0, group_count, _GROUPS_PER_BLOCK):
        width = min(_GROUPS_PER_BLOCK, group_count - start)
        inside = (groups >= start) & (groups < start + width)
        cells = cases[inside] * width + groups[inside] - start
        per_case = np.bincount(cells, weights=amounts[inside], minlength=case_count * width)
        yield weights @ per_case.reshape(case_count, width)
