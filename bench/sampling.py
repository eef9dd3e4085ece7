"""Simulates the sample-corrected score, with the product's estimator. Exits with 1 if a target is missed."""

import argparse
import sys
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.table import Table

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
    Console().print(coverage, reads)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
