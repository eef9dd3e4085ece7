"""The reliability diagram: stated confidence against the diagnosis score."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from adjudication.results.metrics import Metrics
from scoring.intervals import SHARE, Estimate, bounded_mean

BINS = 10


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    n: int
    p_max: float | None
    S_dx: float | None


def bin_of(confidence: float) -> int:
    return min(int(confidence * BINS), BINS - 1)


def _points(trajectories: Iterable[Metrics]) -> list[list[tuple[float, float]]]:
    points: list[list[tuple[float, float]]] = [[] for _ in range(BINS)]
    for metrics in trajectories:
        confidence, score = metrics["p_max"], metrics["S_dx"]
        if confidence is not None and score is not None:
            points[bin_of(confidence)].append((confidence, score))
    return points


def scores_by_bin(trajectories: Iterable[Metrics]) -> list[Estimate]:
    return [bounded_mean([score for _, score in held], SHARE) for held in _points(trajectories)]


def reliability_bins(trajectories: Iterable[Metrics]) -> list[Bin]:
    return [
        Bin(
            low=index / BINS,
            high=(index + 1) / BINS,
            n=len(held),
            p_max=fmean(confidence for confidence, _ in held) if held else None,
            S_dx=fmean(score for _, score in held) if held else None,
        )
        for index, held in enumerate(_points(trajectories))
    ]
