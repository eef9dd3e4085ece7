"""Options, anchors, merges, diffs and checks of the other kinds of case, without a database."""

import pytest
from django.forms import ValidationError

from adjudication.benchmarks.explained.records import Explanation, Finding
from adjudication.benchmarks.multiple_choice.forms import options_in
from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.forms import StagedForm
from adjudication.benchmarks.staged.records import StagedCase
from adjudication.benchmarks.tools.records import ToolCase
from cases.checks.common import own_findings
from cases.checks.duplicates import DuplicateIndex, Likeness
from cases.checks.redaction import redact
from cases.diffs import differences
from cases.edits import without_unit
from cases.evidence import Evidence, Picture
from cases.merging import merge
from scoring.protocol import ProtocolSettings
from tests.benchmarks.samples import NOTE, explained_case

OPTIONS = {"A": "CT", "B": "MRI"}


def stage(number, **changes):
    return Stage(
        **{"id": f"s{number}", "question": f"Question {number}?", "options": OPTIONS, "key": "A"} | changes
    )


def figure(number, pixels=""):
    picture = Picture(name="a.png", sha256="f" * 64, pixels=pixels or str(number))
    return Evidence(id=f"u{number}", key=f"Figure {number}", pictures=[picture])


def staged(*stages, **changes):
    fields = {"history": "A headache.", "licence": "CC0", "evidence": [figure(1)], "stages": stages}
    return StagedCase(**fields | changes)


def explained(history=NOTE, **findings):
    listed = [
        Explanation(diagnosis=name, findings=[Finding(text=t) for t in texts])
        for name, texts in findings.items()
    ]
    return explained_case(explanations=listed, licence="CC0").with_history(history)


def anchored_words(case):
    findings = (finding for each in case.explanations for finding in each.findings)
    return [f.start is not None and case.history[f.start :][: len(f.text)] for f in findings]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("CT\n\n MRI ", OPTIONS),
        ("A) CT\n(b) MRI", OPTIONS),
        ("A. CT\nB: MRI", OPTIONS),
        ("EEG\nA) CT\nB) MRI", OPTIONS | {"C": "EEG"}),
        ("A) CT\nC) MRI", {"A": "CT", "C": "MRI"}),
        ("A. fumigatus\nE. coli", {"A": "A. fumigatus", "B": "E. coli"}),
        ("A) E. coli\nB) C. difficile", {"A": "E. coli", "B": "C. difficile"}),
        ("A. CT\nB. MRI\nE. coli culture", OPTIONS | {"C": "E. coli culture"}),
    ],
)
def test_options_keep_their_letters_or_get_free_ones(text, options):
    assert list(options_in(text).items()) == list(options.items())


@pytest.mark.parametrize("text", ["A) CT\nA) MRI", "CT\n" * 27])
def test_options_that_cannot_be_lettered_are_refused(text):
    with pytest.raises(ValidationError):
        options_in(text)


def test_a_finding_stays_with_its_own_mention_when_the_note_changes():
    second = Explanation(diagnosis="X", findings=[Finding(text="pain", start=18)])
    case = explained_case(history="No pain then. Now pain.", explanations=[second])
    assert case.with_history("Has fever. No pain then. Now pain.").explanations[0].findings[0].start == 29


def test_findings_gain_and_lose_their_anchors_with_the_note():
    case = explained(SAH=["photophobia", "a rash"]).with_history("Has a rash.")
    assert anchored_words(case) == [False, "a rash"]


def test_a_redaction_moves_the_anchors():
    case = explained(f"Seen by Dr Li. {NOTE}", SAH=["photophobia"])
    assert anchored_words(redact(case, own_findings(case, ProtocolSettings(budget=5))[0].fingerprint)) == [
        "photophobia"
    ]


def test_a_removed_unit_leaves_no_reference():
    assert without_unit(staged(stage(1, evidence=["u1"])), "u1").stages[0].evidence == ()
    pointing = Explanation(diagnosis="X", findings=[Finding(evidence="u1"), Finding(text="a rash")])
    case = explained_case(evidence=[figure(1)], explanations=[pointing])
    assert without_unit(case, "u1").wordings("x") == ["a rash"]


def test_a_removed_stage_hands_its_evidence_on_and_not_to_the_scenario():
    case = StagedForm.acted(staged(stage(1), stage(2, evidence=["u1"]), stage(3)), "remove-stage", "s2", 4)
    assert case.stages == (stage(1), stage(3, evidence=["u1"]))


def clashes(*sides):
    return [(each.change.label, each.change.after, each.change.before) for each in merge(*sides).clashes]


