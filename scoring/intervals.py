"""Means with a seeded 95% percentile bootstrap over cases."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scoring.resampling import percentile_interval, resample_counts

_EXACT_INTEGER_BITS = 53


@dataclass(frozen=True)
class Estimate:
    mean: float | None
    low: float | None
    high: float | None
    n: int


NO_ESTIMATE = Estimate(None, None, None, 0)


def bootstrap_mean(values: Sequence[float | None], *, seed: int = 0, draws: int = 1000) -> Estimate:
    """Undefined values are left out. The order of the values does not matter."""
    defined = sorted(float(value) for value in values if value is not None)
    n = len(defined)
    if n == 0:
        return NO_ESTIMATE
    if not all(map(math.isfinite, defined)):
        raise ValueError("An undefined value must be None, not NaN or infinity.")
    smallest, largest = defined[0], defined[-1]

    # Sums of whole numbers are exact in any order, so a release verifies to the last bit on any
    # machine. For a few hundred cases, this rounds each value at about its 13th digit.
    shift = _EXACT_INTEGER_BITS - n.bit_length() - math.frexp(max(-smallest, largest))[1]
    whole = np.rint(np.ldexp(defined, shift))
    sums = np.einsum("dc,c->d", resample_counts(n, seed, draws), whole)
    low, high = percentile_interval(np.ldexp(sums / n, -shift))

    mean, low, high = (min(max(figure, smallest), largest) for figure in (math.fsum(defined) / n, low, high))
    return Estimate(mean, low, high, n)


def paired_difference(
    first: Mapping[str, float | None], second: Mapping[str, float | None], *, seed: int = 0
) -> Estimate:
    """First minus second, over the cases where both are defined."""
    pairs = ((value, second.get(case)) for case, value in first.items())
    return bootstrap_mean([a - b for a, b in pairs if a is not None and b is not None], seed=seed)


def bootstrap_ratio(pairs: Sequence[tuple[int, int]], *, seed: int = 0, draws: int = 1000) -> Estimate:
    """Counts pooled over cases. Each pair is one case's count, and what that is out of."""
    defined = sorted(pair for pair in pairs if pair[1])
    if not defined:
        return NO_ESTIMATE
    counts = np.array(defined, dtype=np.int64)
    sums = np.einsum("dc,ck->dk", resample_counts(len(defined), seed, draws), counts)
    low, high = percentile_interval(sums[:, 0] / sums[:, 1])
    return Estimate(int(counts[:, 0].sum()) / int(counts[:, 1].sum()), low, high, len(defined))
