from dataclasses import replace

import pytest

from adjudication.benchmarks.workup.judges import Grades, label_for
from adjudication.benchmarks.workup.metrics.reliability import reliability_bins
from adjudication.benchmarks.workup.metrics.trajectory import (
    OUTCOMES,
    Belief,
    EvidenceGold,
    Meter,
    Request,
    Workup,
    trajectory_metrics,
)

BY_TEXT = {"right": 3, "near": 2, "other": 1, "wrong": 0, "absurd": 0}
GRADES = Grades(3, 2, 1, BY_TEXT, {text: label_for(grade) for text, grade in BY_TEXT.items()})
GOLD = EvidenceGold(
    needs={"a": "essential", "b": "essential", "d": "unnecessary", "histology": "essential"},
    tiers=[["a"], ["b", "c"], ["d"]],
)
LOST = Belief(["Wrong", "other", "near", "absurd"], [0.4, 0.3, 0.2, 0.1])  # Confidence 0.
CLOSE = Belief(["near", "RIGHT", "wrong", "absurd"], [0.5, 0.3, 0.1, 0.1])  # 0.6.
SURE = Belief(["right", "near", "other", "wrong"], [0.8, 0.1, 0.05, 0.05])  # 0.9.


def asking(*units, **changes):
    requests = [Request(turn, unit) for turn, unit in enumerate(units, 1)]
    return replace(Workup([SURE] * (len(units) + 1), requests, frozenset("abcd")), **changes)


def metrics(workup, gold=GOLD, **grades):
    return trajectory_metrics(workup, gold, replace(GRADES, **grades))


def test_every_metric_of_a_trajectory_worked_by_hand():
    workup = asking("b", None, "a", "d", beliefs=[LOST, LOST, CLOSE, CLOSE, SURE])
    assert metrics(workup, replace(GOLD, costs={"a": 10, "c": 99, "d": 2.5})) == pytest.approx(
        {
            "S_dx": 1,
            "S_loc": 2 / 3,
            "S_ddx": 1 / 3,
            "S_ER": 1,
            "S_ER_any": 1,
            "B_opt": 1 / 3,
            "B_inv": 1 / 4,
            "S_order": 2 / 3,
            "S_traj": (0 + 0 + 2 + 2 + 3 * 4) / 3 / 8,
            "S_traj_dx_actual": (0 + 0 + 2 + 2 + 3) / 3 / 5,
            "S_conf": 0.9,
            "S_traj_conf_actual": (0.6 + 0.6 + 0.9) / 5,
            "S_traj_conf_Tmax": (0.6 + 0.6 + 0.9 * 4) / 8,
            "p_max": 0.8,
            "Brier_top1": 0.04,
            "time_to_hit4": 3,
            "time_to_diagnostic_guess": 3,
            "time_to_clinically_acceptable_diagnosis": 4,
            "num_requests": 4,
            "num_turns": 5,
            "unnecessary_rate": 1 / 3,
            "cost": 12.5,
        }
        | dict.fromkeys(OUTCOMES, 0)
        | {"supported_diagnosis": 1}
    )


def test_without_requests_the_burdens_are_zero():
    found = metrics(asking())
    assert [found[name] for name in ("S_ER", "B_opt", "B_inv", "S_order", "cost")] == [0, 0, 0, 0, None]


def test_evidence_off_the_route_is_neither_essential_nor_a_burden_nor_invalid():
    found = metrics(asking("histology", "a"))
    assert [found[name] for name in ("S_ER", "B_opt", "B_inv")] == [0.5, 0, 0]


def test_recall_is_null_when_nothing_is_essential():
    found = metrics(asking("a"), EvidenceGold())
    assert [found[name] for name in ("S_ER", "S_ER_any", "B_opt")] == [None, None, 1]
    assert found["time_to_clinically_acceptable_diagnosis"] == found["supported_diagnosis"] == 1


@pytest.mark.parametrize(
    ("units", "essential", "tiers", "expected"),
    [
        ("da", "a", GOLD.tiers, 0),
        ("cbd", "a", GOLD.tiers, 1),
        ("bc", "b", GOLD.tiers, 1),
        ("bc", "ab", GOLD.tiers, 0),
        ("b", "", GOLD.tiers, 0),
        ("ab", "a", [["a", "b"]], None),
        ("ab", "a", [["a"], ["histology"]], None),
        ("ab", "a", [], None),
    ],
)
def test_the_order_score_falls_back_on_recall_when_no_pair_was_revealed(units, essential, tiers, expected):
    gold = EvidenceGold(dict.fromkeys(essential, "essential"), tiers)
    assert metrics(asking(*units), gold)["S_order"] == expected


