import math
import random
import statistics

import pytest
from scipy import stats

from scoring.intervals import Estimate
from scoring.sample_estimate import corrected_mean, t_critical

AUTOMATIC = {"a": 0.0, "b": 1.0, "c": 0.0, "d": 1.0, "e": 0.0, "f": 1.0}


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 5, 19, 30, 99, 210, 5000])
def test_the_t_quantile_equals_that_of_scipy(degrees):
    assert t_critical(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-9)


def test_an_estimate_worked_by_hand():
    # The differences are 1, 0, 0: mean 1/3 and variance 1/3. So (1 - 3/6)(1/3 + 2/3) / 3 = 1/6.
    estimate = corrected_mean(AUTOMATIC, {"a": 1.0, "b": 1.0, "c": 0.0}, ["a", "b", "c"])
    half_width = 4.302653 * math.sqrt(1 / 6)
    assert estimate.n == 3
    assert [estimate.low, estimate.mean, estimate.high] == pytest.approx(
        [5 / 6 - half_width, 5 / 6, 5 / 6 + half_width]
    )


def test_grades_after_a_gap_or_outside_the_draw_do_not_count():
    physician = {"b": 1.0, "a": 0.0, "e": 1.0, "f": 0.0}
    estimate = corrected_mean(AUTOMATIC, physician, ["b", "a", "c", "e"])
    assert (estimate.mean, estimate.n) == (0.5, 2)


def test_a_drawn_trajectory_outside_the_population_is_passed_over():
    assert corrected_mean(AUTOMATIC, {"a": 0.0, "b": 1.0}, ["a", "failed", "b"]).n == 2


def test_the_automatic_mean_is_not_passed_off_as_an_estimate_before_any_grade():
    assert corrected_mean(AUTOMATIC, {"b": 1.0}, ["a", "b"]) == Estimate(None, None, None, 0)
    assert corrected_mean({}, {}, []) == Estimate(None, None, None, 0)


def test_one_grade_gives_no_interval_unless_it_is_the_whole_run():
    assert corrected_mean(AUTOMATIC, {"a": 0.25}, ["a"]) == Estimate(0.75, None, None, 1)
    assert corrected_mean({"a": 0.0}, {"a": 0.25}, ["a"]) == Estimate(0.25, 0.25, 0.25, 1)


def test_a_full_sample_gives_the_physicians_own_score():
    physician = dict.fromkeys(AUTOMATIC, 0.75)
    assert corrected_mean(AUTOMATIC, physician, list(AUTOMATIC)) == Estimate(0.75, 0.75, 0.75, 6)


def test_a_draw_with_repeats_is_an_error():
    with pytest.raises(ValueError, match="without replacement"):
        corrected_mean(AUTOMATIC, {"a": 1.0}, ["a", "a"])


@pytest.mark.parametrize("n", [20, 50, 100])
@pytest.mark.parametrize("exact_share", [0.95, 0.5])
def test_the_interval_covers_the_physicians_score_although_the_judge_is_biased(n, exact_share):
    chance = random.Random(0)
    physician = {str(case): chance.randrange(4) / 3 for case in range(211)}
    automatic = {case: grade if chance.random() < exact_share else 0.0 for case, grade in physician.items()}
    truth = statistics.fmean(physician.values())
    estimates = [corrected_mean(automatic, physician, chance.sample(list(physician), n)) for _ in range(400)]
    assert statistics.fmean(each.low <= truth <= each.high for each in estimates) >= 0.94
    assert statistics.fmean(each.mean for each in estimates) == pytest.approx(truth, abs=0.01)
