import random
import re
from collections import Counter

import pytest

from scoring.merging import Clash, merge

TOLD = "A 45-year-old man has weakness of the left arm. He smokes."


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "expected"),
    [
        (TOLD, f"{TOLD} No fever.", f"{TOLD} He fell.", f"{TOLD} He fell. No fever."),
        (TOLD, f"No fever. {TOLD}", f"He fell. {TOLD}", f"He fell. No fever. {TOLD}"),
        (TOLD, f"{TOLD}\nNo fever.", f"Seen today.\n{TOLD}", f"Seen today.\n{TOLD}\nNo fever."),
        (TOLD, f"{TOLD} No fever.", f"{TOLD} He has a", f"{TOLD} No fever. He has a"),
        (TOLD, f"{TOLD} He", f"{TOLD} He fell.", f"{TOLD} He fell. He"),
        (TOLD, f"{TOLD} He fell.", f"{TOLD} No fever. He fell.", f"{TOLD} No fever. He fell."),
        (
            TOLD,
            f"{TOLD} He fell. No fever.",
            f"{TOLD} He fell. It hurt.",
            f"{TOLD} He fell. It hurt. No fever.",
        ),
        (TOLD[:-1], f"{TOLD} No fever.", f"{TOLD} He fell.", f"{TOLD} He fell. No fever."),
        (TOLD, f"{TOLD} No fever.", TOLD[:-11], f"{TOLD[:-11]} No fever."),
        (
            TOLD,
            TOLD.replace("45", "54"),
            TOLD.replace("left", "right"),
            "A 54-year-old man has weakness of the right arm. He smokes.",
        ),
        ("", "Grade what you see.", "Do not look it up.", "Do not look it up. Grade what you see."),
        (["a", "b"], ["a", "b", "x"], ["b", "y"], ["b", "y", "x"]),
        (["a", "b", "c"], ["c", "a", "b"], ["a", "b"], ["a", "b"]),
        (["a", "b"], ["a", "x", "b"], ["a", "b", "x"], ["a", "b", "x"]),
        (["Glioma", "Cyst"], ["Gliomas", "Cyst"], ["Cyst", "Glioma"], ["Cyst", "Gliomas"]),
        (
            [{"id": "u1", "a": 1}],
            [{"id": "u1", "a": 2}],
            [{"id": "u1", "a": 1, "b": 3}],
            [{"id": "u1", "a": 2, "b": 3}],
        ),
        ({"a": 1, "b": 1}, {"a": 2, "b": 1, "c": ["x"]}, {"a": 1, "c": ["y"]}, {"a": 2, "c": ["y", "x"]}),
    ],
)
def test_changes_that_do_not_overlap_are_all_kept(base, mine, theirs, expected):
    assert merge(base, mine, theirs) == (expected, [])


@pytest.mark.parametrize(
    ("base", "mine", "theirs"),
    [
        ("left frontal glioma", "right frontal glioma", "left frontal abscess"),
        ("E. coli abscess of the liver", "S. aureus abscess of the liver", "E. coli abscess of the brain"),
        ("", "Glioma", "Abscess"),
        ("", "Glioma.", "Abscess."),
        ("left", "right", ""),
        (1, 2, 3),
        (TOLD, TOLD.replace("left", "right"), TOLD.replace("arm", "leg")),
        (TOLD, TOLD.replace("has", "has mild"), TOLD.replace("has", "has severe")),
        (TOLD, TOLD.replace("smokes", "never smoked"), TOLD[:-11]),
        (f"{TOLD} It is on the", f"{TOLD} It is on the left.", f"{TOLD} It is on the right."),
    ],
)
def test_two_rewrites_of_one_thing_clash_and_are_never_spliced(base, mine, theirs):
    sides = [{"field": each} for each in (base, mine, theirs)]
    assert merge(*sides) == (sides[1], [Clash(("field",), mine, theirs)])
    assert merge(*sides, yields=lambda path: True).value == sides[2]


@pytest.mark.parametrize("order", ["abab", "abba", "baab", "aabb"])
@pytest.mark.parametrize("is_redrawn", [True, False])
def test_two_sentences_that_are_typed_at_once_stay_apart(order, is_redrawn):
    halves = {"a": [" No", " weight loss."], "b": [" Fever", " since Monday."]}
    stored, shown, typed = TOLD, dict.fromkeys("ab", TOLD), dict.fromkeys("ab", "")
    for who in order:
        base, begun, more = shown[who], typed[who].strip(), halves[who].pop(0)
        mine = base.replace(begun, begun + more) if begun else base + more
        stored, clashes = merge(base, mine, stored, is_prose=lambda path: True)
        assert not clashes
        assert "No Fever" not in stored
        shown[who], typed[who] = stored if is_redrawn else mine, more
    added = re.split(r"(?<=\.)\s", stored.removeprefix(f"{TOLD} "))
    assert sorted(added) == ["Fever since Monday.", "No weight loss."]


def test_an_entry_that_both_rewrote_or_one_removed_clashes():
    assert merge(["3 cm mass"], ["4 cm mass"], ["5 cm mass"]).clashes == [((0,), "4 cm mass", "5 cm mass")]
    assert merge(["3 cm mass"], ["4 cm mass"], []).clashes == [((0,), "4 cm mass", None)]


def test_the_rest_of_a_text_that_clashes_is_merged_whichever_side_stands():
    sides = TOLD, f"{TOLD.replace('45', '46')} No fever.", f"He fell. {TOLD.replace('45', '47')}"
    assert merge(*sides).value == f"He fell. {sides[1]}"
    assert merge(*sides, yields=lambda path: True).value == f"{sides[2]} No fever."


def test_a_caller_can_say_what_is_prose():
    sides = TOLD, f"{TOLD} No fever.", f"{TOLD} He fell."
    assert merge(*sides, is_prose=lambda path: False).clashes
    assert merge("Pain", "Pain. Fever.", "Pain. Cough.", is_prose=bool).clashes
    assert merge("Pain", "Pain. Fever.", "Pain. Cough.", is_prose=lambda path: True) == (
        "Pain. Cough. Fever.",
        [],
    )


def words(value):
    return Counter(re.findall(r"w\d+", str(value)))


@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_lost_doubled_or_brought_back_without_a_clash(seed):
    chance = random.Random(seed)

    def word():
        return f"w{chance.randrange(10**9)}"

    def sentence():
        return [word() for _ in range(chance.randint(4, 8))]

    def changed(entries, new):
        entries = list(entries)
        for _ in range(chance.randint(0, 2)):
            place = chance.randint(0, len(entries))
            entries[place : place + chance.randint(0, 1)] = [new() for _ in range(chance.randint(0, 1))]
        return entries

    def edited(text, tags):
        text = [changed(each, word) if chance.random() < 0.3 else each for each in text]
        return changed(text, sentence), changed(tags, word)

    def document(text, tags):
        return {"text": " ".join(f"{' '.join(each)}." for each in text), "tags": tags}

    clean = 0
    for _ in range(250):
        start = [sentence() for _ in range(chance.randint(0, 4))], sentence()
        base, mine, theirs = document(*start), document(*edited(*start)), document(*edited(*start))
        assert merge(base, mine, base) == merge(base, base, mine) == merge(base, mine, mine) == (mine, [])
        value, clashes = merge(base, mine, theirs, is_prose=lambda path: path == ("text",))
        old, my, their, got = map(words, (base, mine, theirs, value))
        assert max(got.values(), default=1) == 1
        assert my - old <= got <= my | their
        if not clashes:
            clean += 1
            assert got == (my & their) + (my - old) + (their - old)
    assert clean > 150