@pytest.mark.parametrize(
    ("examinations", "expected"),
    [
        ("ac b d", 1),
        ("b ac d", 1),
        ("d b ac", 0),
        ("ac d b", 2 / 3),
        ("ab cd", 1),
        ("cd ab", 0),
        ("ac bd", None),
        ("bd ac", None),
    ],
)
def test_examinations_that_gold_interleaves_are_not_scored_for_order(examinations, expected):
    requests = [Request(turn, each[0], each[1:]) for turn, each in enumerate(examinations.split(), 1)]
    gold = EvidenceGold(dict.fromkeys("abcd", "essential"), [["a"], ["b"], ["c"], ["d"]])
    assert metrics(asking(*examinations.split(), requests=requests), gold)["S_order"] == expected


def test_a_group_of_alternatives_counts_once_and_any_member_satisfies_it():
    gold = EvidenceGold(dict.fromkeys("abc", "essential"), alternatives=[["a", "b"]])
    one, both = metrics(asking("b"), gold), metrics(asking("b", "c"), gold)
    assert (one["S_ER"], one["S_ER_any"], one["unsupported_guess"]) == (1 / 3, 1 / 2, 1)
    assert (both["S_ER"], both["S_ER_any"], both["supported_diagnosis"]) == (2 / 3, 1, 1)


@pytest.mark.parametrize(
    ("units", "grade", "forced", "expected"),
    [
        ("ab", 2, True, "supported_diagnosis"),
        ("a", 2, True, "unsupported_guess"),
        ("a", 1, False, "premature_closure"),
        ("ab", 1, True, "failed_with_evidence"),
        ("a", 0, True, "out_of_budget"),
    ],
)
def test_a_trajectory_has_exactly_one_of_the_five_outcomes(units, grade, forced, expected):
    found = metrics(asking(*units, forced_stop=forced), diagnosis=grade)
    assert {name: found[name] for name in OUTCOMES} == dict.fromkeys(OUTCOMES, 0) | {expected: 1}


def test_what_never_happens_takes_the_budget_or_the_horizon():
    found = metrics(Workup([LOST], budget=3, horizon=9))
    assert found["time_to_hit4"] == 5
    assert found["time_to_diagnostic_guess"] == found["time_to_clinically_acceptable_diagnosis"] == 10


def test_turns_past_the_horizon_are_dropped():
    found = metrics(Workup([LOST, CLOSE, SURE], horizon=2))
    assert (found["S_traj"], found["S_traj_conf_Tmax"]) == pytest.approx((1 / 3, 0.3))


@pytest.mark.parametrize(("threshold", "turn"), [(2 / 3, 1), (0.6666667, 1), (0.67, 2)])
def test_the_threshold_is_compared_with_a_tolerance(threshold, turn):
    assert metrics(Workup([CLOSE, SURE], threshold=threshold))["time_to_diagnostic_guess"] == turn


def test_a_passive_setting_has_no_route_metrics_and_requests_nothing():
    found = metrics(asking(passive=True))
    assert {found[name] for name in ("S_ER", "S_ER_any", "B_opt", "B_inv", "S_order", *OUTCOMES)} == {None}
    assert found["time_to_clinically_acceptable_diagnosis"] == 9
    assert metrics(asking(passive=True), EvidenceGold())["time_to_clinically_acceptable_diagnosis"] == 1


def test_without_probabilities_confidence_is_undefined_and_lacks_no_grade():
    workup = Workup([Belief(["right"], None)])
    found = metrics(workup)
    assert [found[name] for name in ("S_conf", "p_max", "Brier_top1", "S_traj")] == [None, None, None, 1]
    assert Meter(workup, GOLD).lacking_grades(found) == set()


def test_a_missing_grade_makes_null_just_the_metrics_that_need_it():
    workup = asking("a", beliefs=[Belief(["ungraded", "right"], [0.6, 0.4]), SURE])
    found = metrics(workup, location=None)
    assert Meter(workup, GOLD).lacking_grades(found) == {
        *("S_loc", "S_traj", "S_traj_dx_actual", "S_traj_conf_actual", "S_traj_conf_Tmax"),
        "time_to_diagnostic_guess",
    }
    assert (found["S_loc"], found["S_traj"], found["time_to_hit4"]) == (None, None, 1)


def test_reliability_has_ten_bins_and_empty_ones_stay_empty():
    points = [(0.3, 0), (0.39, 1), (0.7, 1), (0.9, 0), (1.0, 1), (0.5, None), (None, 1)]
    bins = reliability_bins({"p_max": p, "S_dx": score} for p, score in points)
    assert [each.n for each in bins] == [0, 0, 0, 2, 0, 0, 0, 1, 0, 2]
    assert (bins[3].low, bins[3].high, bins[3].p_max, bins[3].S_dx) == pytest.approx((0.3, 0.4, 0.345, 0.5))
    assert (bins[5].p_max, bins[5].S_dx) == (None, None)
