"""The template of rubrics, the check of rubrics, and the marks of proposals."""

import json

import pytest
from django.urls import reverse

from adjudication.benchmarks.workup.benchmark import BENCHMARK
from adjudication.benchmarks.workup.records import Site, WorkupCase
from adjudication.benchmarks.workup.rubrics import template, versions
from adjudication.benchmarks.workup.rubrics.check import RUBRIC
from adjudication.releases.freezing import freeze
from adjudication.releases.stored import write_folder
from cases.benchmark_types import ProposalContext
from cases.importing import import_cases
from cases.merging import merge
from cases.project_checks import project_findings
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.judging.diagnoses import grade_diagnosis
from scoring.judging.locations import grade_location
from scoring.judging.reference import DiagnosisReference, Place, Rubric, SiteReference
from tests.editor_tab import Tab

PLAIN = ProposalContext()
PARAGRAPH = "Left PICA Infarct confirmed with MRI. Angiography demonstrated a patent left PICA."
CASE = WorkupCase(
    history="Deafness.",
    diagnosis="Vestibular schwannoma",
    differential=("Acoustic neuroma", "Meningioma", "Schwannoma, vestibular"),
    site=Site(side="left", side_wording="Left", region="Cerebellopontine angle"),
)


def changed(case, **fields):
    return case.model_copy(update=fields)


def faults(case):
    return [finding.place for finding in RUBRIC.find(case, PLAIN.synonyms)]


def test_the_template_never_marks_the_right_answer_down():
    context = ProposalContext(
        rubric_template={
            "diagnosis_0_examples": "Acoustic schwannoma; Stroke",
            "diagnosis_2": "“Acoustic neuroma”",
        }
    )
    case = template.with_empty_rubrics_filled(CASE, context)
    assert case.diagnosis_examples == {"3": (CASE.diagnosis,), "1": ("Meningioma",), "0": ("Stroke",)}
    assert case.location_examples.keys() == {"3", "1"}
    assert faults(case) == []
    long = changed(CASE, diagnosis=PARAGRAPH, differential=("Left PICA infarct", "Dissection"))
    assert template.with_gaps_filled(long, PLAIN).diagnosis_examples["1"] == ("Dissection",)


@pytest.mark.parametrize(
    "texts",
    [
        {"diagnosis_1_examples": "Cyst; {diagnosis}"},
        {"diagnosis_3_examples": "{differential}"},
        {"location_0": "{site}."},
        {"diagnosis_3": "{diagnosis.__class__}"},
        {"diagnosis_3": "{diagnosis"},
    ],
)
def test_a_template_that_cannot_be_right_is_refused(texts):
    with pytest.raises(InputError, match="grade"):
        template.checked(texts)


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"diagnosis_examples": {"1": ("Acoustic neuroma",)}}, "diagnosis_1_examples"),
        (
            {"diagnosis": PARAGRAPH, "diagnosis_examples": {"1": ("Left PICA infarct",)}},
            "diagnosis_1_examples",
        ),
        ({"diagnosis_rubric": {"0": "Others, such as vestibular schwannoma."}}, "diagnosis_0"),
        ({"diagnosis_examples": {"3": ("Meningioma",)}}, "diagnosis_3_examples"),
        ({"diagnosis_examples": {"3": ("Right vestibular schwannoma",)}}, "diagnosis_3_examples"),
        ({"diagnosis_rubric": {"3": "Glioblastoma, in any wording."}}, "diagnosis_3"),
        ({"diagnosis_rubric": {"3": "Names multiple sclerosis."}}, "diagnosis_3"),
        ({"diagnosis_examples": {"2": ("Cyst",), "0": ("cyst",)}}, "diagnosis_0_examples"),
        ({"location_examples": {"1": ("Left CPA",)}}, "location_1_examples"),
        ({"location_examples": {"3": ("Right | Cerebellopontine angle",)}}, "location_3_examples"),
        ({"location_examples": {"3": ("Left | Kidney",)}}, "location_3_examples"),
        ({"diagnosis_examples": {"3": ("Acoustic neuroma", "VS"), "2": ("Schwannoma",)}}, None),
    ],
)
def test_the_check_finds_a_rubric_that_contradicts_its_case(fields, place):
    assert faults(changed(CASE, **fields)) == [place] * bool(place)


@pytest.mark.parametrize("name", ["neuro12", "corners", "grading"])
def test_the_check_is_quiet_on_sound_rubrics(team, shared, name):
    import_cases("bench", shared / name / "cases.json")
    assert [
        row.finding.message for row in project_findings(team.project) if row.finding.check == "rubric"
    ] == []


@pytest.mark.parametrize("grade", [0, 1, 2])
@pytest.mark.parametrize(
    ("diagnosis", "answer"), [(PARAGRAPH, "Left PICA infarct"), (CASE.diagnosis, "Acoustic neuroma")]
)
def test_the_judge_is_never_sure_of_a_low_grade_for_the_right_answer(grade, diagnosis, answer):
    def listing(text):
        return Rubric(examples=tuple((text,) * (each == grade) for each in range(4)))

    found = grade_diagnosis(answer, DiagnosisReference(diagnosis, (answer,), listing(answer)))
    assert found.score == 3 or not found.sure
    site = SiteReference(Place("left", "Cerebellopontine angle"), rubric=listing("Left CPA"))
    assert grade_location(Place("left", "CPA"), site).score == 3


