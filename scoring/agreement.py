"""Agreement between readers, with intervals over cases. Only items with two or more ratings count."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import fsum
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.intervals import SIGNED, Estimate, Extreme, Floats, limits, pooled_ratio, total, typical_size

Integers = NDArray[np.int64]
NOT_RATED = -1


class Item(NamedTuple):
    """One question. A reader who did not answer is absent from `ratings`; None is a value like any other."""

    case: str
    ratings: Mapping[str, Hashable]
    # False where the ratings mean nothing in another case, so that chance agreement cannot be known.
    is_on_scale: bool = True


@dataclass(frozen=True)
class RatingTable:
    """A row per item with two or more ratings, and a column per reader, holding places on the scale."""

    readers: tuple[str, ...]
    codes: Integers
    cases: Integers
    scale_size: int

    @classmethod
    def of(
        cls, items: Sequence[Item], *, ordinal: bool = False, categories: Sequence[Hashable] | None = None
    ) -> "RatingTable":
        """Without `categories`, the scale is the values that occur; in rising order if `ordinal`."""
        rated = [item for item in items if len(item.ratings) >= 2]
        values = [value for item in rated for value in item.ratings.values()]
        seen: set[Any] = set(values)
        if categories is None:
            categories = sorted(seen) if ordinal else sorted(seen, key=repr)
        scale = {value: code for code, value in enumerate(dict.fromkeys(categories))}
        if unknown := seen - scale.keys():
            raise ValueError(f"These ratings are not on the scale: {sorted(map(repr, unknown))}.")

        readers = sorted({reader for item in rated for reader in item.ratings})
        column = {reader: index for index, reader in enumerate(readers)}
        case_index = {case: index for index, case in enumerate(sorted({item.case for item in rated}))}
        codes = np.full((len(rated), len(readers)), NOT_RATED, dtype=np.int64)
        codes[
            [row for row, item in enumerate(rated) for _ in item.ratings],
            [column[reader] for item in rated for reader in item.ratings],
        ] = [scale[value] for value in values]
        cases = np.array([case_index[item.case] for item in rated], dtype=np.int64)
        # In one order, so that sums come out the same to the last bit.
        order = np.lexsort((*codes.T, cases))
        return cls(tuple(readers), codes[order], cases[order], len(scale))

    @property
    def case_count(self) -> int:
        return int(self.cases.max(initial=-1)) + 1

    def by_case(self, amounts: NDArray[Any]) -> NDArray[np.float64]:
        """Each case's sum, of one amount for each item."""
        return np.bincount(self.cases, weights=amounts).astype(np.float64)

    def shared_by(self, first: str, second: str) -> "RatingTable":
        """Just the items that both readers rated, with their cases numbered afresh."""
        if first not in self.readers or second not in self.readers:
            return RatingTable((first, second), np.empty((0, 2), np.int64), self.cases[:0], self.scale_size)
        codes = self.codes[:, [self.readers.index(first), self.readers.index(second)]]
        both = (codes != NOT_RATED).all(axis=1)
        _, cases = np.unique(self.cases[both], return_inverse=True)
        return RatingTable((first, second), codes[both], cases, self.scale_size)


# Coefficients of agreement between readers, with intervals over cases.
#
# Each that corrects for chance is 1 - observed / expected disagreement. Both are split into a part for
# each item, the expected by the item's pull on it, which makes the coefficient a ratio of sums over cases.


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
    return _alpha(table, counts.cumsum() - counts / 2 if ordinal else None)


def _alpha(table: RatingTable, places: Floats | None) -> Coefficient:
    ratings = int((table.codes != NOT_RATED).sum())
    observed = _observed(table, places) * (ratings - 1) / ratings
    return _pooled_over_readers(table, observed, _raters(table), places)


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
    return _kappa(pair, np.arange(pair.scale_size, dtype=np.float64) if quadratic else None)


def _kappa(pair: RatingTable, places: Floats | None) -> Coefficient:
    if _is_constant(pair):
        return UNDEFINED
    first, second = pair.codes.T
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
# With two dimensions, it is the table of their distances.


