import random
import statistics
from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats
from scipy.special import comb

from scoring.intervals import SHARE, SIGNED, Estimate
from scoring.sampling import corrected, corrected_score, t_critical

AUTOMATIC = {"a": 0.0, "b": 1.0, "c": 0.0, "d": 1.0, "e": 0.0, "f": 1.0}
KEYS = [str(number) for number in range(40)]
HALF = {key: float(int(key) % 2) for key in KEYS}


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 5, 19, 30, 99, 210, 5000])
def test_the_t_quantile_equals_that_of_scipy(degrees):
    assert t_critical(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-9)


def test_an_estimate_worked_by_hand():
    # One difference of ten is 1, so mean and variance are 0.1, and (1 - 10/40)(0.1 + 2/10) / 10 = 0.15².
    estimate = corrected_score(HALF, HALF | {"0": 1.0}, KEYS[:10], SHARE)
    assert astuple(estimate) == pytest.approx((0.6, 0.6 - 2.262157 * 0.15, 0.6 + 2.262157 * 0.15, 10))


def test_grades_after_a_gap_or_outside_the_draw_do_not_count():
    physician = {key: HALF[key] for key in KEYS[:11]} | dict.fromkeys(KEYS[12:], 1.0)
    estimate = corrected_score(HALF, physician, KEYS[:20], SHARE)
    assert (estimate.mean, estimate.n) == (0.5, 11)


def test_a_drawn_trajectory_outside_the_population_is_passed_over():
    assert corrected_score(AUTOMATIC, {"a": 0.0, "b": 1.0}, ["a", "failed", "b"], SHARE).n == 2


@pytest.mark.parametrize("n", [0, 1, 2, 9])
def test_fewer_than_ten_settled_cases_give_no_score(n):
    assert corrected_score(HALF, HALF, KEYS[:n], SHARE) == Estimate(None, None, None, n)
    assert corrected_score({}, {}, [], SHARE) == Estimate(None, None, None, 0)


def test_a_correction_past_the_end_of_the_range_stops_there_and_keeps_its_width():
    automatic = dict.fromkeys(KEYS, 1.0) | dict.fromkeys(KEYS[:10], 0.0)
    estimate = corrected_score(automatic, dict.fromkeys(KEYS, 1.0), KEYS[:10], SHARE)
    assert 0.5 < estimate.low < estimate.mean == estimate.high == 1


def test_a_metric_with_twice_the_range_has_twice_the_width():
    signed = {key: 2 * value - 1 for key, value in HALF.items()}
    wide, narrow = (
        corrected_score(signed, signed, KEYS[:20], SIGNED),
        corrected_score(HALF, HALF, KEYS[:20], SHARE),
    )
    assert wide.high - wide.low == pytest.approx(2 * (narrow.high - narrow.low))


@pytest.mark.parametrize("n", [10, 20, 50, 100, 150, 190, 209, 210])
def test_any_number_of_gross_errors_is_covered_up_to_the_last_unread_case(n):
    errors, seen = np.arange(106), np.arange(n + 1)[:, None]
    means, half_widths = corrected(0, np.tri(n + 1, n, -1), 211)
    covers = np.abs(means[:, None] - errors / 211) <= half_widths[:, None]
    chances = comb(errors, seen) * comb(211 - errors, n - seen) / comb(211, n)
    assert (chances * covers).sum(axis=0).min() >= 0.93


def test_a_full_sample_gives_the_physicians_own_score():
    physician = dict.fromkeys(AUTOMATIC, 0.75)
    assert corrected_score(AUTOMATIC, physician, list(AUTOMATIC), SHARE) == Estimate(0.75, 0.75, 0.75, 6)
    assert corrected_score({"a": 0.0}, {"a": 0.25}, ["a"], SHARE) == Estimate(0.25, 0.25, 0.25, 1)


def test_a_draw_with_repeats_is_an_error():
    with pytest.raises(ValueError, match="without replacement"):
        corrected_score(AUTOMATIC, {"a": 1.0}, ["a", "a"], SHARE)


@pytest.mark.parametrize("n", [20, 50, 100])
@pytest.mark.parametrize("exact_share", [0.95, 0.5])
def test_the_interval_covers_the_physicians_score_although_the_judge_is_biased(n, exact_share):
    chance = random.Random(0)
    physician = {str(case): chance.randrange(4) / 3 for case in range(211)}
    automatic = {case: grade if chance.random() < exact_share else 0.0 for case, grade in physician.items()}
    truth = statistics.fmean(physician.values())
    estimates = [
        corrected_score(automatic, physician, chance.sample(list(physician), n), SHARE) for _ in range(400)
    ]
    assert statistics.fmean(each.low <= truth <= each.high for each in estimates) >= 0.94
    assert statistics.fmean(each.mean for each in estimates) == pytest.approx(truth, abs=0.01)
