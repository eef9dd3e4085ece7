import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adjudication.episodes.replies import UnreadableReplyError, repaired, reply_in
from tests.agents import DIFFERENTIAL

SOUND = {"action": "request_exam", "requested_examination": "CT head", "current_differential": DIFFERENTIAL}


def listed(*pairs):
    reply = repaired(
        {"action": "stop", "current_differential": [{"diagnosis": d, "probability": p} for d, p in pairs]}
    )
    return [(each.diagnosis, round(each.probability, 6)) for each in reply.differential], " ".join(
        reply.repairs
    )


def test_a_sound_reply_needs_no_repair():
    reply = reply_in(f" {json.dumps(SOUND)}\n")
    assert (reply.action, reply.request, reply.repairs) == ("request_exam", "CT head", ())


@pytest.mark.parametrize(
    "text",
    [
        "```json\n%s\n```",
        "My answer {in braces} is %s. I hope that helps {.",
        '<think>{"current_differential": ["Wrong"]}</think>%s',
        'First {"current_differential": ["Wrong"]}, but on reflection %s',
        '{"reply": %s}',
    ],
)
def test_json_is_found_in_other_text(text):
    reply = reply_in(text % json.dumps(SOUND))
    assert reply.differential[0].diagnosis == "Glioma"
    assert reply.repairs == ("The JSON was taken out of other text.",)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I cannot help with that.",
        json.dumps(SOUND)[:-9],
        '{"current_differential": []}',
        '{"current_differential": [{"diagnosis": "Unspecified candidate 1"}, 3]}',
        "{" * 50_000,
        '{"a":' * 5_000,
    ],
    ids=range(7),
)
def test_what_names_no_diagnosis_is_unreadable(text):
    with pytest.raises(UnreadableReplyError):
        reply_in(text)


def test_duplicates_are_merged_and_the_list_sorted_and_padded():
    entries, repairs = listed(("Abscess", 0.4), ("Glioma", 0.3), (" glioma", 0.3))
    assert entries == [
        ("Glioma", 0.6),
        ("Abscess", 0.4),
        ("Unspecified candidate 3", 0),
        ("Unspecified candidate 4", 0),
    ]
    assert all(word in repairs for word in ("merged", "sorted", "padded"))


def test_a_long_list_is_cut_and_then_scaled():
    entries, repairs = listed(("A", 0.1), ("B", 0.3), ("C", 0.2), ("D", 0.2), ("E", 0.1), ("F", 0.1))
    assert entries == [("B", 0.375), ("C", 0.25), ("D", 0.25), ("A", 0.125)]
    assert all(word in repairs for word in ("cut", "scaled"))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (("90%", 0.1), (0.9, 0.1)),
        ((75, 25), (0.75, 0.25)),
        ((70, "30%"), (0.7, 0.3)),
        (("0,8", "0.2"), (0.8, 0.2)),
        ((0.7, None), (0.7, 0.3)),
        ((70, "high"), (0.7, 0.3)),
        ((0, 0), (0.5, 0.5)),
        ((0.6, math.nan), (0.6, 0.4)),
        ((0.6, -1), (0.6, 0.4)),
    ],
)
def test_probabilities_as_players_write_them(given, expected):
    assert listed(*zip("AB", given, strict=True))[0][:2] == list(zip("AB", expected, strict=True))


@pytest.mark.parametrize(
    ("action", "request_text", "expected"),
    [
        ("Request", "CT", "request_exam"),
        (None, "CT", "request_exam"),
        ("STOP", "CT", "stop"),
        ("final", "", "stop"),
    ],
)
def test_a_loose_action_is_read_and_noted(action, request_text, expected):
    reply = repaired(SOUND | {"action": action, "requested_examination": request_text})
    assert (reply.action, reply.repairs) == (expected, (f"The action was read as “{expected}”.",))


SCALARS = st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters(), max_size=8)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)


@given(
    st.lists(st.fixed_dictionaries({"diagnosis": VALUES, "probability": VALUES}) | VALUES, max_size=7),
    st.fixed_dictionaries(dict.fromkeys(("action", "requested_examination", "final_location"), VALUES)),
)
def test_whatever_comes_with_one_diagnosis_becomes_a_sound_reply(entries, rest):
    reply = repaired(rest | {"current_differential": [*entries, "Glioma"]})
    probabilities = [each.probability for each in reply.differential]
    assert len(probabilities) == 4
    assert probabilities == sorted(probabilities, reverse=True)
    assert math.isclose(sum(probabilities), 1)
    assert "\\u0000" not in reply.model_dump_json()
