"""Means, pooled shares and their paired differences, each with a 95% interval over cases."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# How much of a case is added. For right and wrong, 1 gives Clopper and Pearson's interval, which is
# wider than it need be, and 0.7 only just covers 93%.
_UNSEEN = 0.8
_Z = 1.959963984540054


# The 95% limits of a ratio of sums over cases, from which every interval over cases is made.
#
# Each limit supposes that the sample missed a case at that end of the range, adds it, and reweighs all
# cases at random (a Bayesian bootstrap). The result is close to a beta distribution, whose percentile
# has a closed form. With only exact sums, arithmetic and square roots, every machine gets the same bits.


class Extreme(NamedTuple):
    """A case at one end of the range: its own ratio, and its denominator."""

    value: float
    size: float


def total(values: Floats) -> float:
    return math.fsum(values.tolist())


def typical_size(sizes: Floats) -> float:
    """The size of the case that a random question belongs to, so that large cases count for more."""
    return total(sizes * sizes) / total(sizes)


def limits(parts: Floats, wholes: Floats, lowest: Extreme, highest: Extreme) -> tuple[float, float]:
    """Of the sum of `parts` over the sum of `wholes`. Both have one number for each case."""
    counted = wholes > 0
    own = parts[counted] / wholes[counted]
    least, most = max(float(own.min()), lowest.value), min(float(own.max()), highest.value)
    sums = total(parts), total(wholes)
    return _limit(parts, wholes, sums, most, lowest), _limit(parts, wholes, sums, least, highest)


def _limit(parts: Floats, wholes: Floats, sums: tuple[float, float], start: float, end: Extreme) -> float:
    """The beta distribution runs from `start`, the case that is furthest from the end, to the end."""
    count, whole = len(parts) + _UNSEEN, sums[1] + _UNSEEN * end.size
    mean = (sums[0] + _UNSEEN * end.size * end.value) / whole
    residuals, unseen = parts - mean * wholes, end.size * (end.value - mean)
    squares = total(residuals * residuals) + _UNSEEN * unseen * unseen
    variance = squares / (whole * whole) * count / (count + 1)
    room = (mean - start) * (end.value - mean)
    if not 0 < variance < room:
        return end.value
    weight, share = room / variance - 1, (mean - start) / (end.value - start)
    return start + (end.value - start) * _beta_percentile(weight * share, weight * (1 - share))


def _beta_percentile(a: float, b: float) -> float:
    """The 97.5th, by Paulson's cube-root approximation to F. Where b is small it errs towards 1."""
    # Below this the approximation turns back, and a larger a only raises the percentile.
    a = max(a, 0.25)
    first, second = 1 / (9 * a), 1 / (9 * b)
    left, right = 1 - first, 1 - second
    divisor = right * right - _Z * _Z * second
    if right <= 0 or divisor <= 0:
        return 1.0
    root = (left * right + _Z * math.sqrt(first * divisor + second * left * left)) / divisor
    odds = a / b * root * root * root
    return odds / (1 + odds)


@dataclass(frozen=True)
class Estimate:
    """One case gives a mean and no interval."""

    mean: float | None
    low: float | None
    high: float | None
    n: int


class Bounds(NamedTuple):
    """The values that a metric can take on one case."""

    low: float
    high: float

    @property
    def of_difference(self) -> "Bounds":
        return Bounds(self.low - self.high, self.high - self.low)

    def clip(self, value: float) -> float:
        return float(min(max(value, self.low), self.high))


NO_ESTIMATE = Estimate(None, None, None, 0)
SHARE, SIGNED, COUNT = Bounds(0, 1), Bounds(-1, 1), Bounds(0, math.inf)


def bounded_mean(values: Sequence[float | None], bounds: Bounds) -> Estimate:
    """Undefined values are left out. The order of the values does not matter."""
    defined = _finite([value for value in values if value is not None])
    return _mean(defined, _reach(defined, bounds)) if len(defined) else NO_ESTIMATE


def mean_difference(
    first: Mapping[str, float | None], second: Mapping[str, float | None], bounds: Bounds
) -> Estimate:
    """First minus second, over the cases where both are defined. `bounds` are those of the metric itself."""
    pairs = ((value, second.get(case)) for case, value in first.items())
    both = _finite([(a, b) for a, b in pairs if a is not None and b is not None])
    if not len(both):
        return NO_ESTIMATE
    return _mean(both[:, 0] - both[:, 1], _reach(both.ravel(), bounds).of_difference)


def pooled_ratio(pairs: Sequence[tuple[float, float]]) -> Estimate:
    """A share that is pooled over cases. Each pair is one case's count, and what that is out of."""
    counts = _finite([pair for pair in pairs if pair[1]])
    if not len(counts):
        return NO_ESTIMATE
    parts, wholes = counts.T
    return _estimate(total(parts) / total(wholes), parts, wholes, SHARE)


def ratio_difference(cases: Sequence[tuple[float, float, float, float]]) -> Estimate:
    """First minus second. Each case has the first's count and what that is out of, and then the second's."""
    counts = _finite([case for case in cases if case[1] and case[3]])
    if not len(counts):
        return NO_ESTIMATE
    first, of_first, second, of_second = counts.T
    all_first, all_second = total(of_first), total(of_second)
    a, b = total(first) / all_first, total(second) / all_second
    # The two may be out of different numbers, so each case counts by its pull on the difference.
    weights = (of_first / all_first + of_second / all_second) / 2
    pulls = (first - a * of_first) / all_first - (second - b * of_second) / all_second
    return _estimate(a - b, (a - b) * weights + pulls, weights, SIGNED)


def _finite(values: Sequence[float] | Sequence[tuple[float, ...]]) -> Floats:
    found = np.array(values, dtype=np.float64)
    if not np.isfinite(found).all():
        raise ValueError("An undefined value must be None, not NaN or infinity.")
    return found


def _reach(values: Floats, bounds: Bounds) -> Bounds:
    """How far an unseen case may lie. A count has no top, so take twice the largest seen, and one more."""
    smallest, largest = float(values.min()), float(values.max())
    low = min(bounds.low, smallest)
    high = 2 * largest - low + 1 if math.isinf(bounds.high) else max(bounds.high, largest)
    return Bounds(low, high)


def _mean(values: Floats, bounds: Bounds) -> Estimate:
    # Rounding must not move the mean of equal values off that value.
    mean = Bounds(values.min(), values.max()).clip(total(values) / len(values))
    return _estimate(mean, values, np.ones(len(values)), bounds)


def _estimate(value: float, parts: Floats, wholes: Floats, bounds: Bounds) -> Estimate:
    if len(parts) < 2:
        return Estimate(value, None, None, len(parts))
    size = typical_size(wholes)
    low, high = limits(parts, wholes, Extreme(bounds.low, size), Extreme(bounds.high, size))
    return Estimate(value, min(bounds.clip(low), value), max(bounds.clip(high), value), len(parts))
