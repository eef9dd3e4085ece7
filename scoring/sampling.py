"""The score that physicians would give all of a run, from the sample that they read."""

import math
import statistics
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import takewhile

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scoring.intervals import Bounds, Estimate

# A sample that grows until its interval is narrow enough is looked at only at 20, 30, 40 and so on.
FIRST_LOOK, STEP = 20, 10
FEWEST_SETTLED = 10


def corrected_score(
    automatic: Mapping[str, float], physician: Mapping[str, float], drawn: Sequence[str], bounds: Bounds
) -> Estimate:
    """The automatic mean, plus the mean of physician minus automatic over the settled start of the draw.

    The keys of `automatic` are the population. A drawn key outside it is passed over, which
    leaves the draw random. Until ten are settled, or all, there is only their number.
    """
    if len(set(drawn)) < len(drawn):
        raise ValueError("The sample must be drawn without replacement.")
    sample = settled_start(automatic, physician, drawn)
    n, population = len(sample), len(automatic)
    if 0 < n == population:
        exact = statistics.fmean(physician[key] for key in sample)
        return Estimate(exact, exact, exact, n)
    if n < FEWEST_SETTLED:
        return Estimate(None, None, None, n)

    span = bounds.high - bounds.low
    differences = np.array([physician[key] - automatic[key] for key in sample])
    mean = bounds.clip(statistics.fmean(automatic.values()) + statistics.fmean(differences))
    half_width = span * float(corrected(0, differences / span, population)[1])
    return Estimate(mean, bounds.clip(mean - half_width), bounds.clip(mean + half_width), n)


def settled_start(
    automatic: Mapping[str, float], physician: Mapping[str, float], drawn: Sequence[str]
) -> list[str]:
    return list(takewhile(lambda key: key in physician, (key for key in drawn if key in automatic)))


def corrected(
    automatic_mean: ArrayLike, differences: NDArray[np.float64], population: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The estimate and its half-width. The last axis is one sample, so a simulation can pass many at once."""
    n = differences.shape[-1]
    # Most differences are 0, so a small sample often shows no variance at all; 2/n allows for that.
    variance = (1 - n / population) * (differences.var(axis=-1, ddof=1) + 2 / n) / n
    # The variance vanishes towards the end, although each unread case can still move the score by 1/N.
    last_cases = max(0, n / population - 0.5) / population
    return differences.mean(axis=-1) + automatic_mean, t_critical(n - 1) * np.sqrt(variance) + last_cases


def size_needed(differences: NDArray[np.float64], population: int, half_width: float) -> NDArray[np.int64]:
    """How much of the drawn order to open, given the differences of its settled start on the last axis.

    That is the first look that is narrow enough, or else the first that is not settled yet.
    """
    needed = np.zeros(differences.shape[:-1], dtype=np.int64)
    look = FIRST_LOOK
    while look < population and look <= differences.shape[-1]:
        is_narrow = corrected(0, differences[..., :look], population)[1] <= half_width
        needed = np.where((needed == 0) & is_narrow, look, needed)
        look += STEP
    return np.where(needed == 0, look, needed)


@lru_cache(maxsize=1024)
def t_critical(degrees: int) -> float:
    """The 97.5th percentile of Student's t, found by bisection on the angle atan(t / √degrees)."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        if _central_probability(angle, degrees) < 0.95:
            low = angle
        else:
            high = angle
    return math.sqrt(degrees) * math.tan(high)


def _central_probability(angle: float, degrees: int) -> float:
    """P(|T| < t), which for whole degrees of freedom is a finite series in the angle's cosine."""
    cosine = math.cos(angle)
    is_odd = degrees % 2
    term, series = (cosine if is_odd else 1.0), 0.0
    for power in range(is_odd, degrees - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * series) if is_odd else math.sin(angle) * series
