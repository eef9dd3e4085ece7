"""The matcher, on model-labelled requests."""

import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.matching import vocabulary
from scoring.matching.examinations import Unit
from scoring.matching.matcher import match
from tests.scoring.matching.examples import examples

UNITS = [
    Unit("ct", "CT", "Non-contrast", "Axial", "Head", "NO"),
    Unit("t2", "MRI", "T2", "Axial", "Brain", "NO"),
    Unit("t1", "MRI", "T1", "Axial", "Brain", "YES", aliases=("Tumour protocol", "MRI orbits with contrast")),
]


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.txt")), ids=lambda path: path.stem)
def test_labelled_requests_get_their_units(path):
    rows = [(text, right, match(text, units, seen)) for text, units, seen, right in examples(path)]
    assert len(rows) > 50
    assert [(text, found.reason) for text, right, found in rows if found.unit not in right] == []


@pytest.mark.parametrize(
    ("text", "revealed", "refusal", "reason"),
    [
        (" ?! ", [], "empty", "empty"),
        ("Glioblastoma", [], "not_an_examination", "names no examination"),
        ("MRI knee", [], "unavailable", "of another region"),
        ("CT head with contrast", [], "unavailable", "its contrast differs"),
        ("CT head in 6 months", [], "unavailable", "later examination"),
        ("CT head", ["ct"], "already_revealed", "revealed already"),
    ],
)
def test_a_refusal_says_why(text, revealed, refusal, reason):
    found = match(text, UNITS, revealed)
    assert (found.unit, found.refusal, found.acceptable) == (None, refusal, ())
    assert reason in found.reason


def test_a_terminals_colours_are_not_words():
    assert match("\x1b[32mNon-contrast CT head\x1b[0m", UNITS, []).unit == "ct"


def test_a_broad_request_lists_every_fair_unit():
    assert match("MRI brain", UNITS, []).acceptable == ("t2", "t1")
    assert match("MRI brain", UNITS, ["t2"]).acceptable == ("t1",)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("TUMOR PROTOCOL.", "t1"),
        ("Please get a tumour protocol", "t1"),
        ("Orbital MRI with gadolinium, to look for a mass", "t1"),
        ("MRI orbits without contrast", None),
        ("MRI knee, tumour protocol", None),
        ("No tumour protocol", None),
    ],
)
def test_an_alias_counts_only_when_it_is_what_is_asked(text, unit):
    assert match(text, UNITS, []).unit == unit
    assert match(text, UNITS, ["t1"]).unit is None
    assert match(text, [replace(each, aliases=()) for each in UNITS], []).unit is None


@pytest.mark.parametrize(
    ("later", "unit"),
    [
        ("Actually, do not do the CT head.", None),
        ("On reflection no CT is needed.", None),
        ("No CT. MRI brain instead.", "t2"),
        ("No previous CT.", "ct"),
        ("No CT contraindications.", "ct"),
        ("Not CT angiography. No CT neck. No MRI.", "ct"),
    ],
)
def test_a_later_sentence_may_take_a_request_back(later, unit):
    story = "The story goes on. " * 150
    assert match(f"CT head. {story}{later} {story}", UNITS, []).unit == unit


def test_a_long_request_is_read_whole_or_refused():
    story = "The story goes on. " * 150
    assert match(f"{story} CT head. {story}", UNITS, []).unit == "ct"
    assert match(f"{story} Do not get {'any of the ' * 100} CT head", UNITS, []).unit is None
    found = match(f"CT head. {story * 1000}", UNITS, [])
    assert (found.unit, found.refusal) == (None, "not_an_examination")
    assert "over 8,000 characters" in found.reason


