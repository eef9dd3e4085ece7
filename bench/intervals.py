"""Simulates every kind of interval, with the product's own code. Exits with 1 if one covers less than 93%."""

import argparse
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from itertools import product
from statistics import fmean

import numpy as np
from numpy.random import Generator
from rich.console import Console
from rich.table import Table

from scoring import agreement
from scoring.agreement import RatingTable
from scoring.intervals import (
    COUNT,
    SHARE,
    SIGNED,
    Bounds,
    Floats,
    bounded_mean,
    mean_difference,
    pooled_ratio,
    ratio_difference,
)
from scoring.sampling import FEWEST_SETTLED, corrected_score, t_critical

SIZES, MEANS, LEAST_COVERAGE = (5, 12, 50, 211), (0.02, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98), 0.93
# The estimate, and its two limits.
Found = Sequence[float | None]
Draw = Callable[[Generator, int, float], Floats]


@dataclass(frozen=True)
class Scenario:
    """`trial` draws n cases, and gives each figure's true value and what the product makes of them."""

    figures: tuple[str, ...]
    about: str
    trial: Callable[[Generator, int], list[tuple[float, Found]]]
    bounds: Bounds


# Scores from 0 to 1 with a given mean.
SCORES: dict[str, Draw] = {
    "right or wrong": lambda random, n, mean: (random.random(n) < mean).astype(float),
    "grades 0 to 3": lambda random, n, mean: random.binomial(3, random.beta(mean, 1 - mean, n)) / 3,
    "skewed": lambda random, n, mean: random.beta(mean / 2, (1 - mean) / 2, n),
    "continuous": lambda random, n, mean: random.beta(10 * mean, 10 * (1 - mean), n),
}
COUNTS: dict[str, Draw] = {
    "Poisson": lambda random, n, mean: random.poisson(mean, n).astype(float),
    "geometric": lambda random, n, mean: (random.geometric(1 / (1 + mean), n) - 1).astype(float),
}


def _mean(draw: Draw, mean: float, bounds: Bounds, random: Generator, n: int) -> list[tuple[float, Found]]:
    return [(mean, astuple(bounded_mean(draw(random, n, mean).tolist(), bounds)))]


def _difference(
    draw: Draw, means: tuple[float, float], alike: float, bounds: Bounds, random: Generator, n: int
) -> list[tuple[float, Found]]:
    """On the share `alike` of the cases, the second run scores just as the first."""
    first = draw(random, n, means[0])
    second = np.where(random.random(n) < alike, first, draw(random, n, means[1]))
    runs = ({str(case): value for case, value in enumerate(each.tolist())} for each in (first, second))
    return [((1 - alike) * (means[0] - means[1]), astuple(mean_difference(next(runs), next(runs), bounds)))]


def _ratios(mean: float, spread: float, most: int, random: Generator, n: int) -> list[tuple[float, Found]]:
    """Cases differ in size and in difficulty. The second run does worse, and half its cases are larger."""
    sizes = np.minimum(random.geometric(3 / (most + 2), n), most)
    chances, larger = random.beta(mean / spread, (1 - mean) / spread, n), sizes + random.integers(2, size=n)
    cases = np.column_stack(
        [random.binomial(sizes, chances), sizes, random.binomial(larger, 0.9 * chances), larger]
    )
    return [
        (mean, astuple(pooled_ratio([(count, of) for count, of, _, _ in cases.tolist()]))),
        (0.1 * mean, astuple(ratio_difference(cases.tolist()))),
    ]


def _corrected(mean: float, exact: float, left: int, random: Generator, n: int) -> list[tuple[float, Found]]:
    """A judge that errs gives the other end of the scale. `left` cases lie outside the sample."""
    n = max(n, FEWEST_SETTLED)
    grades = SCORES["grades 0 to 3"](random, n + left, mean)
    judged = np.where(random.random(n + left) < exact, grades, grades < 0.5)
    keys = list(map(str, range(n + left)))
    automatic, physician = (dict(zip(keys, each.tolist(), strict=True)) for each in (judged, grades))
    return [(fmean(physician.values()), astuple(corrected_score(automatic, physician, keys[:n], SHARE)))]


