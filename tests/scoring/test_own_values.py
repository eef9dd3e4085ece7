"""A file of the lead's questions, and their values."""

import json
from itertools import permutations

import pytest

from scoring.agreement import Item, summarise_by_degrees
from scoring.errors import InputError
from scoring.own_questions import changes_between, parse_questions, read_questions, with_rounds
from scoring.own_values import YES_NO, Number, Scale, Several
from scoring.protocol import ProtocolSettings

MM = Number("mm", 2)
STEPS = Scale({each: each for each in ("1 - Poor", "2", "3 (good)")})
SOME = Several({each: each for each in ("4", "5", "Noise, grain", "Noise")})
ASKED = {"name": "a", "prompt": "Is it?", "about": "case", "type": "yes_no"}


@pytest.mark.parametrize(
    ("kind", "cell", "value"),
    [
        *((YES_NO, cell, "yes") for cell in ("Y", "TRUE", "1", "1.0", " Yes ")),
        *((YES_NO, cell, "no") for cell in ("n", "FALSE", "0", "0,0")),
        *((STEPS, cell, "1 - Poor") for cell in ("1", "1.0", "poor", "1 (poor)")),
        (STEPS, "3", "3 (good)"),
        (SOME, "5,4", ["4", "5"]),
        (SOME, "noise, grain; 4;", ["4", "Noise, grain"]),
        (SOME, "Noise, 5", ["5", "Noise"]),
        (SOME, "none", []),
        (MM, "4,5", 4.5),
        (MM, "12 mm", 12),
        (MM, "\u22120.250MM", -0.25),
    ],
)
def test_a_cell_is_read_as_people_write_it(kind, cell, value):
    assert kind.parse(cell, {}) == value


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        (YES_NO, "2"),
        (STEPS, "1-2"),
        (STEPS, "2.5"),
        (SOME, "4; 6"),
        *((MM, cell) for cell in ("1,200", "1.2 cm", "nan", "1e999", "3-4", "")),
    ],
)
def test_a_doubtful_cell_is_refused(kind, cell):
    with pytest.raises(InputError):
        kind.parse(cell, {})


@pytest.mark.parametrize(
    ("values", "quorum", "gold"),
    [
        ([10, 12], 2, 11),
        ([10, 12.1], 2, None),
        ([10, 11, 12], 3, 11),
        ([10, 12, 14], 3, None),
        # Either pair would be a majority.
        ([10, 12, 14], 2, None),
        ([10, 11, 30], 2, 10.5),
        ([2.4, 4.4], 2, 3.4),
    ],
)
def test_numbers_agree_when_all_are_within_the_tolerance_of_each_other(values, quorum, gold):
    assert {MM.consensus(each, quorum, None) for each in permutations(values)} == {gold}


def test_interval_alpha_is_krippendorffs_published_figure():
    rows = ("123321412...", "1233224125.3", ".3332342251.", "12332441251.")
    items = [
        Item(str(at), {str(who): float(row[at]) for who, row in enumerate(rows) if row[at] != "."})
        for at in range(12)
    ]
    assert summarise_by_degrees(items, "interval", MM.agree).alpha.value == pytest.approx(0.849, abs=5e-4)


def test_sets_that_overlap_count_as_nearer():
    pairs = [(("a",), ("a", "b")), (("c",), ("c",))]
    items = [Item(str(at), dict(zip("xy", pair, strict=True))) for at, pair in enumerate(pairs)]
    found = summarise_by_degrees(items, "sets", SOME.agree)
    # Observed is 1/4. Expected is 4.5/6 among all four ratings, and 2.5/4 between the two readers.
    assert (found.percent.value, found.alpha.value) == (0.5, pytest.approx(1 - 0.25 / 0.75))
    assert found.pairs[0].kappa.value == pytest.approx(1 - 0.25 / 0.625)


@pytest.mark.parametrize(
    "condition", [{"question": "a", "value": "Y"}, {"name": "a", "value": 1}, ["a", True], {"a": "yes"}]
)
def test_a_condition_is_stored_in_one_form(condition):
    text = json.dumps([ASKED, ASKED | {"name": "b", "only_if": condition}])
    stored = ProtocolSettings(questions=read_questions(text.encode("utf-8-sig"))).model_dump(mode="json")
    assert stored["questions"][1]["only_if"] == {"question": "a", "value": "yes"}
    assert "questions" not in ProtocolSettings().model_dump()


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ({}, "as a list"),
        ([ASKED] * 51, "at most 50"),
        ([ASKED, ASKED | {"name": "A"}], "Two questions are named"),
        ([ASKED | {"type": "scale"}], r"Question 1 \(a\): .* two options"),
        ([ASKED | {"promt": "x"}], "“promt”: There is no such field"),
        ([ASKED | {"name": "a b"}], "“name”: Begin with a letter"),
        ([ASKED | {"prompt": "\0"}], "cannot be stored"),
        ([ASKED | {"only_if": ["a", "yes"]}], "must come before it"),
        ([ASKED, ASKED | {"name": "b", "only_if": ["a", "maybe"]}], "not one of"),
        ([ASKED, ASKED | {"name": "b", "about": "turn", "only_if": ["a", "yes"]}], "about the same"),
    ],
)
def test_a_bad_file_says_what_is_wrong(document, said):
    with pytest.raises(InputError, match=said):
        read_questions(json.dumps(document).encode())


def test_only_a_change_of_meaning_asks_again_and_its_counter_never_falls():
    old = parse_questions([ASKED | {"name": name} for name in "abcd"])
    new = parse_questions(
        [ASKED | {"prompt": "Well?"}, ASKED | {"name": "b", "type": "text"}, ASKED | {"name": "c"}]
    )
    again = with_rounds(old, new, ["c"])
    assert changes_between(old, again) == {
        "a": "reworded",
        "b": "asked_again",
        "c": "asked_again",
        "d": "removed",
    }
    assert with_rounds([*old, *again], new) == again


def _with_follow_up(only_if):
    first = {"name": "Unsafe", "prompt": "Unsafe?", "about": "Case", "type": "Yes/No"}
    return parse_questions([first, first | {"name": "why", "only_if": only_if}])


@pytest.mark.parametrize(
    "only_if",
    ["Unsafe=yes", "unsafe == Yes", "Unsafe: yes", ["unsafe", True], {"question": "UNSAFE", "equals": "Y"}],
)
def test_a_condition_is_understood_however_it_is_spelt(only_if):
    assert _with_follow_up(only_if)[1].only_if.model_dump() == {"question": "Unsafe", "value": "yes"}


@pytest.mark.parametrize(
    "only_if", ["Unsafe", "Unsafe != yes", {"question": "Unsafe", "not": "yes"}, {"Unsafe": ["yes", "no"]}]
)
def test_any_other_condition_is_refused_with_an_example(only_if):
    with pytest.raises(InputError, match="one question and one answer, as in"):
        _with_follow_up(only_if)
