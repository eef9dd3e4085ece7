import csv
import random
from collections import Counter
from itertools import permutations
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats import inter_rater

from scoring.agreement import Item, summarise

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "agreement"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="The sample data is not beside the checkout.")


def percent_agreement(items):
    return summarise(items).percent.value


def krippendorff_alpha(items, **scale):
    return summarise(items, **scale).alpha.value


def fleiss_kappa(items):
    return summarise(items).fleiss.value


def gwet_ac1(items, **scale):
    return summarise(items, **scale).ac1.value


def cohen_kappa(items, *readers, quadratic=False, categories=None):
    pairs = summarise(items, ordinal=quadratic, categories=categories).pairs
    return next((pair.kappa.value for pair in pairs if {pair.first, pair.second} == set(readers)), None)


def items_of(rows):
    return [Item(str(case), dict(zip("abcde", row, strict=False))) for case, row in enumerate(rows)]


def published(name):
    with (DATA / name).open(newline="") as stream:
        return [
            Item(str(case), {reader: value for reader, value in row.items() if value})
            for case, row in enumerate(csv.DictReader(stream))
        ]


@needs_data
def test_fleiss_kappa_equals_the_published_figure():
    assert round(fleiss_kappa(published("fleiss1971_diagnoses.csv")), 4) == 0.4302


@needs_data
def test_alpha_equals_the_published_figures():
    items = published("krippendorff_4raters.csv")
    assert round(krippendorff_alpha(items), 4) == 0.7434
    assert round(krippendorff_alpha(items, ordinal=True), 4) == 0.8154


@needs_data
def test_cohens_kappa_equals_the_published_figures():
    items = published("stuart1953_vision.csv")
    assert round(cohen_kappa(items, "r.eye", "l.eye"), 4) == 0.5954
    assert round(cohen_kappa(items, "r.eye", "l.eye", quadratic=True), 4) == 0.7023


@needs_data
def test_a_real_studys_sheets_give_its_figures():
    def answers(number):
        sheets = openpyxl.load_workbook(
            DATA.with_name("rater-sheets") / f"rater-{number}.xlsx", read_only=True
        )
        rows = (
            (sheet.title, row)
            for sheet in sheets
            for row in sheet.iter_rows(max_row=60, max_col=9, values_only=True)
        )
        return {(title, row[0]): row[6:] for title, row in rows if str(row[0]).endswith(".json") and row[6]}

    first, second = answers(1), answers(2)
    for question, expected in enumerate([(0.8167, 0.6207), (0.8, 0.5833), (0.9333, 0.4667)]):
        items = items_of(
            [each[key][question].strip().lower() for each in (first, second)]
            for key in first.keys() & second.keys()
        )
        assert (round(percent_agreement(items), 4), round(cohen_kappa(items, "a", "b"), 4)) == expected


def test_values_worked_by_hand_with_varying_numbers_of_readers():
    items = items_of(["xx", "xxy", "yy", "z"])
    # The shares of agreeing pairs are 1, 1/3 and 1. The mean share of x is 5/9, so chance is 41/81.
    assert percent_agreement(items) == pytest.approx(7 / 9)
    assert fleiss_kappa(items) == pytest.approx((63 - 41) / (81 - 41))
    assert gwet_ac1(items) == pytest.approx((63 - 40) / (81 - 40))
    assert gwet_ac1(items, categories="xyz") == pytest.approx((63 - 20) / (81 - 20))
    # Four x and three y, with one coincidence of the two.
    assert krippendorff_alpha(items) == pytest.approx(1 - 6 * 1 / (4 * 3))
    assert cohen_kappa(items, "a", "b") == 1


def test_ac1_stays_high_where_nearly_everything_is_essential():
    items = items_of(["ee"] * 18 + ["eo", "oe"])
    assert fleiss_kappa(items) == pytest.approx((0.9 - 0.905) / 0.095)
    assert gwet_ac1(items) == pytest.approx((0.9 - 0.095) / 0.905)


def test_the_scale_sets_the_quadratic_weights_even_where_a_grade_is_unused():
    items = items_of([(0, 0), (1, 3), (3, 3)])
    # Observed: 4. Expected: (18 + 9 + 9) / 3 on the full scale; 1 and (8 + 3 + 4) / 3 without grade 2.
    assert cohen_kappa(items, "a", "b", quadratic=True, categories=range(4)) == pytest.approx(1 - 4 / 12)
    assert cohen_kappa(items, "a", "b", quadratic=True) == pytest.approx(1 - 1 / 5)


def test_the_scale_gives_words_their_order():
    grades = [(0, 1), (1, 1), (2, 2), (1, 2), (0, 0)]
    words = ["normal", "hard", "extreme_hard"]
    worded = items_of([[words[grade] for grade in row] for row in grades])
    expected = krippendorff_alpha(items_of(grades), ordinal=True)
    assert krippendorff_alpha(worded, ordinal=True, categories=words) == expected


def test_a_rating_off_the_scale_is_an_error():
    with pytest.raises(ValueError, match="not on the scale"):
        gwet_ac1(items_of(["xy"]), categories="x")


def test_readers_without_a_shared_item_have_no_kappa():
    items = [Item("1", {"a": 0, "b": 1}), Item("2", {"b": 0, "c": 1})]
    assert cohen_kappa(items, "a", "c") is None
    assert cohen_kappa(items, "a", "absent") is None


@pytest.mark.parametrize("size", [2, 4, 700])
def test_the_kappas_equal_those_of_statsmodels(size):
    chance = random.Random(size)
    truths = [chance.randrange(size) for _ in range(1500)]
    rows = [[truth if chance.random() < 0.6 else chance.randrange(size) for _ in "abc"] for truth in truths]
    items = items_of(rows)
    crossed = np.zeros((size, size))
    for first, second, _ in rows:
        crossed[first, second] += 1
    assert fleiss_kappa(items) == pytest.approx(
        inter_rater.fleiss_kappa(inter_rater.aggregate_raters(rows)[0])
    )
    assert cohen_kappa(items, "a", "b") == pytest.approx(inter_rater.cohens_kappa(crossed).kappa)
    assert cohen_kappa(items, "a", "b", quadratic=True, categories=range(size)) == pytest.approx(
        inter_rater.cohens_kappa(crossed, wt="quadratic").kappa
    )


def alpha_by_definition(rows, ordinal):
    rows = [row for row in rows if len(row) > 1]
    values = [value for row in rows for value in row]
    counts = Counter(values)

    def distance(first, second):
        if not ordinal:
            return first != second
        between = sum(counts[grade] for grade in range(min(first, second), max(first, second) + 1))
        return (between - (counts[first] + counts[second]) / 2) ** 2

    observed = sum(distance(*pair) / (len(row) - 1) for row in rows for pair in permutations(row, 2))
    expected = sum(distance(*pair) for pair in permutations(values, 2))
    return 1 - (len(values) - 1) * observed / expected if expected else None


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.lists(st.lists(st.integers(0, 3), max_size=5), max_size=8), st.booleans())
def test_alpha_equals_its_definition_on_any_table(rows, ordinal):
    expected = alpha_by_definition(rows, ordinal)
    assert krippendorff_alpha(items_of(rows), ordinal=ordinal) == pytest.approx(expected, abs=1e-12)
