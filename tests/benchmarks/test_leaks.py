"""The leak check in the kinds whose texts may rightly name a disease."""

import pytest

from adjudication.benchmarks.explained.records import ExplainedCase, Explanation
from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.records import StagedCase
from adjudication.benchmarks.tools.records import ToolCase
from adjudication.releases.readiness import refuse_findings
from cases import drafts
from cases.checks.common import checks_of
from cases.checks.leaks import LEAK
from cases.evidence import Evidence, Picture
from cases.models import Case
from scoring.errors import InputError
from tests.benchmarks import samples

FILM = (Picture(name="a.png", sha256="a" * 64),)
DIAGNOSES = {"A": "Bullous pemphigoid", "B": "Pemphigus vulgaris", "C": "Dermatitis herpetiformis"}
TREATMENTS = {"A": "Prednisone", "B": "Dapsone"}


def leaks(case):
    """Where each is, and whether it blocks."""
    return {each.place: each.blocks for each in checks_of(case.benchmark)["leak"].find(case)}


def staged(history="He has blisters.", first="What is it?", second="How is it treated?", **more):
    stages = (
        Stage(id="s1", question=first, options=DIAGNOSES, key="A"),
        Stage(id="s2", question=second, options=TREATMENTS, key="A", evidence=("u2",)),
    )
    return StagedCase(**{"history": history, "stages": stages} | more)


@pytest.mark.parametrize(
    ("changes", "found"),
    [
        ({}, {}),
        ({"history": "A man with bullous pemphigoid itches."}, {"history": True}),
        ({"first": "The biopsy confirms bullous pemphigoid. What is it?"}, {"s1.question": True}),
        ({"first": "He is started on prednisone. What is it?"}, {"s1.question": True}),
        ({"history": "His mother had bullous pemphigoid."}, {"history": False}),
        ({"second": "The biopsy confirms bullous pemphigoid. How is it treated?"}, {}),
        ({"history": "Bullous pemphigoid and pemphigus vulgaris come to mind."}, {}),
        ({"history": "It is not pemphigus vulgaris. It is bullous pemphigoid."}, {"history": True}),
        ({"history": "A man with pemphigus vulgaris."}, {}),
        ({"evidence": [Evidence(id="u1", key="Table 1", text="Bullous pemphigoid")]}, {"u1.text": True}),
        ({"evidence": [Evidence(id="u2", key="Table 1", text="Bullous pemphigoid")]}, {}),
        ({"evidence": [Evidence(id="u2", key="T", text="1", caption="On prednisone")]}, {"u2.caption": True}),
        ({"evidence": [Evidence(id="u1", key="F", pictures=FILM, caption="Bullous pemphigoid")]}, {}),
    ],
)
def test_a_right_option_is_sought_only_in_what_comes_before_its_answer(changes, found):
    assert leaks(staged(**changes)) == found


def test_the_final_diagnosis_blocks_only_where_a_question_asks_for_it():
    history = "A man with glioblastoma."
    asking = Stage(
        id="s1", question="Which?", options={"A": "A glioblastoma in the cortex", "B": "Pus"}, key="A"
    )
    treating = asking.model_copy(update={"options": TREATMENTS})
    assert leaks(staged(history, stages=[asking], diagnosis="Glioblastoma")) == {"history": True}
    assert leaks(staged(history, stages=[treating], diagnosis="Glioblastoma")) == {"history": False}


@pytest.mark.parametrize(
    ("question", "options", "changes", "found"),
    [
        ("What is it?", {"A": "Pneumothorax", "B": "Effusion"}, {}, {}),
        (
            "What is it?",
            {"A": "Pneumothorax", "B": "Effusion"},
            {"history": "Pneumothorax."},
            {"history": True},
        ),
        ("Is it large, yes or no?", {"A": "Yes", "B": "No"}, {"history": "Yes, he coughs."}, {}),
        ("Which side?", {"A": "Left", "B": "Right"}, {"history": "Pain in the left chest."}, {}),
        ("Is it a pneumothorax or a bulla?", {}, {"answer": "Pneumothorax"}, {}),
        ("He has a pneumothorax. What is it?", {}, {"answer": "Pneumothorax"}, {"s1.question": True}),
        ("What is it?", {}, {"answer": "Pneumothorax", "explanation": "It is a pneumothorax."}, {}),
        (
            "What is it?",
            {},
            {"answer": "Pneumothorax", "evidence": [Evidence(id="u1", key="pneumothorax_1", pictures=FILM)]},
            {"u1.key": True},
        ),
    ],
)
def test_a_question_for_tools_hides_its_answer(question, options, changes, found):
    stage = Stage(id="s1", question=question, options=options, key="A" if options else "")
    assert leaks(ToolCase(stages=[stage], **changes)) == found