def _observed(table: RatingTable, places: Floats | None) -> Floats:
    """For each item, the mean distance between two of its ratings."""
    # The ratings come first, so a large team costs no more than the readers of one item.
    raters = _raters(table)
    codes = -np.sort(-table.codes, axis=1)[:, : int(raters.max(initial=0))]
    summed = np.zeros(len(codes))
    for later in range(1, codes.shape[1]):
        own, others = codes[:, later, None], codes[:, :later]
        distances = own != others if places is None else _apart(places, own, others)
        summed += (distances * (own != NOT_RATED)).sum(axis=1)
    return summed / (raters * (raters - 1) / 2)


def _apart(places: Floats, own: Integers, others: Integers) -> Floats:
    return np.asarray(places[own, others] if places.ndim == 2 else np.square(places[own] - places[others]))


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
    if places.ndim == 2:
        return np.array([total(row * shares) for row in places])
    squares = np.square(places - total(shares * places))
    return squares + total(shares * squares)


def _farthest(places: Floats | None) -> float:
    return 1.0 if places is None or places.ndim == 2 else float(np.square(places[-1] - places[0]))


def _raters(table: RatingTable) -> Floats:
    return np.asarray((table.codes != NOT_RATED).sum(axis=1), dtype=np.float64)


def _is_constant(table: RatingTable) -> bool:
    """With one answer throughout, no disagreement is expected."""
    ratings = table.codes[table.codes != NOT_RATED]
    return not len(ratings) or bool((ratings == ratings[0]).all())


# Agreement on one kind of question. Only items with two or more ratings count.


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
    items: Sequence[Item], *, ordinal: bool = False, categories: Sequence[Hashable] | None = None
) -> Agreement:
    """`ordinal` makes alpha ordinal and Cohen's kappa quadratic. `categories` is the scale, in order.

    An item that is not on the scale counts only in `n` and `percent`. Pairs are sorted by name, and
    readers who share no item form none.
    """
    on_scale = [item for item in items if item.is_on_scale]
    table = RatingTable.of(on_scale, ordinal=ordinal, categories=categories)
    whole = table if len(on_scale) == len(items) else RatingTable.of(items)
    return Agreement(
        n=len(whole.codes),
        percent=percent_agreement(whole),
        alpha=krippendorff_alpha(table, ordinal=ordinal),
        fleiss=fleiss_kappa(table),
        ac1=gwet_ac1(table),
        pairs=tuple(
            PairAgreement(*pair, n, cohen_kappa(table.shared_by(*pair), quadratic=ordinal))
            for pair in combinations(whole.readers, 2)
            if (n := len(whole.shared_by(*pair).codes))
        ),
    )


def summarise_by_degrees(
    items: Sequence[Item], level: Literal["interval", "sets"], agree: Callable[[Any, Any], bool]
) -> Agreement:
    """For numbers, by their squared difference, and for sets, by Jaccard's distance.

    Alpha and Cohen's kappa weigh by that. Fleiss's kappa and AC1 need categories, and are undefined.
    """
    rated = [item for item in items if len(item.ratings) >= 2]
    if not rated:
        return summarise(())
    scale: list[Any] = list({value for item in rated for value in item.ratings.values()})
    scale.sort()
    table = RatingTable.of(rated, categories=scale)
    places = np.array(scale, dtype=np.float64) if level == "interval" else _jaccard_distances(scale)
    shares: dict[str, list[float]] = {}
    for item in rated:
        alike = [agree(*pair) for pair in combinations(item.ratings.values(), 2)]
        shares.setdefault(item.case, []).append(sum(alike) / len(alike))
    return Agreement(
        n=len(rated),
        percent=Coefficient.of(pooled_ratio(sorted((fsum(own), len(own)) for own in shares.values()))),
        alpha=_alpha(table, places),
        fleiss=UNDEFINED,
        ac1=UNDEFINED,
        pairs=tuple(
            PairAgreement(*pair, len(shared.codes), _kappa(shared, places))
            for pair in combinations(table.readers, 2)
            if len((shared := table.shared_by(*pair)).codes)
        ),
    )


def _jaccard_distances(sets: Sequence[Sequence[str]]) -> Floats:
    members = sorted({member for each in sets for member in each})
    holds = np.array([[member in each for member in members] for each in sets], dtype=np.int64)
    both, sizes = holds @ holds.T, holds.sum(axis=1)
    either = sizes[:, None] + sizes - both
    return np.asarray((either - both) / np.maximum(either, 1), dtype=np.float64)
