"""Rule 4: gold follows from answers, rulings and the protocol, on each question's basis."""

import pytest
from django.urls import reverse
from PIL import Image

from adjudication.curation import decisions
from adjudication.gold.standing import rubrics_basis
from adjudication.review import queue
from adjudication.review.loading import case_gold
from adjudication.review.models import CaseStanding, Question, WorkItem
from adjudication.review.refreshing import refresh_cases, refresh_stale
from projects.models import Role
from tests.factories import case_entry, result_entry

GRADES = {"diagnosis_grade", "location_grade", "differential_grade"}


def open_kinds(team):
    return {kind for (kind, _), label in team.labels().items() if label["state"] == "open"}


def reconfirm(team, ask_again=False, **changes):
    gold = case_gold(team.case())
    record = gold.data.record
    fields = {name: getattr(record, name) for name in ("differential", "diagnosis_rubric", "location_rubric")}
    shown = {"revision": gold.data.revision, "reference": rubrics_basis(gold.reference)}
    decisions.reconfirm(team.case(), by=team.curator, ask_again=ask_again, **shown, **fields | changes)


@pytest.fixture
def graded(team):
    team.import_run()
    team.read_twice()
    team.read_twice()
    assert open_kinds(team) == set()
    return team


def test_the_stored_states_are_a_cache_that_can_be_rebuilt(team):
    team.import_run()
    team.read(team.first)
    team.read(team.second, {"supported": "no"})

    def cache():
        standings = CaseStanding.objects.values("case", "status", "grading", "change_count")
        vacancies = WorkItem.objects.values_list("case", "phase", "wanted", "answered_by", "questions")
        return list(Question.objects.order_by("pk").values()), list(standings), sorted(vacancies)

    before, labels = cache(), team.labels()
    Question.objects.update(state="ruled", wanted=7, asked=False, in_force=False, is_live=False, first_run=9)
    CaseStanding.objects.all().delete()
    WorkItem.objects.update(questions=99)
    assert team.labels() == labels
    refresh_cases(team.project, [team.case().pk])
    assert cache() == before


def test_catching_up_with_nothing_new_writes_nothing(team, django_assert_num_queries):
    refresh_stale(team.project)
    with django_assert_num_queries(1):
        refresh_stale(team.project)


def test_side_region_and_substructure_settle_separately(team):
    team.read(team.first)
    team.read(team.second, {"laterality": "right", "region": "TEMPORAL  lobe"})
    labels = team.labels()
    assert labels["laterality", None]["state"] == "disputed"
    assert (labels["region", None]["state"], labels["region", None]["value"]) == ("agreed", "Temporal lobe")
    assert labels["reveal_order", None]["value"] == [["Figure 1"], ["Figure 2", "Figure 3"]]


@pytest.mark.parametrize(
    ("kind", "value", "reopened"),
    [
        ("diagnosis", "Gliosarcoma", {"diagnosis_grade", "differential_grade"}),
        ("laterality", "right", {"location_grade"}),
        ("other_sites", ["pons"], {"location_grade"}),
        ("supported", "no", set()),
        ("diagnosis", "GLIOBLASTOMA", set()),
    ],
)
def test_a_ruling_reopens_just_the_grades_that_rest_on_it(graded, kind, value, reopened):
    graded.rule_again(kind, value)
    assert open_kinds(graded) == reopened


def test_old_answers_come_back_into_force_when_the_basis_returns(graded):
    before = graded.labels()
    graded.rule_again("diagnosis", "Gliosarcoma")
    graded.rule_again("diagnosis", "Glioblastoma")
    after = graded.labels()
    assert {key: after[key] for key in after if key[0] in GRADES} == {
        k: before[k] for k in before if k[0] in GRADES
    }


def test_grading_waits_for_the_reference_and_then_for_the_curator(team):
    team.import_run()
    team.read(team.first, {"diagnosis": "Gliosarcoma"})
    team.read(team.second)
    assert queue.next_read(team.first, Role.READER) is None
    team.rule({"diagnosis": "Gliosarcoma"})
    assert queue.next_read(team.first, Role.READER) is None
    reconfirm(team)
    assert queue.next_read(team.first, Role.READER).phase == "trajectory"
    assert team.case().revision.number == 1


def test_the_curator_can_have_need_and_order_asked_again_and_new_rubrics_checked(graded):
    graded.rule_again("diagnosis", "Gliosarcoma")
    reconfirm(graded, ask_again=True, differential=["Gliosarcoma", "Abscess"])
    assert open_kinds(graded) - GRADES == {"usable", "evidence_need", "alternatives", "reveal_order"}
    assert graded.labels()["diagnosis", None]["value"] == "Gliosarcoma"


def test_another_run_with_the_same_answers_asks_nobody_again(graded):
    graded.import_run([result_entry(final="HIGH–GRADE  glioma")], model="twin")
    assert queue.next_read(graded.first, Role.READER) is None


def test_captions_proposals_keys_and_encodings_reopen_nothing(team):
    team.read_twice()
    entry = case_entry(final_diagnosis="Something else", diagnostic_steps=[])
    for number, exam in enumerate(entry["imaging_examinations"]):
        exam |= {"image_caption": "New caption.", "figure": f"Figure {number + 2}", "preferred_order": None}
    for file in team.folder.rglob("*.png"):
        Image.open(file).convert("RGBA").save(file, compress_level=0)
    assert team.import_cases([entry])["updated"] == 1
    assert open_kinds(team) == set()
    assert team.labels()["evidence_need", "Figure 3"]["value"] == "essential"
    assert team.labels()["diagnosis", None]["value"] == "Glioblastoma"


