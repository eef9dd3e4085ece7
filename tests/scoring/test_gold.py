import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.gold import Opinion, Provenance, Rule, State, settle
from scoring.values import Choice, Grade, Groups, Lines, Order, Text, UnitOrChoice

SIDE = Choice({"left": "Left", "right": "Right", "midline": "Midline"})
KEYS = {f"u{number}": f"Figure {number}" for number in range(1, 5)}
MAJORITY = [Rule(1, 3, "majority")]


def answers(*values, **fields):
    return [Opinion(number, f"reader {number}", value, **fields) for number, value in enumerate(values, 1)]


def outcome(*arguments, **options):
    gold = settle(*arguments, **options)
    return gold.state, gold.value


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], ("open", None)),
        (["left"], ("open", None)),
        (["left", "left"], ("agreed", "left")),
        (["left", "right"], ("disputed", None)),
        (["left", "left", "right"], ("disputed", None)),
        (["left", None], ("open", None)),
        (["left", None, "left"], ("agreed", "left")),
    ],
)
def test_by_default_two_readers_must_be_unanimous_and_cannot_judge_is_no_answer(values, expected):
    assert outcome(SIDE, answers(*values)) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["left", "left"], ("open", None)),
        (["left", "right", "left"], ("agreed", "left")),
        (["left", "right", "midline"], ("disputed", None)),
        (["left", "left", "right", "right"], ("disputed", None)),
        (["left", "left", "right", "midline"], ("disputed", None)),
    ],
)
def test_a_majority_is_more_than_half(values, expected):
    assert outcome(SIDE, answers(*values), rules=MAJORITY) == expected


@pytest.mark.parametrize(
    ("value_type", "value"), [(Grade(), 0), (Text(True), ""), (Lines(), []), (Order(), [])]
)
def test_zero_and_empty_are_answers(value_type, value):
    assert outcome(value_type, answers(value, value)) == ("agreed", value)


def test_only_a_readers_latest_answer_counts():
    amended = [Opinion(3, "a", "right"), Opinion(1, "a", "left"), Opinion(2, "b", "right")]
    assert outcome(SIDE, amended) == ("agreed", "right")
    assert outcome(SIDE, amended[:2]) == ("open", None)
    assert outcome(SIDE, [*amended, Opinion(4, "b", None)]) == ("open", None)


def test_the_latest_ruling_stands_whatever_is_answered():
    rulings = [Opinion(2, "x", "midline"), Opinion(1, "y", "right")]
    assert outcome(SIDE, [], rulings) == ("ruled", "midline")
    assert outcome(SIDE, answers("left", "left", "left"), rulings) == ("ruled", "midline")


@pytest.mark.parametrize(
    ("first", "second", "state"),
    [
        ("GLIOMA", "glioma", "agreed"),
        ("low  grade\u00a0glioma ", "low grade glioma", "agreed"),
        ("Sturge–Weber", "Sturge-Weber", "agreed"),
        ("Sturge—Weber", "Sturge\u2011Weber", "agreed"),
        ("Me\u0301ningiome", "M\u00e9ningiome", "agreed"),
        ("\ufb01stula", "fistula", "agreed"),
        ("Gefäß", "GEFÄSS", "agreed"),
        ("low-grade glioma", "low grade glioma", "disputed"),
        ("Méningiome", "Meningiome", "disputed"),
    ],
)
def test_text_is_compared_in_its_normalised_form(first, second, state):
    assert settle(Text(), answers(first, second)).state == state


def test_gold_keeps_the_proposals_spelling_or_else_the_first_in_sort_order():
    given_texts = answers("glioma", "Glioma")
    assert settle(Text(), given_texts, proposal="GLIOMA").value == "GLIOMA"
    assert settle(Text(), given_texts, proposal="Abscess").value == "Glioma"
    assert settle(Text(), [], answers("glioma"), proposal="Glioma").value == "Glioma"
    assert settle(Text(), answers("glioma", "Abscess", "Glioma"), rules=MAJORITY).value == "Glioma"


def test_a_question_keeps_the_protocol_version_under_which_it_settled():
    rules = [Rule(1, 2), Rule(2, 3)]
    finished = settle(SIDE, answers("left", "left"), rules=rules)
    assert (finished.state, finished.rule.version) == ("agreed", 1)

    late = settle(SIDE, [Opinion(1, "a", "left"), Opinion(2, "b", "left", protocol=2)], rules=rules)
    assert (late.state, late.rule.version) == ("open", 2)


def test_a_dispute_follows_the_new_protocol():
    gold = settle(SIDE, answers("left", "left", "right"), rules=[Rule(1, 3), Rule(2, 3, "majority")])
    assert (gold.state, gold.value, gold.rule.version) == ("agreed", "left", 2)


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (("physicians", "physicians"), "physicians"),
        (("physicians", "imported"), "imported"),
        (("simulated", "physicians"), "simulated"),
        (("imported", "simulated"), "simulated"),
    ],
)
def test_a_label_has_the_provenance_of_its_weakest_answer(sources, expected):
    given_by = [Opinion(n, str(n), "left", Provenance(source)) for n, source in enumerate(sources)]
    assert settle(SIDE, given_by).provenance == expected


def test_a_ruled_label_has_the_rulings_provenance_and_an_unsettled_one_has_none():
    disputed = answers("left", "right")
    assert settle(SIDE, disputed).provenance is None
    assert settle(SIDE, disputed, answers("left", source=Provenance.IMPORTED)).provenance == "imported"


def unit_sets(ranks):
    levels = sorted(set(ranks.values()))
    return [[unit for unit in ranks if ranks[unit] == level] for level in levels]


TEXTS = st.sampled_from(["Glioma", "glioma", "GLIOMA", "a–b", "A-b"])
RANKS = st.fixed_dictionaries(
    dict.fromkeys(("u1", "u2"), st.integers(0, 1)) | {"u3": st.integers(1, 2)}, optional={"u4": st.just(2)}
)
VALUES = {
    "choice": (SIDE, st.sampled_from(["left", "right"])),
    "grade": (Grade(), st.integers(0, 1)),
    "text": (Text(), TEXTS),
    "lines": (Lines(), st.lists(TEXTS, max_size=2)),
    "unit": (UnitOrChoice({"none": "None"}), st.sampled_from(["u1", "none"])),
    "groups": (Groups(), RANKS.map(lambda ranks: [part for part in unit_sets(ranks) if len(part) > 1])),
    "order": (Order(), RANKS.map(unit_sets)),
}


@pytest.mark.parametrize("name", VALUES)
@given(data=st.data(), readers=st.integers(1, 3), consensus=st.sampled_from(["unanimous", "majority"]))
def test_gold_does_not_depend_on_the_order_or_the_names_of_readers(name, data, readers, consensus):
    value_type, raw = VALUES[name]
    cleaned = raw.map(lambda value: value_type.clean(value, KEYS))
    values = data.draw(st.lists(cleaned | st.none(), min_size=2, max_size=5))
    options = {"rules": [Rule(1, readers, consensus)], "proposal": data.draw(cleaned | st.none())}
    names = data.draw(st.permutations("abcde"))
    shuffled = [Opinion(n, names[n], value) for n, value in enumerate(data.draw(st.permutations(values)))]

    state, value = outcome(value_type, answers(*values), **options)
    assert outcome(value_type, shuffled, **options) == (state, value)
    assert (value is not None) == (state == State.AGREED)
