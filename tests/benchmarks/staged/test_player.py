import pytest

from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.player import read_letter
from adjudication.benchmarks.staged.records import StagedCase
from adjudication.episodes.player import CaseFailedError
from adjudication.episodes.replies import UnreadableReplyError
from cases.evidence import Evidence, Picture
from tests.benchmarks.scripts import played, text_of

OPTIONS = {"A": "Discharge", "B": "CT angiography", "C": "EEG"}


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
