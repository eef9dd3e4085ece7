from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.boxes import Boxes, overlap, pairing
from scoring.errors import InputError
from scoring.gold import Opinion, Rule, settle

BOXES = Boxes()


def gold_of(*cells, **rule):
    answers = [
        Opinion(number, f"reader-{number}", BOXES.parse(cell, {})) for number, cell in enumerate(cells)
    ]
    gold = settle(BOXES, answers, rules=[Rule(readers=len(cells), **rule)])
    return gold.value and BOXES.describe(gold.value, {})


@pytest.mark.parametrize(
    ("cells", "gold"),
    [
        (("100,100,60,60", "110,104,60,50"), "105,102,60,55"),
        (("100,100,60,60; 20,20,30,30", "21,20,30,30; 100,100,60,62"), "20.5,20,30,30; 100,100,60,61"),
        # They share 30 of 100 pixels, and then 29.
        (("0,0,100,1", "0,0,30,1"), "0,0,65,1"),
        (("0,0,100,1", "0,0,29,1"), None),
        (("100,100,60,60; 20,20,30,30", "100,100,60,60"), None),
        # One box cannot stand for two.
        (("0,0,10,10; 1,0,10,10", "0,0,10,10; 500,500,10,10"), None),
        (("none", "Not visible here"), "Not visible here"),
        (("none", "diffuse"), None),
        (("diffuse", "0,0,10,10"), None),
        (("0,0,10,10,3,6", "0,0,10,10,4,7"), "0,0,10,10,3,7"),
        (("0,0,10,10,3,6", "0,0,10,10"), "0,0,10,10"),
    ],
)
def test_gold_is_the_mean_of_boxes_that_pair_off(cells, gold):
    assert gold_of(*cells) == gold


def test_the_protocol_sets_the_overlap_and_a_majority_leaves_the_outlier_out():
    assert gold_of("0,0,100,1", "0,0,40,1", least_overlap=0.5) is None
    cells = ("0,0,10,10", "300,300,10,10", "2,0,10,10")
    assert (gold_of(*cells), gold_of(*cells, consensus="majority")) == (None, "1,0,10,10")


@pytest.mark.parametrize(
    "cell", ["", "1,2,3", "100100600600", "1,2,0,4", "-1,2,3,4", "1,2,3,4,6,5", "a,b,c,d"]
)
def test_a_cell_that_is_no_box_is_refused(cell):
    with pytest.raises(InputError):
        BOXES.parse(cell, {})


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        *((cell, "spreadsheet") for cell in ("1001006060", "1,001,006,060", "1 001 006 060", "1.001E+11")),
        ("0.2,0.2,0.1,0.1", "Give pixels"),
    ],
)
def test_a_box_that_became_a_number_or_is_in_shares_is_refused_for_that(cell, cause):
    with pytest.raises(InputError, match=cause):
        BOXES.parse(cell, {})


@pytest.mark.parametrize("shape", ["{}; {}", "{} | {}", "[[{}], [{}]]", "({}) ({})"])
def test_boxes_may_be_listed_as_people_and_scripts_list_them(shape):
    assert gold_of(shape.format("100,100,160,160", "0,0,1,1")) == "0,0,1,1; 100,100,160,160"


boxes = st.lists(
    st.fixed_dictionaries(
        {
            "x": st.integers(0, 8),
            "y": st.integers(0, 4),
            "width": st.integers(6, 12),
            "height": st.integers(8, 12),
        }
    ),
    min_size=1,
    max_size=3,
)


@given(st.lists(boxes, min_size=2, max_size=4), st.randoms(use_true_random=False))
def test_gold_does_not_depend_on_the_order_of_readers_or_boxes(answers, random):
    def gold(answers):
        return BOXES.consensus([BOXES.clean(each, {}) for each in answers], len(answers) // 2 + 1, None)

    shuffled = [random.sample(each, len(each)) for each in random.sample(answers, len(answers))]
    assert gold(shuffled) == gold(answers)


@given(boxes, boxes)
def test_no_other_pairing_makes_more_pairs(first, second):
    fewer, more = sorted((first, second), key=len)
    most = max(
        sum(round(overlap(a, b), 9) >= 0.5 for a, b in zip(fewer, order, strict=False))
        for order in permutations(more)
    )
    assert len(pairing(first, second, 0.5)) == most