@pytest.mark.parametrize("change", ["history", "pixels", "description"])
def test_a_change_to_the_history_or_evidence_reopens_the_case(team, change):
    team.read_twice()
    entry = case_entry()
    if change == "history":
        entry["clinical_history"] = "Fever as well."
    elif change == "pixels":
        Image.new("L", (8, 8), 77).save(team.folder / "images/c1/tumour-1.png")
    else:
        entry["imaging_examinations"][0]["meta_info"]["contrast"] = "YES"
    team.import_cases([entry])
    assert {label["state"] for label in team.labels().values()} == {"open"}


def test_gold_replaces_the_sources_other_copies_of_the_reference(team):
    entry = case_entry()
    entry["item"]["open_ended"] = {
        "reference_answer": "Glioblastoma",
        "rubric_0_to_3": entry["rubric_0_to_3"],
    }
    team.import_cases([entry])
    team.read_twice({"diagnosis": "Abscess", "laterality": "right"})
    copy = case_gold(team.case()).reference.extra["item"]["open_ended"]
    assert copy["reference_answer"] == copy["rubric_0_to_3"]["Diagnosis"]["reference_answer"] == "Abscess"
    assert copy["rubric_0_to_3"]["Localisation"]["reference_answer"]["Laterality"] == "Right"


def test_agreement_on_the_order_counts_questions_and_compares_pairs(team, command):
    team.read(team.first)
    team.read(team.second, {"reveal_order": [["u1"], ["u2"], ["u3"]]})
    found = command("agreement", "bench")["questions"]["reveal_order"]
    assert (found["n"], found["items"], found["percent"]) == (1, 3, pytest.approx(2 / 3))


def test_a_settled_question_keeps_its_protocol_and_an_open_one_takes_the_new(team):
    team.read(team.first, {"supported": None})
    team.read(team.second)
    team.set_protocol(readers=3)
    labels = team.labels()
    assert (labels["diagnosis", None]["state"], labels["diagnosis", None]["protocol"]) == ("agreed", 1)
    assert (labels["supported", None]["state"], labels["supported", None]["protocol"]) == ("open", 2)


def test_a_challenge_to_a_proved_diagnosis_goes_to_the_adjudicator(team):
    team.import_cases([case_entry(workup={"proof": "histology"})])
    team.read_twice({"diagnosis": "Abscess"})
    assert team.labels()["diagnosis", None]["state"] == "disputed"


def test_gold_that_contradicts_itself_goes_to_the_adjudicator(team):
    entry = case_entry()
    entry["imaging_examinations"][2]["meta_info"]["time_past"] = -30
    team.import_cases([entry])
    team.read_twice(
        {("evidence_need", "u3"): "essential", "alternatives": [["u1", "u2"]], "reveal_order": [["u1", "u2"]]}
    )
    disputed = {key for key, label in team.labels().items() if label["state"] == "disputed"}
    assert disputed == {("evidence_need", "Figure 3"), ("alternatives", None)}


@pytest.mark.parametrize(
    ("depth", "kinds", "diagnoses"),
    [
        ("final", {"location_grade"}, {"high-grade glioma"}),
        (
            "standard",
            {"location_grade", "differential_grade", "stopping"},
            {"high-grade glioma", "metastasis", "abscess"},
        ),
        (
            "full",
            {"location_grade", "differential_grade", "stopping", "request_match", "image_reading"},
            {"high-grade glioma", "metastasis", "abscess", "lymphoma"},
        ),
    ],
)
def test_depth_decides_what_is_asked_and_the_reference_and_padding_never_are(team, depth, kinds, diagnoses):
    result = result_entry()
    result["turns"][0]["current_differential"][2]["diagnosis"] = "Lymphoma"
    team.import_run([result])
    team.set_protocol(depth=depth, accept_reference=True)
    assert open_kinds(team) == kinds | {"diagnosis_grade"}
    assert {subject for kind, subject in team.labels() if kind == "diagnosis_grade"} == diagnoses
    team.read_twice()
    assert open_kinds(team) == set()


def test_rubrics_that_were_rewritten_for_gold_do_not_fit_the_proposal_again(graded):
    graded.rule_again("diagnosis", "Lymphoma")
    reconfirm(graded, diagnosis_rubric={"3": "Lymphoma."})
    assert graded.case().standing.grading == "open"
    graded.rule_again("diagnosis", "Glioblastoma")
    assert graded.case().standing.grading == "awaits_curator"


def test_an_accepted_reference_can_be_corrected_by_a_ruling(team, client):
    team.set_protocol(accept_reference=True)
    client.force_login(team.adjudicator.user)
    page = client.get(reverse("case", args=["bench", team.case().pk])).text
    assert reverse("rule-again", args=["bench", team.case().questions.get(kind="diagnosis").pk]) in page
    team.rule_again("diagnosis", "Lymphoma")
    assert [(key, label["value"]) for key, label in team.labels().items()] == [
        (("diagnosis", None), "Lymphoma")
    ]
