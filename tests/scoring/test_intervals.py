import random

import numpy as np
import pytest
from scipy import stats

from scoring.intervals import Estimate, bootstrap_mean, paired_difference

GRADES = [(number * number % 7 % 4) / 3 for number in range(211)]


def test_nothing_defined_gives_no_estimate():
    assert bootstrap_mean([]) == bootstrap_mean([None]) == Estimate(None, None, None, 0)


def test_undefined_values_are_left_out_and_zero_is_not():
    # A quarter of the resamples of two values are all 0, and a quarter all 1.
    assert bootstrap_mean([0, None, 1]) == Estimate(0.5, 0.0, 1.0, 2)


@pytest.mark.parametrize("value", [0.0, 0.1, -2 / 3, 1e12])
@pytest.mark.parametrize("n", [1, 3, 211])
def test_equal_values_give_exactly_that_value(value, n):
    assert bootstrap_mean([value] * n) == Estimate(value, value, value, n)


def test_the_interval_is_that_of_a_plain_bootstrap_with_the_same_draws():
    values = np.sort(np.random.RandomState(1).normal(size=40))
    means = values[np.random.RandomState(5).randint(40, size=(300, 40))].mean(axis=1)
    estimate = bootstrap_mean(values.tolist(), seed=5, draws=300)
    assert [estimate.low, estimate.high] == pytest.approx(np.percentile(means, [2.5, 97.5]), abs=1e-12)
    assert {type(estimate.mean), type(estimate.low), type(estimate.high)} == {float}


def test_the_interval_is_close_to_that_of_scipy():
    expected = stats.bootstrap([GRADES], np.mean, method="percentile", rng=0).confidence_interval
    estimate = bootstrap_mean(GRADES)
    assert [estimate.low, estimate.high] == pytest.approx(list(expected), abs=0.006)


def test_the_figures_never_change_since_released_ones_are_verified_later():
    assert bootstrap_mean(GRADES) == Estimate(
        mean=0.2843601895734597, low=0.24798578199052165, high=0.32385466034755056, n=211
    )


def test_the_seed_matters_and_the_order_of_values_does_not():
    assert bootstrap_mean(random.Random(0).sample(GRADES, len(GRADES))) == bootstrap_mean(GRADES)
    assert bootstrap_mean(GRADES, seed=2**40 + 1) != bootstrap_mean(GRADES)


def test_nan_is_not_averaged_in():
    with pytest.raises(ValueError, match="must be None"):
        bootstrap_mean([1.0, float("nan")])


def test_runs_are_compared_case_by_case_where_both_are_defined():
    first = {"a": 1.0, "b": 0.25, "c": None, "d": 1.0, "e": 1.0}
    second = {"b": 0.0, "a": 0.75, "c": 1.0, "d": None, "f": 0.0}
    assert paired_difference(first, second) == Estimate(0.25, 0.25, 0.25, 2)
    assert paired_difference({"a": 1.0}, {"b": 1.0}) == Estimate(None, None, None, 0)
