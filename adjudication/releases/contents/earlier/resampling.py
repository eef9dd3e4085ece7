"""The seeded resamples behind every interval in releases of formats 1 and 2."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_SMALL = 300_000


def resample_counts(n: int, seed: int, draws: int) -> NDArray[np.uint16]:
    """How often each of n cases (the columns) is picked in each draw (the rows). Shared, so read-only."""
    return (_small_counts if n * draws <= _SMALL else _large_counts)(n, seed, draws)


def _counts(n: int, seed: int, draws: int) -> NDArray[np.uint16]:
    if draws < 1:
        raise ValueError("A bootstrap needs at least one draw.")
    # NumPy promises that RandomState's stream never changes, and makes no such promise for Generator.
    generator = np.random.RandomState(seed % 2**32)
    counts = np.empty((draws, n), dtype=np.uint16)
    for draw in counts:
        draw[:] = np.bincount(generator.randint(n, size=n, dtype=np.int64), minlength=n)
    counts.flags.writeable = False
    return counts


# Fewer large ones are kept, since two thousand cases take 4 MB for each n.
_small_counts, _large_counts = lru_cache(maxsize=128)(_counts), lru_cache(maxsize=8)(_counts)


def percentile_interval(statistics: Floats) -> tuple[float, float]:
    """The 2.5th and 97.5th percentiles, interpolated here so that NumPy's rounding cannot move them."""
    ordered = np.sort(statistics)

    def percentile(share: float) -> float:
        position = share * (len(ordered) - 1)
        below, above = float(ordered[math.floor(position)]), float(ordered[math.ceil(position)])
        return below + (above - below) * (position % 1)

    return percentile(0.025), percentile(0.975)
