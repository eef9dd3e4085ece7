import random
import tracemalloc

import numpy as np
import pytest

from scoring.agreement import (
    Agreement,
    Coefficient,
    Item,
    cohen_kappa,
    fleiss_kappa,
    gwet_ac1,
    krippendorff_alpha,
    percent_agreement,
    summarise,
)

UNDEFINED = Coefficient(None, None, None)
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
    assert free.percent == fixed.ac1 == Coefficient(1.0, 1.0, 1.0)
    assert {free.ac1, free.alpha, fixed.alpha, fixed.fleiss, fixed.pairs[0].kappa} == {UNDEFINED}


@pytest.mark.parametrize("ordinal", [False, True])
def test_each_interval_equals_that_of_resampling_whole_cases_one_draw_at_a_time(ordinal):
    items = simulated(60, cases=12)
    formulas = [
        percent_agreement,
        lambda sample: krippendorff_alpha(sample, ordinal=ordinal),
        fleiss_kappa,
        lambda sample: gwet_ac1(sample, categories=GRADES),
        lambda sample: cohen_kappa(sample, "a", "b", quadratic=ordinal, categories=GRADES),
    ]
    samples = [
        [item for case in draw for item in items if int(item.case) == case]
        for draw in np.random.RandomState(3).randint(12, size=(50, 12))
    ]
    summary = summarise(items, ordinal=ordinal, categories=GRADES, seed=3, draws=50)
    found = [summary.percent, summary.alpha, summary.fleiss, summary.ac1, summary.pairs[0].kappa]
    for coefficient, formula in zip(found, formulas, strict=True):
        expected = [formula(items), *np.percentile([formula(sample) for sample in samples], [2.5, 97.5])]
        assert [coefficient.value, coefficient.low, coefficient.high] == pytest.approx(expected)


def test_many_items_in_a_case_are_no_more_evidence_than_one():
    items = simulated(30, cases=30)
    assert summarise(items * 20).percent == summarise(items).percent


def test_a_single_case_gives_a_value_but_no_interval():
    items = [Item("1", {"a": "x", "b": "x"}), Item("1", {"a": "x", "b": "y"})]
    assert summarise(items).percent == Coefficient(0.5, None, None)


def test_resamples_without_variation_are_left_out_of_the_interval():
    items = [Item("1", {"a": "x", "b": "x"}), Item("2", {"a": "y", "b": "y"})]
    assert summarise(items).alpha == Coefficient(1.0, 1.0, 1.0)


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
