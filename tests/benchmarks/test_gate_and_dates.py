"""The validity gate's rules, and dates of publication."""

from datetime import date

import pytest
from pydantic import ValidationError

from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.tools.questions import gate_on
from adjudication.benchmarks.tools.records import ToolCall, ToolCase
from adjudication.benchmarks.tools.views import _EXAMPLE
from cases.evidence import Evidence
from scoring.dates import PublicationWindow, checked_date, days_of
from scoring.errors import InputError
from scoring.measurement_rules import Image, MeasurementRule, admit, mentioned

ONLY_PA = MeasurementRule(measurement=("CTR",), only_on=("PA",))


def verdict(rules, images, call="measure_ctr"):
    return admit(rules, call, list(map(Image, images))).is_admissible


@pytest.mark.parametrize(
    "call",
    [
        "measure_ctr",
        "getCTR",
        "CTRTool",
        '{"cardiothoracic_ratio": 0.6}',
        "Cardio-thoracic ratios",
        "a\\nCTR: 1",
    ],
)
def test_a_rule_knows_its_measurement_however_a_tool_spells_it(call):
    assert verdict([_EXAMPLE], ["AP"], call) is False


@pytest.mark.parametrize("call", ["spectrum", "ctrl", "CT report", "cardiothoracic surgery ; ratio 2"])
def test_a_rule_leaves_other_calls_alone(call):
    assert admit([_EXAMPLE], call, [Image("AP")]) is None


@pytest.mark.parametrize(
    "image",
    [
        "ap",
        "A.P. erect",
        "A-P",
        "antero-posterior",
        "Effusion: no ; AP",
        "No effusion on this AP film",
        "AP, no",
    ],
)
def test_a_barred_image_is_inadmissible(image):
    assert verdict([_EXAMPLE], [image]) is False


@pytest.mark.parametrize(
    "image",
    [
        "PA",
        "PA ; apical opacity",
        "PA ; a P wave",
        "PA, not AP",
        "not an AP or supine film",
        "PA, non-portable",
        "PA rather than AP",
        '{"portable": false, "view": "PA"}',
    ],
)
def test_an_image_that_denies_or_only_resembles_a_phrase_is_admissible(image):
    assert verdict([_EXAMPLE], [image]) is True


def test_the_gate_cannot_tell_with_no_description_or_with_images_of_both_sorts():
    for rule in (_EXAMPLE, ONLY_PA):
        assert [verdict([rule], images) for images in ([], [" ;  ; "], ["PA", "AP"])] == [None] * 3


@pytest.mark.parametrize(
    ("not_on", "passed", "undecided"),
    [
        (
            _EXAMPLE.not_on,
            ["PA", "Postero-anterior"],
            ["X-ray", "frontal", "erect", "non-portable", "not AP"],
        ),
        (["AP"], ["lateral", "not AP"], ["anteroposterior", "PA in 2019", "the old film was not AP"]),
        (["supine"], ["AP erect", "PA"], ["AP", "CT ; axial"]),
        (["AP supine"], ["AP erect", "lateral"], ["AP"]),
        (["lateral", "coronal"], ["AP", "axial"], ["MRI ; T2"]),
        (["post-operative", "expiratory", "portable"], ["X-ray", "PA"], []),
        (["post-operative", "AP"], ["PA"], ["X-ray"]),
    ],
)
def test_silence_leaves_a_barred_view_open_and_nothing_else(not_on, passed, undecided):
    rules = [MeasurementRule(measurement=["CTR"], not_on=not_on)]
    found = [verdict(rules, [image]) for image in passed + undecided]
    assert found == [True] * len(passed) + [None] * len(undecided)
    assert verdict(rules, passed + undecided) is (None if undecided else True)


def test_a_view_may_be_stated_in_the_caption_or_the_question():
    assert asked("Is the heart enlarged?") is None
    assert asked("Is the heart enlarged on this PA film?") is True
    rule = MeasurementRule(measurement=["CTR"], not_on=["AP"])
    captions = ["Lateral chest radiograph.", "Lateral pleural thickening."]
    assert [asked("Large?", rule, caption=each) for each in captions] == [True, None]


def test_every_rule_must_be_met():
    assert [verdict([_EXAMPLE, ONLY_PA], [image]) for image in ("PA", "lateral", "PA portable")] == [
        True,
        False,
        False,
    ]
    assert (
        "cardiothoracic ratio: not on AP or anteroposterior"
        in admit([_EXAMPLE], "CTR", [Image("supine")]).reason
    )


def asked(question, rule=_EXAMPLE, arguments="{}", **unit):
    case = ToolCase(
        evidence=[Evidence(id="u1", key="Figure 1", modality="X-ray", **unit)],
        stages=[Stage(id="s1", question=question, options={"A": "No", "B": "Yes"}, key="A")],
    )
    call = ToolCall(id="1", name="measure_ctr", arguments=arguments, result="0.58", evidence=("u1",))
    return gate_on(call, case, [rule]).is_admissible


