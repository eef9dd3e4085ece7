"""The matcher, on model-labelled requests."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.matching import vocabulary
from scoring.matching.examinations import Unit
from scoring.matching.matcher import match
from scoring.matching.vocabulary import words_of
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


def test_only_the_ends_of_a_long_text_are_read():
    padding = "The story goes on. " * 100_000
    assert len(words_of(padding)) < 1000
    assert match(f"CT head. {padding}", UNITS, []).unit == "ct"
    assert match(f"{padding} CT head", UNITS, []).unit == "ct"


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
