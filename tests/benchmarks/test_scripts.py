"""The scripts by themselves, without a database or an endpoint."""

import json

import pytest

from adjudication.benchmarks.explained.player import read_claims
from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.player import read_letter
from adjudication.benchmarks.staged.records import StagedCase
from adjudication.episodes.player import CaseFailedError, Prompts, ScriptReply, StoredImage
from adjudication.episodes.replies import UnreadableReplyError
from cases.records import Evidence, Picture
from tests.benchmarks.samples import NOTE, explained_case

OPTIONS = {"A": "Discharge", "B": "CT angiography", "C": "EEG"}


def listing(**findings):
    return json.dumps({"diagnoses": [{"diagnosis": k, "findings": list(v)} for k, v in findings.items()]})


def played(setting, case, reply_to):
    player = case.benchmark.player
    script, asks = player.scripts[setting](case, Prompts(player.prompts(setting))), []
    try:
        ask = next(script)
        while True:
            asks.append(ask)
            text = reply_to(ask)
            ask = script.send(ScriptReply(text, ask.read(text).value))
    except StopIteration as end:
        return end.value, asks


def text_of(ask):
    return "\n".join(str(part) for said in ask.conversation for part in said.parts)


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        (r"Not \boxed{A}, but $\boxed{\text{b}}$.", "B"),
        ("<think>\\boxed{A}</think>C", "C"),
        ("Option A is unsafe.\n**Final answer: B**", "B"),
        ("CT angiography", "B"),
        (r"\boxed{F}", None),
        ("Option B is unlikely, so I would", None),
        ("A) Discharge is unsafe.\nB) CT angiography is", None),
        ("<think>\\boxed{A}</think>", None),
    ],
)
def test_a_letter_is_read_only_where_the_reply_settles_on_it(reply, letter):
    if letter:
        assert read_letter(reply, OPTIONS).value == letter
    else:
        with pytest.raises(UnreadableReplyError):
            read_letter(reply, OPTIONS)


def test_a_question_without_options_fails_its_case_before_anything_is_asked():
    stages = [Stage(id="s1", question="?", options=OPTIONS), Stage(id="s2", question="?")]
    with pytest.raises(CaseFailedError, match="without options"):
        played("staged", StagedCase(history="h", stages=stages), pytest.fail)


def test_a_figure_whose_file_is_missing_is_named_without_its_caption():
    lost = Evidence(id="u1", key="Figure 1", caption="A sac.", pictures=[Picture(name="sac.png")])
    case = StagedCase(history="h", evidence=[lost], stages=[Stage(id="s1", question="?", options=OPTIONS)])
    _, (ask,) = played("staged", case, lambda ask: "A")
    assert "[Figure 1] is not available." in text_of(ask)
    assert "sac" not in text_of(ask)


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