def yielding(*sides):
    return merge(*sides, [clash.id for clash in merge(*sides).clashes]).record


def test_a_move_and_an_edit_of_stages_are_both_kept():
    base = staged(stage(1), stage(2))
    moved, edited = staged(stage(2), stage(1, label="First")), staged(stage(1, key="B"), stage(2), stage(3))
    for mine, theirs in ((moved, edited), (edited, moved)):
        assert merge(base, mine, theirs).record.stages == (
            stage(2),
            stage(1, label="First", key="B"),
            stage(3),
        )
        assert clashes(base, mine, theirs) == []


def test_a_clash_in_a_stage_is_named_even_if_it_moved_or_was_removed():
    base, mine = staged(stage(1), stage(2)), staged(stage(2), stage(1, question="Mine?"))
    assert clashes(base, mine, staged(stage(1, question="Theirs?"), stage(2))) == [
        ("Q2, question", "Mine?", "Theirs?")
    ]
    assert yielding(base, mine, staged(stage(2))).stages == (stage(2),)
    assert merge(base, mine, staged(stage(2))).record == mine
    ((label, my, their),) = clashes(base, mine, staged(stage(2)))
    assert (label, my.split("\n")[0], their) == ("Q2", "Mine?", "")


def test_a_new_key_follows_its_option_to_the_letter_that_the_other_gave_it():
    relettered = stage(1, options={"A": "CT", "B": "EEG", "C": "MRI"})
    assert merge(staged(stage(1)), staged(relettered), staged(stage(1, key="B"))).record.stages[0].key == "C"


def test_a_new_key_never_lands_on_an_option_that_the_other_put_in_its_place():
    sides = [
        staged(each) for each in (stage(1), stage(1, key="B"), stage(1, options={"A": "CT", "B": "EEG"}))
    ]
    assert [label for label, *_ in clashes(*sides)] == ["Q1, options and key"]
    assert (merge(*sides).record, yielding(*sides)) == (sides[1], sides[2])


def test_two_options_that_were_added_apart_are_both_kept_and_the_key_follows():
    mine, theirs = (stage(1).options | {"C": text} for text in ("PET", "EEG"))
    record, found = merge(
        staged(stage(1)), staged(stage(1, options=mine, key="C")), staged(stage(1, options=theirs))
    )
    assert (record.stages, found) == ((stage(1, options=theirs | {"D": "PET"}, key="D"),), [])


def test_an_option_that_is_still_being_typed_follows_its_new_letter():
    added = {"C": "Lum"}, {"C": "Lumbar"}, {"C": "EEG", "D": "Lum"}, {"C": "EEG", "D": "Lumbar"}
    *sides, expected = (staged(stage(1, options=stage(1).options | each)) for each in added)
    assert merge(*sides) == (expected, [])


def test_stages_and_units_that_were_added_apart_get_ids_of_their_own():
    mine = staged(
        stage(1), stage(2, question="Mine?", evidence=["u2"]), evidence=[figure(1), figure(2, "mine")]
    )
    theirs = staged(stage(1), stage(2, evidence=["u2"]), evidence=[figure(1), figure(2, "theirs")])
    merged = merge(staged(stage(1)), mine, theirs).record
    shown = {each.question: [unit.all_pixels[0] for unit in merged.units_of(each)] for each in merged.stages}
    assert shown == {"Question 1?": [], "Question 2?": ["theirs"], "Mine?": ["mine"]}
    assert len(set(merged.own_ids())) == 3


def test_a_unit_that_both_moved_comes_once():
    mine, theirs = staged(stage(1, evidence=["u1"]), stage(2)), staged(stage(1), stage(2, evidence=["u1"]))
    assert merge(staged(stage(1), stage(2)), mine, theirs).record == mine
    assert clashes(staged(stage(1), stage(2)), mine, theirs) == [("Figure 1, stage", "Q1", "Q2")]


def test_diagnoses_merge_through_a_renaming_a_removal_and_a_new_note():
    base = explained(Flu=["Fever"], SAH=["headache"])
    mine = explained(f"Aged 40. {NOTE}", Bleed=["headache"], Migraine=["photophobia"])
    theirs = explained(Flu=["Fever"], SAH=["headache", "neck stiffness"], Stroke=[])
    expected = explained(
        mine.history, Bleed=["headache", "neck stiffness"], Stroke=[], Migraine=["photophobia"]
    )
    assert merge(base, mine, theirs) == (expected, [])


