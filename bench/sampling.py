"""Simulates the sample-corrected score, with the product's estimator. Exits with 1 if a target is missed."""

import argparse
import sys
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.table import Table

from adjudication.results.samples import corrected_share, share_size
from scoring.intervals import SHARE
from scoring.sampling import corrected, size_needed, t_critical

Floats = NDArray[np.float64]
N, SIZES, HALF_WIDTHS, WANTED = 211, (20, 50, 100), (0.10, 0.05), 0.05
# How often physicians give the grades 0 to 3.
GRADE_SHARES = (0.35, 0.2, 0.15, 0.3)
# How often an error is of one, two and three grades, before it meets the end of the scale.
ERROR_SHARES = (0.7, 0.2, 0.1)
LEAST_COVERAGE, MOST_BIAS = 0.93, 0.005


@dataclass(frozen=True)
class Runs:
    """Scores from 0 to 1. Each row is a run, whose trajectories are independent, and so in random order."""

    physician: Floats
    automatic: Floats

    @classmethod
    def simulate(cls, random: np.random.Generator, count: int, exact: float, both_ways: bool) -> "Runs":
        shape = (count, N)
        grades = random.choice(4, shape, p=GRADE_SHARES)
        # Only a grade below 3 can be overrated, so a judge that errs one way errs on more of those.
        room = 1 if both_ways else 1 - GRADE_SHARES[3]
        errs = random.random(shape) < (1 - exact) / room
        is_down = both_ways & (grades > 0) & ((grades == 3) | (random.random(shape) < 0.5))
        errors = np.where(is_down, -1, 1) * random.choice((1, 2, 3), shape, p=ERROR_SHARES)
        return cls(grades / 3, np.clip(grades + errs * errors, 0, 3) / 3)

    @property
    def differences(self) -> Floats:
        return self.physician - self.automatic

    def estimate(self, sizes: NDArray[np.int64]) -> tuple[float, float]:
        """The coverage and the bias, when each run is read up to its size."""
        errors, half_widths = np.empty(len(sizes)), np.empty(len(sizes))
        truth, automatic, differences = self.physician.mean(1), self.automatic.mean(1), self.differences
        for size in np.unique(sizes):
            rows = sizes == size
            means, half_widths[rows] = corrected(automatic[rows], differences[rows, :size], N)
            errors[rows] = means - truth[rows]
        return float(np.mean(np.abs(errors) <= half_widths + 1e-12)), float(errors.mean())


def reads_needed(runs: Runs) -> tuple[int, int]:
    """The least size whose median half-width is narrow enough: corrected, and from physicians alone."""
    differences, grades = runs.differences[:1000], runs.physician[:1000]

    def plain(n: int) -> Floats:
        return np.asarray(t_critical(n - 1) * np.sqrt((1 - n / N) * grades[:, :n].var(axis=1, ddof=1) / n))

    sizes = range(2, N + 1)
    return (
        next(n for n in sizes if np.median(corrected(0, differences[:, :n], N)[1]) <= WANTED),
        next(n for n in sizes if np.median(plain(n)) <= WANTED),
    )


def pooled_runs(random: np.random.Generator, count: int, is_skewed: bool, has_judge: bool) -> Floats:
    """For a share of counts. By run and plan: whether the interval covers, the error, and the reads."""
    keys, found = list(map(str, range(N))), []
    for _ in range(count):
        sizes = random.integers(1, 9, N)
        if is_skewed:
            sizes[random.random(N) < 0.03] = 40
        truth = random.binomial(sizes, random.beta(3, 2, N))
        # On one case in five, the judge misses all that physicians find.
        judged = truth * (random.random(N) < 0.8) if has_judge else sizes / 2
        automatic, physician = (dict(zip(keys, each.tolist(), strict=True)) for each in (judged, truth))
        share, out_of = truth.sum() / sizes.sum(), sizes.tolist()
        stops = (
            min(share_size(automatic, physician, keys, out_of, SHARE, width), N) for width in HALF_WIDTHS
        )
        for size in (*SIZES, *stops):
            each = corrected_share(automatic, physician, keys[:size], out_of, SHARE)
            mean, low, high = np.array([each.mean, each.low, each.high], dtype=float)
            found.append((low - 1e-12 <= share <= high + 1e-12, mean - share, size))
    return np.array(found, dtype=float).reshape(count, -1, 3)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=10_000, help="For each judge.")
    options = parser.parse_args()
    random, missed = np.random.default_rng(options.seed), False
    title = f"Targets: coverage ≥ {LEAST_COVERAGE:.0%}, and bias within ±{MOST_BIAS}"
    coverage = Table("Judge", "Sample", "Mean reads", "Coverage", "Bias", "", title=title)
    reads = Table("Judge", "Its own bias", "Corrected", "Physicians alone", title=f"Reads for ±{WANTED}")
    for exact, both_ways in product((0.95, 0.75, 0.45), (False, True)):
        runs = Runs.simulate(random, options.runs, exact, both_ways)
        judge = f"{np.mean(runs.differences == 0):.0%}, {'both ways' if both_ways else 'one way'}"
        plans = {str(size): np.full(options.runs, size) for size in SIZES} | {
            f"until ±{width:.2f}": np.minimum(size_needed(runs.differences, N, width), N)
            for width in HALF_WIDTHS
        }
        for plan, sizes in plans.items():
            covered, bias = runs.estimate(sizes)
            missed |= (misses := covered < LEAST_COVERAGE or abs(bias) > MOST_BIAS)
            coverage.add_row(
                judge, plan, f"{sizes.mean():.0f}", f"{covered:.1%}", f"{bias:+.4f}", "MISSED" * misses
            )
        coverage.add_section()
        reads.add_row(judge, f"{-runs.differences.mean():+.3f}", *map(str, reads_needed(runs)))
    pooled = Table("Cases, and judge", "Sample", "Mean reads", "Coverage", "Bias", "", title="Pooled shares")
    for is_skewed, has_judge in product((False, True), (True, False)):
        kind = f"{'a few large' if is_skewed else 'even'}, {'rules' if has_judge else 'none'}"
        means = pooled_runs(random, max(options.runs // 5, 1), is_skewed, has_judge).mean(axis=0)
        for plan, (covered, bias, size) in zip(plans, means, strict=True):
            missed |= (misses := covered < LEAST_COVERAGE or abs(bias) > MOST_BIAS)
            pooled.add_row(
                kind, plan, f"{size:.0f}", f"{covered:.1%}", f"{bias:+.4f}", "MISSED" * bool(misses)
            )
        pooled.add_section()
    Console().print(coverage, reads, pooled)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