@dataclass(frozen=True)
class Readers:
    """Each gives an item's true answer, or else a guess with the same shares. Some cases are hard for all."""

    shares: tuple[float, ...]
    kappa: float
    count: int
    most_items: int

    def trial(self, random: Generator, n: int) -> list[tuple[float, Found]]:
        size, is_graded = len(self.shares), len(self.shares) == 4
        cases = np.repeat(np.arange(n), random.integers(self.most_items, size=n) + 1)
        # Two readers both know with this chance, so its mean is every kappa and alpha.
        both_know = random.beta(2 * self.kappa, 2 * (1 - self.kappa), n) if self.kappa else np.zeros(n)
        truth, *guesses = random.choice(size, (self.count + 1, len(cases)), p=self.shares)
        knows = random.random((self.count, len(cases))) < np.sqrt(both_know[cases])
        table = RatingTable(tuple("abc"[: self.count]), np.where(knows, truth, guesses).T, cases, size)
        by_chance = 1 - sum(share**2 for share in self.shares)
        differing = (1 - self.kappa) * by_chance
        found = (
            (1 - differing, agreement.percent_agreement(table)),
            (self.kappa, agreement.krippendorff_alpha(table, ordinal=is_graded)),
            (self.kappa, agreement.fleiss_kappa(table)),
            (self.kappa, agreement.cohen_kappa(table.shared_by("a", "b"), quadratic=is_graded)),
            (1 - differing / (1 - by_chance / (size - 1)), agreement.gwet_ac1(table)),
        )
        return [(true, astuple(each)) for true, each in found]


def scenarios() -> Iterator[Scenario]:
    for (name, draw), mean in product(SCORES.items(), MEANS):
        yield Scenario((f"Mean, {name}",), f"mean {mean}", partial(_mean, draw, mean, SHARE), SHARE)
    for (name, draw), mean in product(COUNTS.items(), (0.02, 0.3, 1, 3, 8)):
        yield Scenario(("Mean, counts",), f"{name}, mean {mean}", partial(_mean, draw, mean, COUNT), COUNT)
    pairs = ((0.5, 0.5), (0.98, 0.9), (0.9, 0.5), (0.98, 0.02))
    for (name, draw), means, alike in product(SCORES.items(), pairs, (0, 0.8)):
        trial = partial(_difference, draw, means, alike, SHARE)
        yield Scenario(("Paired difference",), f"{name}, {means}, {alike:.0%} alike", trial, SIGNED)
    for (name, draw), means in product(COUNTS.items(), ((0.3, 0.02), (3, 1))):
        trial = partial(_difference, draw, means, 0.5, COUNT)
        yield Scenario(("Paired difference",), f"{name}, {means}", trial, COUNT.of_difference)
    for mean, spread, most in product((0.02, 0.5, 0.8, 0.9, 0.98), (0.05, 5), (4, 30)):
        about, trial = f"mean {mean}, spread {spread}, up to {most}", partial(_ratios, mean, spread, most)
        yield Scenario(("Pooled share", "Difference of pooled shares"), about, trial, SIGNED)
    for mean, exact, left in product((0.02, 0.5, 0.98), (0.99, 0.95, 0.75), (2, 20, 200)):
        about, trial = f"mean {mean}, {exact:.0%} exact, {left} left", partial(_corrected, mean, exact, left)
        yield Scenario(("Corrected score",), about, trial, SHARE)
    names = ("Percent agreement", "Krippendorff's alpha", "Fleiss' kappa", "Cohen's kappa", "Gwet's AC1")
    scales = (
        (0.5, 0.5),
        (0.9, 0.1),
        (0.98, 0.02),
        (0.7, 0.2, 0.1),
        (0.35, 0.2, 0.15, 0.3),
        (0.85, 0.05, 0.05, 0.05),
    )
    for shares, kappa, panel in product(scales, (0, 0.4, 0.7, 0.9, 0.98), ((2, 1), (3, 8))):
        readers = Readers(shares, kappa, *panel)
        yield Scenario(names, str(readers), readers.trial, SIGNED)