@pytest.mark.parametrize(
    "question",
    [
        "This is a PA film. An earlier AP film showed cardiomegaly. Is the heart enlarged?",
        "An AP film last week was normal. Is the heart enlarged?",
        "Compared with the portable AP radiograph, is the heart larger?",
        "The AP film from 2019 was normal. Is the heart enlarged?",
        "A supine AP film was taken in casualty. A repeat radiograph is shown. Is the heart enlarged?",
        "A posteroanterior film is shown. The ambulance crew's AP film was clear. Is the heart enlarged?",
        "PA and AP views are shown. Is the heart enlarged?",
        "Erect and supine films are shown. Is the heart enlarged?",
        "An AP view was not obtained. Is the heart enlarged?",
        "This isn't an AP film. Is the heart enlarged?",
        "This is not a portable AP film. Is the heart enlarged?",
        "Would an AP film exaggerate the heart's size?",
        "Is this an AP film?",
        "An AP film was reported as normal by the referring hospital. Is the heart enlarged?",
        "This patient had an AP film. Is the heart enlarged now?",
        "A portable radiograph in the ambulance showed a wide mediastinum. Is the heart enlarged?",
        "He is breathless when supine, and uses portable oxygen. Is the heart enlarged?",
        "Is the AP diameter of the chest increased?",
    ],
)
def test_a_view_that_may_be_of_another_image_or_of_none_leaves_the_gate_undecided(question):
    assert asked(question) is None
    assert (asked(question, view="PA"), asked(question, view="AP")) == (True, False)


@pytest.mark.parametrize(
    "question",
    [
        "Is the heart enlarged on this AP film?",
        "Based on the AP radiograph of the chest, is the heart enlarged?",
        "The AP film shows clear lungs. Is the heart enlarged?",
        "A portable AP chest radiograph is shown. Is the heart enlarged?",
        "He had a previous stroke. The film is AP. Is the heart enlarged?",
        "There is no effusion on this supine radiograph. Is the heart enlarged?",
    ],
)
def test_a_question_that_says_what_its_image_is_decides(question):
    assert asked(question) is False


def test_a_required_view_is_not_met_by_another_study():
    questions = [
        "Is the heart large on this PA film?",
        "An earlier PA film was normal.",
        "PA pressure is up.",
    ]
    assert [asked(each, ONLY_PA) for each in questions] == [True, None, None]


def test_captions_fields_and_arguments_are_read_alike_but_the_curator_outranks_the_model():
    assert asked("Large?", caption="AP chest radiograph.") is False
    assert asked("Large?", caption="PA radiograph, with the prior AP for comparison.") is None
    assert asked("Large?", view="PA (previous film AP)") is None
    assert asked("Large?", view="PA", arguments='{"view": "AP"}') is None
    assert asked("Large?", view="AP", arguments='{"view": "PA", "prior image": null}') is False


def test_a_question_does_not_say_which_of_several_images_it_speaks_of():
    image = Image("X-ray", story="The AP film is shown.")
    found = [admit([_EXAMPLE], "CTR", [image._replace(is_one_of_several=each)]) for each in (False, True)]
    assert [each.is_admissible for each in found] == [False, None]


def test_a_phrase_may_have_punctuation():
    assert mentioned(["lat. decubitus"], "Left lat. decubitus view") == "lat. decubitus"


@pytest.mark.parametrize("fields", [{}, {"not_on": ["--"]}, {"not_on": ["AP"], "measurement": []}])
def test_a_rule_that_says_nothing_is_refused(fields):
    with pytest.raises(ValidationError):
        MeasurementRule(**{"measurement": ["CTR"]} | fields)


def test_a_partial_date_spans_its_days():
    assert days_of("2024") == (date(2024, 1, 1), date(2024, 12, 31))
    assert days_of("2024-02") == (date(2024, 2, 1), date(2024, 2, 29))
    assert days_of("2024-02-03T10:00") == (date(2024, 2, 3), date(2024, 2, 3))
    assert (checked_date(" 2024-05 "), checked_date("")) == ("2024-05", "")


@pytest.mark.parametrize(
    "text",
    ["0000", "2024-00", "2024-13", "2023-02-29", "2024-05-00", "24", "2024-5", "2024-05-31T1", "May 2024"],
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(InputError, match="not a date"):
        checked_date(text)


def test_a_window_holds_only_what_is_surely_inside():
    dates = ("2024-03-01", "2024-06-30", "2024-04", "2024-02-29", "2024-07-01", "2024", "")
    assert list(filter(PublicationWindow("2024-03", "2024-06").holds, dates)) == list(dates[:3])
    assert PublicationWindow(end="2024").holds("2024")
    assert PublicationWindow(" ", "").holds("")
    with pytest.raises(InputError, match="before it starts"):
        PublicationWindow("2025", "2024-12")
