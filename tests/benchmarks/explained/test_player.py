"""The scripts by themselves, without a database or an endpoint."""

import json

import pytest

from adjudication.benchmarks.explained.player import read_claims
from adjudication.episodes.player import StoredImage
from adjudication.episodes.replies import UnreadableReplyError
from cases.evidence import Evidence, Picture
from tests.benchmarks.samples import NOTE, explained_case
from tests.benchmarks.scripts import played, text_of


def listing(**findings):
    return json.dumps({"diagnoses": [{"diagnosis": k, "findings": list(v)} for k, v in findings.items()]})


@pytest.mark.parametrize(
    "reply",
    [
        'Here:\n```json\n{"diagnoses": [{"diagnosis": "Flu", "findings": ["fever", "cough"]}]}\n```',
        '{"diagnoses": {"Flu": "fever; cough"}}',
        listing(Flu=["fever", ""], FLU=["Fever", "cough"]),
    ],
)
def test_claims_are_repaired_where_their_meaning_is_plain(reply):
    reading = read_claims(reply)
    assert [(c.diagnosis, c.findings) for c in reading.value.values()] == [("Flu", ("fever", "cough"))]
    assert reading.repairs


@pytest.mark.parametrize(
    "reply", ["", "Flu", listing(), listing(Flu=[]), '{"diagnoses": ["Flu"]}', '{"diagnoses": 3}']
)
def test_a_reply_without_claims_is_never_an_empty_answer(reply):
    with pytest.raises(UnreadableReplyError):
        read_claims(reply)


def test_dual_inference_recalls_examines_and_feeds_back_until_nothing_is_weak():
    replies = [
        listing(Flu="abx", Gout="abc"),
        listing(Flu="abcd", Gout="e"),
        listing(flu="abc", Gout="ab", Unasked="abc"),
        listing(Flu="abc", Croup="a"),
        listing(Croup="abf"),
        listing(Croup="abf"),
    ]
    record, asks = played("dual-inference", explained_case(), lambda ask: replies.pop(0))

    assert [(each.title, each.notes) for each in record.rounds] == [
        ("Inference 1", ()),
        ("Recall 1", ("Typical of Flu: a; b; c; d", "Typical of Gout: e")),
        ("Examination 1", ("Dropped from Flu: x", "Added to Flu: c", "Dropped from Gout: c")),
        ("Inference 2", ("Fed back for want of support: Gout",)),
        ("Recall 2", ("Typical of Flu: a; b; c; d", "Typical of Croup: a; b; f")),
        ("Examination 2", ("Not examined, and so kept as it was: Flu", "Added to Croup: b; f")),
    ]
    assert {c.diagnosis: "".join(c.findings) for c in record.claims} == {"Flu": "abc", "Croup": "abf"}
    assert [NOTE in text_of(ask) for ask in asks] == [True, False, True] * 2
    assert ("- Gout" in text_of(asks[3]), "- Flu" in text_of(asks[3]) + text_of(asks[4])) == (True, False)


def test_dual_inference_stops_after_five_passes_and_recalls_a_diagnosis_once():
    record, asks = played("dual-inference", explained_case(), lambda ask: listing(Flu="ab"))
    assert [ask.name for ask in asks] == ["infer", "recall", "examine", *["infer", "examine"] * 4]
    assert (record.rounds[-1].title, record.claims[0].findings) == ("Examination 5", ("a", "b"))


@pytest.mark.parametrize("strategy", ["plain", "dual-inference"])
def test_an_explained_case_is_shown_with_its_images_and_without_its_reference(strategy):
    picture = Picture(name="secret.png", sha256="f" * 64)
    unit = Evidence(id="u1", key="Figure 1", caption="Secret", findings=["Secret"], pictures=[picture])
    case = explained_case(title="Secret", evidence=[unit])
    _, asks = played(strategy, case, lambda ask: listing(Flu="abc"))
    assert StoredImage("f" * 64) in asks[0].conversation[0].parts
    sent = " ".join(map(text_of, asks)).casefold()
    assert not [word for word in ("secret", "meningitis", "subarachnoid", "neurology") if word in sent]