@pytest.mark.parametrize(
    ("region", "answered", "refused"),
    [
        ("T4", "T4; T3-5; T2/T4; T1 to T6; D4; thoracic spine; whole spine", "T10; T9-T11; T2/3; Th10"),
        (
            "Thoracic spine (T9\u2013T11)",
            "T10; T11/12; T4 and T10; between T8 and T12",
            "T4; T12-L1; T4 and T12",
        ),
        (
            "T10",
            "T9 - T11; C7 through L1; T10 T2; T2 T10; T2 - T10",
            "T2 T4; T1/T2 level; the T4 lesion; T4, T12",
        ),
        (
            "L4/5",
            "L5; L5-S1; L2/3/4; L3 and 4; T2-weighted L4; T1/T2 lumbar spine",
            "L2-3; L3 - 4 mm slices; S1",
        ),
        ("C7-T1", "T1 vertebra; the level of T1; C5-C7 T2", "T2 vertebra; C5-C6 T2; C5 - T2 weighted"),
        ("Thoracic spine", "T4; T9-T11; C7/T1; T2 vertebra", "L4/5; C5 T2"),
        ("Cervical spine and T4", "C5; T4", "T10; thoracic spine to assess T10"),
    ],
)
def test_spinal_levels_must_overlap_where_both_name_some(region, answered, refused):
    units = [Unit("spine", "MRI", "T2", "Sagittal", region)]
    texts = f"{answered}; {refused}".split("; ")
    assert [each for each in texts if match(f"MRI of {each}", units, []).unit] == answered.split("; ")


def test_a_level_holds_for_each_examination_and_a_refusal_names_it():
    units = [
        Unit("t4", "CT", "", "Axial at T4", "Spine"),
        Unit("t10", "MRI", "T1", "", "T10", aliases=("CT T9",)),
    ]
    assert match("CT and MRI of T10", units, []).acceptable == ("t10",)
    reason = match("CT T6-8", units, []).reason
    assert "T6-T8" in reason
    assert "another spinal level" in reason


_PHRASES = st.sampled_from([" ".join(phrase) for phrase in vocabulary.lexicon()] + [*".,()"] * 99)
_TEXTS = st.one_of(st.text(), st.lists(_PHRASES, max_size=12).map(" ".join))


@given(_TEXTS, _TEXTS, st.sets(st.sampled_from(["ct", "t1", "t2"])))
def test_any_text_gets_a_hidden_unit_or_a_refusal(text, description, revealed):
    found = match(text, [*UNITS, Unit("odd", *[description] * 5)], revealed)
    assert revealed.isdisjoint(found.acceptable)
    assert found.unit == next(iter(found.acceptable), None)
    assert bool(found.refusal) == (found.unit is None)


@given(st.lists(_PHRASES.filter(lambda phrase: phrase not in ".,()"), max_size=4))
def test_no_reason_gets_a_unit_for_another_region(phrases):
    assert match(f"MRI knee to rule out {' '.join(phrases)}", UNITS, []).unit is None


def test_the_vocabularies_name_only_what_they_define():
    regions, techniques = vocabulary.REGIONS, vocabulary.TECHNIQUES
    linked = {
        name for each in regions.values() for key in ("within", "near", "is") for name in each.get(key, ())
    }
    assert linked | {each.region for each in techniques.values() if each.region} <= regions.keys()
    assert {name for each in techniques.values() for name in each.of} <= vocabulary.MODALITIES.keys()
    assert {name for each in techniques.values() for name in (*each.near, each.implies) if name} <= set(
        techniques
    )


def test_the_sample_requests_meet_the_targets(shared, command):
    command("import_cases", "sample", shared / "matching" / "cases.json")
    file = shared / "matching" / "requests.jsonl"
    labels = [json.loads(line)["accept"] or [None] for line in file.read_text().splitlines()]
    got = [result["evidence"] for result in command("match", "sample", file)["results"]]
    pairs = list(zip(got, labels, strict=True))
    assert sum(unit in right for unit, right in pairs) >= 0.95 * len(pairs)
    assert sum(unit is not None for unit, right in pairs if right == [None]) <= 0.03 * labels.count([None])


def test_no_range_of_levels_is_taken_for_a_typing_error():
    names = [
        f"{letter}{n}" for letter, last in zip("CTLS", (7, 12, 5, 5), strict=True) for n in range(1, last + 1)
    ]
    for (first, upper), (last, lower) in combinations(enumerate(names, 1), 2):
        terms = vocabulary.terms_of(f"{upper}-{lower} level")
        assert {level for term in terms for level in term.levels} == set(range(first, last + 1))
    assert match("MRI T5", [Unit("spine", "MRI", "T2", "Sagittal", "T4-T6")], []).unit == "spine"
