"""The difference between two runs in a share that is pooled over cases."""

from collections.abc import Sequence

import numpy as np

from scoring.intervals import NO_ESTIMATE, Estimate
from scoring.resampling import percentile_interval, resample_counts


def pooled_difference(
    cases: Sequence[tuple[int, int, int, int]], *, seed: int = 0, draws: int = 1000
) -> Estimate:
    """First minus second. Each case has the first's count and what that is out of, and then the second's."""
    defined = sorted(case for case in cases if case[1] and case[3])
    if not defined:
        return NO_ESTIMATE
    counts = np.array(defined, dtype=np.int64)
    sums = np.einsum("dc,ck->dk", resample_counts(len(defined), seed, draws), counts)
    low, high = percentile_interval(sums[:, 0] / sums[:, 1] - sums[:, 2] / sums[:, 3])
    first, of_first, second, of_second = map(int, counts.sum(axis=0))
    return Estimate(first / of_first - second / of_second, low, high, len(defined))
