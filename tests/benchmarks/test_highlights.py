import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.errors import InputError
from scoring.highlights import Highlights, anchor, anchored

NOTE = "abcdefghijklmnopqrstuvwxyz"
TYPE = Highlights()


def span(start, end):
    return {"text": NOTE[start:end], "start": start}


spans = st.tuples(st.integers(0, 20), st.integers(1, 5)).map(lambda pair: span(pair[0], sum(pair)))
answers = st.lists(spans, max_size=4).map(TYPE.in_order)


@pytest.mark.parametrize(
    ("text", "start"), [("ache", 13), ("ACHE", 13), ("head", 3), ("a (b", 19), ("fever", None), ("", None)]
)
def test_a_whole_word_is_anchored_before_part_of_one(text, start):
    assert anchor(text, "No headache. ache, a (b") == start


def test_a_start_is_kept_where_it_is_true_and_found_again_where_it_is_not():
    note = "😷 pain, then pain"
    assert anchored({"text": "pain", "start": 13}, note)["start"] == 13
    assert anchored({"text": "pain", "start": 14}, note)["start"] == 2


def test_passages_that_only_touch_do_not_agree():
    assert TYPE.consensus([[span(0, 3)], [span(3, 6)]], 2, None) is None


def test_gold_keeps_the_proposed_passage_and_otherwise_the_finest():
    wide, narrow = [span(0, 9)], [span(1, 3), span(5, 7)]
    assert TYPE.consensus([wide, narrow], 2, wide) == wide
    assert TYPE.consensus([wide, narrow], 2, None) == narrow


def test_a_majority_keeps_what_most_marked_and_drops_the_rest():
    values = [[span(0, 3)], [span(0, 3), span(9, 12)], [span(15, 18)]]
    assert TYPE.consensus(values, 2, None) == [span(0, 3)]


def test_evidence_and_findings_in_other_words_agree_when_they_are_the_same():
    first = [{"text": "Weight Loss", "start": None}, {"evidence": "u1"}]
    assert TYPE.agree(first, [{"evidence": "u1"}, {"text": "weight  loss", "start": None}])
    assert not TYPE.agree(first, [{"evidence": "u2"}, first[0]])


@pytest.mark.parametrize(
    "value", ["a", [{}], [{"evidence": "u9"}], [{"text": " ", "start": 0}], [{"text": "a", "start": -1}], [3]]
)
def test_what_is_no_highlight_is_refused(value):
    with pytest.raises(InputError):
        TYPE.clean(value, {"u1": "Figure 1"})


@given(st.lists(answers, min_size=2, max_size=3), answers)
def test_gold_does_not_depend_on_the_order_of_the_readers(values, proposal):
    gold = TYPE.consensus(values, len(values), proposal)
    assert gold == TYPE.consensus(values[::-1], len(values), proposal)
    assert all(any(item in value for value in values) for item in gold or ())
    assert TYPE.consensus([values[0]] * 2, 2, proposal) == values[0]
