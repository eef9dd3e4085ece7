import random
import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats import inter_rater

from scoring.agreement import UNDEFINED, Agreement, Coefficient, Item, summarise

GRADES = (0, 1, 2, 3)


def simulated(count, cases, size=4):
    chance = random.Random(0)
    items = []
    for number in range(count):
        truth = chance.randrange(size)
        readers = ["a", "b", *chance.sample("cd", chance.randrange(3))]
        ratings = {reader: truth if chance.random() < 0.6 else chance.randrange(size) for reader in readers}
        items.append(Item(f"{number % cases:03}", ratings))
    return items


@pytest.mark.parametrize("ordinal", [False, True])
@pytest.mark.parametrize("items", [[], [Item("1", {"a": 1}), Item("2", {})]])
def test_without_two_ratings_of_an_item_everything_is_undefined(items, ordinal):
    assert summarise(items, ordinal=ordinal, categories=GRADES) == Agreement(0, *[UNDEFINED] * 4, ())


@pytest.mark.parametrize("ordinal", [False, True])
def test_one_value_throughout_leaves_chance_corrected_figures_undefined(ordinal):
    items = [Item("1", {"a": 3, "b": 3}), Item("2", {"a": 3, "b": 3, "c": 3})]
    free, fixed = summarise(items, ordinal=ordinal), summarise(items, ordinal=ordinal, categories=GRADES)
    assert all(each.low < 0.2 and each.value == each.high == 1 for each in (free.percent, fixed.ac1))
    assert {free.ac1, free.alpha, fixed.alpha, fixed.fleiss, fixed.pairs[0].kappa} == {UNDEFINED}


def coefficients(summary):
    return [
        summary.percent,
        summary.alpha,
        summary.fleiss,
        summary.ac1,
        *(each.kappa for each in summary.pairs),
    ]


@pytest.mark.parametrize("ordinal", [False, True])
def test_with_many_cases_the_interval_of_kappa_is_the_textbooks(ordinal):
    items, crossed = simulated(3000, cases=3000), np.zeros((4, 4))
    for item in items:
        crossed[item.ratings["a"], item.ratings["b"]] += 1
    expected = inter_rater.cohens_kappa(crossed, wt="quadratic" if ordinal else None)
    found = summarise(items, ordinal=ordinal).pairs[0].kappa
    assert [found.low, found.high] == pytest.approx([expected.kappa_low, expected.kappa_upp], abs=0.002)


def test_many_items_in_a_case_are_no_more_evidence_than_one():
    items = simulated(30, cases=30)
    many, one = summarise(items * 20), summarise(items)
    for name in ("percent", "fleiss", "ac1"):
        assert astuple(getattr(many, name)) == pytest.approx(astuple(getattr(one, name)))


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.lists(st.integers(0, 3), min_size=2, max_size=4)), max_size=9),
    st.booleans(),
)
def test_any_interval_has_width_lies_in_range_and_holds_its_value(rows, ordinal):
    items = [Item(str(case), dict(zip("abcd", row, strict=False))) for case, row in rows]
    summary = summarise(items, ordinal=ordinal, categories=GRADES)
    for each in coefficients(summary):
        assert each.low is None or (-1 <= each.low <= each.value <= each.high <= 1 and each.low < each.high)
    assert (summary.percent.low is not None) == (len({item.case for item in items}) > 1)


def test_ratings_off_the_scale_count_only_in_the_share_that_agree():
    texts = [
        Item(str(case), {"a": f"text {case}", "b": f"text {case}"}, is_on_scale=False) for case in range(6)
    ]
    assert [each.value for each in coefficients(summarise(texts))] == [1, None, None, None, None]
    scaled = [Item("x", {"a": 0, "b": 0}), Item("y", {"a": 0, "b": 1})]
    mixed = summarise(texts + scaled, categories=(0, 1))
    assert (mixed.n, mixed.percent.value, mixed.pairs[0].n, mixed.pairs[0].kappa.value) == (8, 7 / 8, 8, 0)


def test_a_single_case_gives_a_value_but_no_interval():
    items = [Item("1", {"a": "x", "b": "x"}), Item("1", {"a": "x", "b": "y"})]
    assert summarise(items).percent == Coefficient(0.5, None, None)


def test_readers_who_always_agree_leave_room_for_doubt_that_shrinks_with_more_cases():
    few, many = (
        coefficients(summarise([Item(str(case), {"a": case % 2, "b": case % 2}) for case in range(n)]))
        for n in (4, 200)
    )
    assert all(each.low < 0.5 and each.high == 1 for each in few)
    assert all(0.95 < each.low < each.high == 1 for each in many)


def test_pairs_are_the_readers_who_share_items():
    items = [Item("1", {"b": 0, "a": 0}), Item("1", {"a": 1, "b": 1}), Item("2", {"c": 1, "b": 0})]
    pairs = [(pair.first, pair.second, pair.n, pair.kappa.value) for pair in summarise(items).pairs]
    assert pairs == [("a", "b", 2, 1.0), ("b", "c", 1, 0.0)]


def test_nominal_values_may_be_of_any_mixture_of_types():
    values = [None, "left", ("a", "b"), frozenset({1})]
    summary = summarise([Item(str(case), {"a": value, "b": value}) for case, value in enumerate(values)])
    assert (summary.n, summary.alpha.value) == (4, 1.0)


@pytest.mark.parametrize("ordinal", [False, True])
def test_the_order_of_items_and_readers_changes_not_one_digit(ordinal):
    items = simulated(300, cases=25)
    shuffled = [Item(item.case, dict(reversed(item.ratings.items()))) for item in items]
    random.Random(1).shuffle(shuffled)
    assert summarise(shuffled, ordinal=ordinal) == summarise(items, ordinal=ordinal)


def test_thousands_of_distinct_texts_need_little_memory():
    items = simulated(5000, cases=211, size=5000)
    tracemalloc.start()
    try:
        summary = summarise(items)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert summary.alpha.value == pytest.approx(0.6 * 0.6, abs=0.02)
    assert peak < 50_000_000