@pytest.mark.parametrize(
    ("note", "blocks"),
    [
        ("The diagnosis is subarachnoid hemorrhage.", True),
        ("Impression: SAH", True),
        ("She has a history of smoking, and CT shows a small subarachnoid haemorrhage.", True),
        ("Subarachnoid haemorrhage is suspected.", True),
        ("A woman with subarachnoid haemorrhage vomits.", False),
        ("She has a history of subarachnoid haemorrhage.", None),
        ("Ten years ago CT showed subarachnoid haemorrhage.", None),
        ("Her mother died of subarachnoid haemorrhage.", None),
        ("CT shows no subarachnoid haemorrhage.", None),
        ("She has arthritis of the hands.", None),
    ],
)
def test_a_note_may_list_known_conditions_but_not_conclude(note, blocks):
    differential = [Explanation(diagnosis=each) for each in ("Subarachnoid haemorrhage", "Septic arthritis")]
    assert leaks(ExplainedCase(history=note, explanations=differential)).get("history") is blocks


@pytest.mark.parametrize("stated", ["acute kidney injury (AKI)", "acute kidney injury"])
def test_a_quotation_closes_its_own_bracket_and_no_other(stated):
    differential = [Explanation(diagnosis="Acute kidney injury (AKI)")]
    case = ExplainedCase(history=f"He is oliguric (the diagnosis is {stated}).", explanations=differential)
    assert [each.quote for each in checks_of(case.benchmark)["leak"].find(case)] == [stated]


def test_a_general_word_is_a_hint_only_as_a_conclusion():
    case = ExplainedCase(history="She fears a stroke.", explanations=[Explanation(diagnosis="Stroke")])
    assert leaks(case) == {}
    assert leaks(case.with_history("The diagnosis is stroke.")) == {"history": False}


def test_a_long_option_is_found_word_for_word():
    plan = "Doxycycline 100 mg twice daily plus rifampin 600 mg once daily plus ceftriaxone once daily"
    stage = Stage(id="s1", question="Which?", options={"A": plan, "B": "Rest"}, key="A")
    assert leaks(staged(f"He is given {plan.lower()}.", stages=[stage])) == {"history": True}
    assert leaks(staged("He is given doxycycline.", stages=[stage])) == {}


def test_a_kind_without_a_leak_check_of_its_own_gets_one():
    (found,) = LEAK.find(staged("A man with bullous pemphigoid."))
    assert (found.quote, found.blocks) == ("bullous pemphigoid", True)


def test_a_stored_leak_stops_no_revision_and_a_new_one_does(crew):
    samples.add_case(crew.project, staged("A man of 70 with bullous pemphigoid.", licence="CC0"))
    draft = drafts.start_change(crew.case(), by=crew.curator)

    def obstacles(history):
        drafts.save(draft, "c1", draft.record.with_history(history), by=crew.curator, seen=draft.version)
        return drafts.obstacles(draft)

    assert obstacles("A woman of 71 with bullous pemphigoid.") == []
    assert obstacles("A woman with bullous pemphigoid is given prednisone.") == [
        "“prednisone” in the scenario gives away the right option of Q2, and models see it. Reword it."
    ]


def test_only_a_sure_leak_stops_a_public_release(crew):
    samples.add_case(crew.project, staged("His mother had bullous pemphigoid.", licence="CC0"), "hint")
    samples.add_case(crew.project, staged("A man with bullous pemphigoid.", licence="CC0"), "sure")
    with pytest.raises(InputError, match="diagnosis given away in 1 case"):
        refuse_findings(crew.project, {"hint", "sure"})
    refuse_findings(crew.project, {"hint"})


def test_the_real_files_have_a_few_hints_and_nothing_that_blocks(shared, command):
    def found(path):
        command("import_cases", slug := path.partition("/")[0], shared / path)
        cases = Case.objects.filter(project__slug=slug).select_related("current")
        assert len(cases) >= 10
        return {case.key: each for case in cases if (each := leaks(case.revision.record))}

    assert found("liveclin/demo.jsonl") == found("tool-logs/chestagentbench-skipped-run.json") == {}
    hinting = ("50", "67", "120", "186", "208", "293", "319", "332", "339", "433")
    assert found("open-xddx/Open-XDDx.xlsx") == {key: {"history": False} for key in hinting}
