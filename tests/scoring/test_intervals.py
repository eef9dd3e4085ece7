import math
import random
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bench.intervals import LEAST_COVERAGE, coverage, scenarios
from scoring.intervals import (
    COUNT,
    SHARE,
    SIGNED,
    Estimate,
    bounded_mean,
    mean_difference,
    pooled_ratio,
    ratio_difference,
)

GRADES = [(number * number % 7 % 4) / 3 for number in range(211)]
NOTHING = Estimate(None, None, None, 0)


def by_case(values):
    return {str(case): value for case, value in enumerate(values)}


def is_sound(estimate, bounds):
    mean, low, high, _ = astuple(estimate)
    return bounds.low <= low <= mean <= high <= bounds.high and low < high < math.inf


def test_nothing_defined_gives_no_estimate():
    assert bounded_mean([], SHARE) == bounded_mean([None], SHARE) == NOTHING
    assert pooled_ratio([(0, 0)]) == ratio_difference([(1, 1, 0, 0)]) == NOTHING


def test_undefined_values_are_left_out_and_zero_is_not():
    estimate = bounded_mean([0, None, 1], SHARE)
    assert (estimate.mean, estimate.n) == (0.5, 2)
    assert {type(estimate.mean), type(estimate.low), type(estimate.high)} == {float}


def test_one_case_gives_no_interval():
    assert bounded_mean([1], SHARE) == Estimate(1, None, None, 1)
    assert pooled_ratio([(30, 40)]) == Estimate(0.75, None, None, 1)
    assert mean_difference({"a": 1}, {"a": 0}, SHARE) == Estimate(1, None, None, 1)
    assert ratio_difference([(4, 4, 1, 2)]) == Estimate(0.5, None, None, 1)


@pytest.mark.parametrize(
    ("value", "bounds"), [(0, SHARE), (0.1, SHARE), (1, SHARE), (-2 / 3, SIGNED), (0, COUNT), (1e12, COUNT)]
)
@pytest.mark.parametrize("n", [2, 3, 211])
def test_equal_values_give_exactly_that_value_and_an_interval_with_width(value, bounds, n):
    estimate = bounded_mean([value] * n, bounds)
    assert estimate.mean == value
    assert is_sound(estimate, bounds)


@pytest.mark.parametrize(("right", "n"), [(6, 12), (12, 12), (45, 50), (200, 211)])
def test_right_and_wrong_give_the_percentiles_of_a_beta_distribution(right, n):
    estimate = bounded_mean([1] * right + [0] * (n - right), SHARE)
    high = stats.beta.ppf(0.975, right + 0.8, n - right) if right < n else 1
    assert [estimate.low, estimate.high] == pytest.approx(
        [stats.beta.ppf(0.025, right, n - right + 0.8), high], abs=0.003
    )


@pytest.mark.parametrize("n", [*range(2, 30), 50, 211])
def test_right_and_wrong_are_covered_at_every_true_share(n):
    found = [pooled_ratio([(1, 1)] * right + [(0, 1)] * (n - right)) for right in range(n + 1)]
    shares = np.linspace(0.001, 0.999, 999)
    covers = np.array([(each.low <= shares) & (shares <= each.high) for each in found])
    assert (stats.binom.pmf(np.arange(n + 1)[:, None], n, shares) * covers).sum(
        axis=0
    ).min() >= LEAST_COVERAGE


def test_with_many_cases_it_is_close_to_the_t_interval():
    estimate = bounded_mean(GRADES, SHARE)
    expected = stats.ttest_1samp(GRADES, 0).confidence_interval()
    assert [estimate.low, estimate.high] == pytest.approx(list(expected), abs=0.005)


def test_the_figures_never_change_since_released_ones_are_verified_later():
    assert bounded_mean(GRADES, SHARE) == Estimate(
        mean=0.2843601895734597, low=0.24631549920021478, high=0.32547970141500066, n=211
    )
    assert bounded_mean(random.Random(0).sample(GRADES, len(GRADES)), SHARE) == bounded_mean(GRADES, SHARE)


def test_nan_is_not_averaged_in():
    with pytest.raises(ValueError, match="must be None"):
        bounded_mean([1.0, float("nan")], SHARE)


def test_runs_are_compared_case_by_case_where_both_are_defined():
    first = {"a": 1.0, "b": 0.25, "c": None, "d": 1.0, "e": 1.0}
    second = {"b": 0.0, "a": 0.75, "c": 1.0, "d": None, "f": 0.0}
    assert mean_difference(first, second, SHARE) == bounded_mean([0.25, 0.25], SIGNED)
    assert mean_difference({"a": 1.0}, {"b": 1.0}, SHARE) == NOTHING


@pytest.mark.parametrize(("n", "is_decided"), [(2, False), (4, False), (12, True)])
def test_a_few_cases_decide_nothing_however_clear_they_are(n, is_decided):
    assert (mean_difference(by_case([1] * n), by_case([0] * n), SHARE).low > 0) == is_decided
    assert (mean_difference(by_case([0] * n), by_case([9] * n), COUNT).high < 0) == is_decided
    assert (ratio_difference([(50, 50, 0, 50)] * n).low > 0) == is_decided


def test_the_questions_of_one_case_are_no_more_evidence_than_the_case():
    pooled = pooled_ratio([(round(30 * grade), 30) for grade in GRADES])
    assert astuple(pooled) == pytest.approx(astuple(bounded_mean(GRADES, SHARE)))


_counts = st.tuples(st.integers(0, 60), st.integers(1, 60)).map(lambda pair: (min(pair), pair[1]))


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.lists(st.tuples(_counts, _counts), min_size=2, max_size=8))
def test_any_interval_has_width_lies_in_range_and_holds_its_estimate(cases):
    first, second = (by_case([count / of for count, of in run]) for run in zip(*cases, strict=True))
    assert is_sound(bounded_mean(list(first.values()), SHARE), SHARE)
    assert is_sound(bounded_mean([own[0] for own, _ in cases], COUNT), COUNT)
    assert is_sound(mean_difference(first, second, SHARE), SIGNED)
    assert is_sound(pooled_ratio([own for own, _ in cases]), SHARE)
    assert is_sound(ratio_difference([(*own, *other) for own, other in cases]), SIGNED)


@pytest.mark.parametrize("n", [5, 12, 50])
def test_every_kind_of_interval_covers_in_a_short_simulation(n):
    """`make bench` holds each scenario to the target by itself. Here they are pooled."""
    chance, found = np.random.default_rng(n), {}
    every = list(scenarios())
    for scenario in every:
        alike = sum(each.figures == scenario.figures for each in every)
        for figure, covered in coverage(scenario, n, math.ceil(180 / alike), chance).items():
            found.setdefault(figure, []).append(covered)
    assert len(found) == 14
    assert min(map(np.mean, found.values())) >= LEAST_COVERAGE
