"""Coefficients of agreement between readers. Only items with two or more ratings count.

Each formula takes a matrix of weights, a row per resample and a column per case, so that the
coefficient itself (all weights 1) and its bootstrap come from the same code. There, NaN marks
an undefined result; the public functions give None.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from scoring.rating_table import NOT_RATED, Item, RatingTable, group_totals, totals
from scoring.resampling import Floats


def percent_agreement(items: Sequence[Item]) -> float | None:
    """The mean share of agreeing reader pairs, from 0 to 1."""
    return _defined(_unweighted(RatingTable.of(items)).percent)


def krippendorff_alpha(
    items: Sequence[Item], *, ordinal: bool = False, categories: Sequence[Hashable] | None = None
) -> float | None:
    panel = _unweighted(RatingTable.of(items, ordinal=ordinal, categories=categories))
    return _defined(panel.ordinal_alpha() if ordinal else panel.nominal_alpha())


def fleiss_kappa(items: Sequence[Item]) -> float | None:
    """Where the number of readers varies, each item weighs the same."""
    return _defined(_unweighted(RatingTable.of(items)).fleiss())


def gwet_ac1(items: Sequence[Item], *, categories: Sequence[Hashable] | None = None) -> float | None:
    return _defined(_unweighted(RatingTable.of(items, categories=categories)).ac1())


def cohen_kappa(
    items: Sequence[Item],
    first: str,
    second: str,
    *,
    quadratic: bool = False,
    categories: Sequence[Hashable] | None = None,
) -> float | None:
    """Over the items that both readers rated. Quadratic weights count steps along the scale."""
    table = RatingTable.of(items, ordinal=quadratic, categories=categories)
    if first not in table.readers or second not in table.readers:
        return None
    pair = table.shared_by(first, second)
    return _defined(pair_kappa(pair, np.ones((1, pair.case_count)), quadratic=quadratic))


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


def _unweighted(table: RatingTable) -> Panel:
    return Panel(table, np.ones((1, table.case_count)))


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _defined(results: Floats) -> float | None:
    return None if math.isnan(results[0]) else float(results[0])
