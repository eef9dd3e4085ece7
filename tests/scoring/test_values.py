import pytest

from scoring.errors import InputError
from scoring.text import is_padding, normalise_parts
from scoring.values import Choice, Grade, Groups, Lines, Order, Text, UnitOrChoice, unit_named

KEYS = {"u2": "Figure 1", "u10": "Figure 2", "u3": "Figure 12"}
SIDE = Choice({"left": "Left", "not_applicable": "Not applicable"}, {"l": "left"})
MATCH = UnitOrChoice({"inappropriate": "Inappropriate"})


@pytest.mark.parametrize(
    ("value_type", "text", "value"),
    [
        (SIDE, " LEFT ", "left"),
        (SIDE, "L", "left"),
        (SIDE, "Not-applicable", "not_applicable"),
        (Grade(), "0", 0),
        (Grade(), "2.0", 2),
        (Grade(), "3,00", 3),
        (Text(), " Low  grade\nglioma", "Low grade glioma"),
        (Text(may_be_empty=True), "None", ""),
        (Lines(), "pons; Cord\ncord;", ["cord", "pons"]),
        (Lines(), "n/a", []),
        (MATCH, "fig. 2", "u10"),
        (MATCH, "Inappropriate", "inappropriate"),
        (Groups(), "Figure 12 OR Figure 1", [["u2", "u3"]]),
        (Groups(), "none", []),
        (Order(), "Figure 12 > figure 2=Fig1", [["u3"], ["u10", "u2"]]),
    ],
)
def test_a_cell_is_read_as_its_value_and_described_so_that_it_reads_back(value_type, text, value):
    assert value_type.parse(text, KEYS) == value
    assert value_type.parse(value_type.describe(value, KEYS), KEYS) == value


@pytest.mark.parametrize(
    ("value_type", "text", "message"),
    [
        (SIDE, "up", "not one of: left, not_applicable"),
        (Grade(), "4", "not a grade"),
        (Grade(), "2.5", "not a grade"),
        (Text(), " ", "empty"),
        (Text(), "x" * 2001, "at most 2000"),
        (Groups(), "Figure 1", "two or more"),
        (Order(), "Figure 1 > Figure 1", "appears twice"),
        (Order(), "Figure 1 > Figure 3", "no evidence “Figure 3”"),
        (Order(), "Figure 1 < Figure 2", "no evidence"),
    ],
)
def test_a_cell_that_is_no_value_is_refused_with_the_cause(value_type, text, message):
    with pytest.raises(InputError, match=message):
        value_type.parse(text, KEYS)


@pytest.mark.parametrize("value_type", [SIDE, Grade(), Text(), Lines(), MATCH, Groups(), Order()])
@pytest.mark.parametrize("value", [None, True, 1.0, {"a": 1}, [1], [["u9"]], [[["u2"]]], "a\0"])
def test_a_value_of_the_wrong_shape_is_refused(value_type, value):
    with pytest.raises(InputError):
        value_type.clean(value, KEYS)


def test_tiers_are_labelled_with_keys_in_the_order_of_the_case():
    assert Order().labelled([["u10", "u2"], ["u3"]], KEYS) == [["Figure 1", "Figure 2"], ["Figure 12"]]


def test_each_pair_of_ranked_units_is_one_item_of_agreement():
    items = Order().agreement_items({"x": [["a"], ["b", "c"]], "y": [["b"], ["a"]]})
    assert items == [{"x": -1, "y": 1}, {"x": -1}, {"x": 0}]


def test_an_exact_key_wins_and_an_ambiguous_abbreviation_is_refused():
    keys = {"u1": "Fig 1", "u2": "Figure 1"}
    assert unit_named("figure 1", keys) == "u2"
    with pytest.raises(InputError, match="It has: Fig 1, Figure 1"):
        unit_named("1", keys)


def test_a_site_is_the_same_however_its_bars_are_spaced():
    assert normalise_parts("Left|Pons | ") == normalise_parts("left |  pons") == "left | pons"
    assert normalise_parts("| pons") != normalise_parts("pons")


def test_only_filler_is_padding():
    assert is_padding("Unspecified  Candidate 3")
    assert not is_padding("Unspecified glioma")