def test_a_finding_never_goes_to_a_diagnosis_that_took_the_place_of_its_own():
    base, mine = explained(Flu=["Fever"]), explained(Flu=["Fever", "headache"])
    theirs = explained(SAH=["neck stiffness"])
    assert clashes(base, mine, theirs) == [("Flu", "Flu\nFever\nheadache", "")]
    assert yielding(base, mine, theirs) == theirs


def test_a_kept_text_is_listed_beside_other_changes_and_a_copy_is_not():
    old, new = (
        staged(stage(1)).model_copy(update={"history": history, "extra": {"discussion": text, "hx": history}})
        for history, text in (("A fit.", "Rare."), ("Two fits.", "Common."))
    )
    assert [(each.label, each.after) for each in differences(old, new)] == [
        ("History", "Two fits."),
        ("Discussion", "Common."),
    ]


def test_a_diff_names_the_stage_or_the_diagnosis():
    def changed(old, new):
        return [(each.label, each.before, each.after) for each in differences(old, new)]

    assert changed(staged(stage(1), stage(2)), staged(stage(2, key="B"), stage(1))) == [
        ("Q1, place", "Q2", "Q1"),
        ("Q1, key", "A) CT", "B) MRI"),
        ("Q2, place", "Q1", "Q2"),
    ]
    assert changed(explained(Flu=["Fever"]), explained(Flu=["Cough"])) == [
        ("Flu, findings", "Fever", "Cough")
    ]
    was, now = (
        explained(Flu=[]).model_copy(update={"extra": {"teaching_point": text}})
        for text in ("Rare", "Common")
    )
    assert changed(was, now) == [("Teaching point", "Rare", "Common")]


@pytest.mark.parametrize(
    ("case", "checks"),
    [
        (staged(stage(1), diagnosis="Headache"), []),
        (staged(), ["incomplete"]),
        (staged(stage(1, key="")), ["no_key"]),
        (staged(stage(1, key="C")), ["incomplete"]),
        (staged(stage(1, options={"A": "CT"})), ["incomplete"]),
        (staged(stage(1, options={"A": "CT", "B": "ct."})), ["repeated"]),
        (staged(stage(1, question="Does Mr Smith need it?")), ["identifier"]),
        (staged(stage(1, question="What does Fig. 1B show, by the inner table 3 mm away?")), []),
        (staged(stage(1, question="Compare Figures 1 and 2.")), ["citation"]),
        (staged(stage(1, question="See Table 1."), stage(2, question="And Table 1?")), ["citation"]),
        (staged(stage(1, question="See Figure 1."), stage(2, evidence=["u1"])), ["citation"]),
        (ToolCase(licence="CC0", stages=[stage(1, options={}, key="")], diagnosis="Yes"), []),
        (ToolCase(licence="CC0", stages=[stage(1, options={}, key="")]), ["no_key"]),
        (ToolCase(licence="CC0", stages=[stage(1)], explanation="MRN 12345678"), ["identifier"]),
        (explained(Headache=["headache"]), []),
        (explained(), ["incomplete"]),
        (explained(Flu=[]), ["unsupported"]),
        (explained(Flu=["Fever"], flu=["Cough"]), ["repeated"]),
        (explained(Flu=["Fever since 2024-05-31"]), ["identifier"]),
    ],
)
def test_each_kind_has_its_own_checks_and_none_of_a_workups(case, checks):
    assert [each.check for each in own_findings(case, ProtocolSettings(budget=5))] == checks


def repeats(first, second):
    index = DuplicateIndex({"first": Likeness.of(first)})
    return [each.check for each in index.findings("second", Likeness.of(second))]


def test_the_same_questions_under_another_scenario_are_a_duplicate():
    asked = stage(1, question="Which test should be done next for this patient?")
    first = staged(asked, history="A sudden severe headache while lifting.", evidence=[])
    assert repeats(first, staged(asked, evidence=[])) == ["same_content"]
    assert repeats(first, first) == ["same_history"]


def test_a_tool_case_repeats_only_with_both_its_question_and_its_film():
    def case(question, film):
        return ToolCase(stages=[stage(1, question=question)], evidence=[figure(1, film)])

    first = case("Is the heart enlarged on this film?", "one")
    assert repeats(first, first) == ["same_content"]
    assert repeats(first, case("Is the heart enlarged on this film?", "other")) == []
    assert repeats(first, case("Where does the tip of the catheter lie?", "one")) == []


def test_a_key_whose_letter_now_means_another_option_is_a_change():
    before, after = {"A": "CT", "B": "MRI"}, {"A": "MRI", "B": "CT"}
    found = differences(staged(stage(1, options=before)), staged(stage(1, options=after)))
    assert ("Q1, key", "A) CT", "A) MRI") in [(each.label, each.before, each.after) for each in found]
