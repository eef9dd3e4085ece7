"""The 95% limits of a ratio of sums over cases, from which every interval over cases is made.

Each limit supposes that the sample missed a case at that end of the range, adds it, and reweighs all
cases at random (a Bayesian bootstrap). The result is close to a beta distribution, whose percentile
has a closed form. With only exact sums, arithmetic and square roots, every machine gets the same bits.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# How much of a case is added. For right and wrong, 1 gives Clopper and Pearson's interval, which is
# wider than it need be, and 0.7 only just covers 93%.
_UNSEEN = 0.8
_Z = 1.959963984540054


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
    return _limit(parts, wholes, most, lowest), _limit(parts, wholes, least, highest)


def _limit(parts: Floats, wholes: Floats, start: float, end: Extreme) -> float:
    """The beta distribution runs from `start`, the case that is furthest from the end, to the end."""
    count, whole = len(parts) + _UNSEEN, total(wholes) + _UNSEEN * end.size
    mean = (total(parts) + _UNSEEN * end.size * end.value) / whole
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
