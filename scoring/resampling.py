"""The seeded resamples behind every bootstrap interval."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@lru_cache(maxsize=128)
def resample_counts(n: int, seed: int, draws: int) -> NDArray[np.uint16]:
    """How often each of n cases (the columns) is picked in each draw (the rows). Shared, so read-only."""
    if draws < 1:
        raise ValueError("A bootstrap needs at least one draw.")
    # NumPy promises that RandomState's stream never changes, and makes no such promise for Generator.
    generator = np.random.RandomState(seed % 2**32)
    counts = np.empty((draws, n), dtype=np.uint16)
    for draw in counts:
        draw[:] = np.bincount(generator.randint(n, size=n, dtype=np.int64), minlength=n)
    counts.flags.writeable = False
    return counts


def percentile_interval(statistics: Floats) -> tuple[float, float]:
    """The 2.5th and 97.5th percentiles, interpolated here so that NumPy's rounding cannot move them."""
    ordered = np.sort(statistics)

    def percentile(share: float) -> float:
        position = share * (len(ordered) - 1)
        below, above = float(ordered[math.floor(position)]), float(ordered[math.ceil(position)])
        return below + (above - below) * (position % 1)

    return percentile(0.025), percentile(0.975)