def test_proposed_rubrics_follow_the_answer_until_they_are_edited(team):
    tab = Tab(team.curator)
    tab.save("template", history="Fever.", diagnosis="Abscess", side="left", region="Pons")
    tab.save(diagnosis="Glioma", side="right")
    record = team.project.drafts.get().record
    assert (record.diagnosis_examples["3"], record.location_examples["3"]) == (("Glioma",), ("Right | Pons",))
    tab.save(diagnosis_2="My own words.")
    tab.save(diagnosis="Lymphoma")
    record = team.project.drafts.get().record
    assert (record.diagnosis_examples["3"], [*record.proposed]) == (("Glioma",), ["location_rubric"])
    tab.save("accept-proposals")
    assert team.project.drafts.get().record.proposed == {}


def test_the_template_proposes_the_name_in_a_paragraph(team):
    tab = Tab(team.curator)
    panel = tab.save(history="Numbness.", diagnosis=PARAGRAPH, differential=["Left PICA infarct"])["panel"]
    assert "Keep only the name" in panel
    assert PARAGRAPH in tab.save("template")["panel"]
    record = tab.draft.record
    assert (record.diagnosis, record.proposed["diagnosis"]) == ("Left PICA Infarct", "rules")
    assert record.diagnosis_examples == {"3": ("Left PICA Infarct",)}


def test_marks_merge_with_their_values():
    base = changed(CASE, age=40).marked("age", "diagnosis", "side")
    mine, theirs = changed(base, age=41).edited_from(base), base.unmarked("side")
    merged = merge(base, mine, changed(theirs, sex="male").marked("sex"))
    assert (merged.record.proposed, merged.clashes) == ({"diagnosis": "rules", "sex": "rules"}, [])
    typed, guessed = changed(base, sex="male"), changed(base, sex="male").marked("sex")
    assert "sex" not in merge(base, typed, guessed).record.proposed


def test_a_new_template_reaches_drafts_and_a_stale_one_is_refused(team):
    Tab(team.curator).save("template", history="Fever.", diagnosis="Abscess")
    assert versions.save_template({"diagnosis_3": "Says {diagnosis}."}, by=team.curator, seen=0) == 1
    assert team.project.drafts.get().record.diagnosis_rubric["3"] == "Says Abscess."
    assert versions.save_template({"diagnosis_3": "Says {diagnosis}."}, by=team.curator, seen=0) == 0
    with pytest.raises(StaleError):
        versions.save_template({"diagnosis_3": "Other."}, by=team.lead, seen=0)


def test_the_page_merges_with_a_change_through_the_api(team, client):
    client.force_login(team.curator.user)
    page, api = (
        reverse(name, args=[team.project.slug]) for name in ("rubric-template", "api-rubric-template")
    )
    shown = client.get(page).context["form"].initial
    sent = {"version": 0, "location_0": "Elsewhere."}
    tried = client.post(api, sent | {"dry_run": True}, content_type="application/json").json()
    assert (tried["preview"]["location"]["0"], client.get(api).json()["version"]) == ("Elsewhere.", 0)
    assert client.post(api, sent, content_type="application/json").json()["version"] == 1
    assert client.post(api, sent | {"location_0": "No."}, content_type="application/json").status_code == 409
    assert "has meanwhile become" in client.post(page, shown | {"location_0": "Not here."}).text
    assert client.post(page, shown | {"diagnosis_0": "Wrong."}).status_code == 302
    now = client.get(api).json()
    assert (now["version"], now["location_0"], now["diagnosis_0"]) == (2, "Elsewhere.", "Wrong.")


def test_marks_survive_a_file_and_are_stated_in_a_release(team, command, client, tmp_path):
    marks = {"diagnosis": "model", "Fig. 1.modality": "rules"}
    ours = {"proposed": marks, "drafted_by": {"model": "small-1", "date": "2024-05-31"}}
    entry = {
        "case_id": "marked",
        "clinical_history": "Fever.",
        "final_diagnosis": "Abscess",
        "imaging_examinations": [{"figure": "Fig. 1", "meta_info": {"modality": "Laboratory"}}],
        "workup": ours | {"texts": {"Fig. 1": "CRP 120"}},
    }
    (path := tmp_path / "marked.json").write_text(json.dumps([entry]))
    import_cases("bench", path)
    case = team.case("marked")
    assert case.revision.record.proposed == {"diagnosis": "model", "u1.modality": "rules"}
    assert BENCHMARK.case_format.entry_of("marked", case.revision.record)["workup"] == entry["workup"]
    client.force_login(team.curator.user)
    page = client.get(reverse("case", args=[team.project.slug, case.pk]), follow=True).text
    assert "Fig. 1, modality" in page
    assert "small-1" in page
    write_folder(freeze(team.project, "1", provisional=True), folder := tmp_path / "release")
    card = (folder / "README.md").read_text()
    assert "1 case has fields that a model proposed" in card
    assert "wrote the first draft of 1 case" in card
    command("verify_release", folder)