def coverage(scenario: Scenario, n: int, runs: int, random: Generator) -> dict[str, float]:
    """By figure. An interval without width, out of range or beside its estimate is an error.

    A coefficient that is undefined, since all answers are the same, is left out.
    """
    covers: dict[str, list[bool]] = {figure: [] for figure in scenario.figures}
    least, most = scenario.bounds
    for _ in range(runs):
        for figure, (true, (value, low, high, *_)) in zip(covers, scenario.trial(random, n), strict=True):
            if value is None:
                continue
            if low is None or high is None or low == high or not least <= low <= value <= high <= most:
                raise ValueError(f"{figure} gave {value} ({low} to {high}), with {scenario.about}.")
            covers[figure].append(low - 1e-12 <= true <= high + 1e-12)
    return {figure: fmean(each) for figure, each in covers.items() if each}


def settled_coverage(scenario: Scenario, n: int, runs: int, random: Generator) -> dict[str, float]:
    """What comes near the target is simulated afresh with more runs, so that noise does not decide."""
    for more, margin in ((1, 0.03), (5, 0.015), (25, 0)):
        found = coverage(scenario, n, more * runs, random)
        if min(found.values()) >= LEAST_COVERAGE + margin:
            break
    return found


def widths(runs: int, random: Generator) -> Table:
    table = Table("Scores", "Against", *(f"n = {n}" for n in SIZES), title="Mean width, as a ratio")
    for name, mean in product(SCORES, (0.5, 0.9)):
        against, usual = ("Wilson", _wilson) if name == "right or wrong" else ("t", _student)
        samples = ([SCORES[name](random, n, mean) for _ in range(runs)] for n in SIZES)
        ratios = (fmean(map(_width, each)) / fmean(map(usual, each)) for each in samples)
        table.add_row(f"{name}, mean {mean}", against, *(f"{ratio:.2f}" for ratio in ratios))
    return table


def _width(values: Floats) -> float:
    found = bounded_mean(values.tolist(), SHARE)
    return (found.high or 0) - (found.low or 0)


def _wilson(values: Floats) -> float:
    n, share, z = len(values), values.mean(), 1.96
    return 2 * z * math.sqrt(share * (1 - share) / n + (z / n / 2) ** 2) / (1 + z * z / n)


def _student(values: Floats) -> float:
    return 2 * t_critical(len(values) - 1) * float(values.std(ddof=1)) / math.sqrt(len(values))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=200, help="For each scenario and n, at first.")
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    found: dict[str, dict[int, list[tuple[float, str]]]] = {}
    for scenario, n in product(scenarios(), SIZES):
        for figure, covered in settled_coverage(scenario, n, options.runs, random).items():
            found.setdefault(figure, {}).setdefault(n, []).append((covered, scenario.about))
    title = f"Coverage: the least of all scenarios (target {LEAST_COVERAGE:.0%}), and their mean"
    table, misses = Table("Interval", *(f"n = {n}" for n in SIZES), title=title), []
    for figure, by_size in found.items():
        table.add_row(
            figure, *(f"{min(each)[0]:.1%}, {fmean(c for c, _ in each):.1%}" for each in by_size.values())
        )
        misses += [
            f"MISSED: {figure} covers {covered:.1%} at n = {n}, with {about}"
            for n, each in by_size.items()
            for covered, about in each
            if covered < LEAST_COVERAGE
        ]
    Console().print(table, widths(10 * options.runs, random), *misses, sep="\n")
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
