import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.judging.clauses import MAX_LENGTH
from scoring.judging.diagnoses import grade_diagnosis, grade_list
from scoring.judging.reference import DiagnosisReference, Rubric
from scoring.terms.tables import disease_entries, organ_words
from tests.scoring.graded_examples import ROUNDS, examples

SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="needs the shared sample data")
BLEED = DiagnosisReference(
    "Epidural haematoma", ("Epidural haematoma", "Subdural haematoma", "Meningioma", "Contusion"), side="left"
)
PADDING = ["Unspecified candidate 2", "Unspecified candidate 3", "Unspecified candidate 4"]


def score(answer, diagnosis):
    return grade_diagnosis(answer, DiagnosisReference(diagnosis)).score


def shared_references(folder):
    cases = json.loads((SHARED / folder / "cases.json").read_text())
    references = {}
    for case in cases if isinstance(cases, list) else cases["cases"]:
        options = case["item"]["mcq"]["options"]
        references[str(case["case_id"])] = DiagnosisReference(
            case["final_diagnosis"],
            tuple(options.values() if isinstance(options, dict) else options),
            Rubric(tuple(case["rubric_0_to_3"]["Diagnosis"][grade] for grade in "0123")),
        )
    return references


def assert_agrees(labelled, exact):
    graded = [(answer, grade, grade_diagnosis(answer, ref).score) for ref, answer, grade in labelled]
    misses = [row for row in graded if row[1] != row[2]]
    assert len(misses) <= (1 - exact) * len(graded), misses
    assert [row for row in misses if row[2] == 3] == []


@pytest.mark.parametrize("path", ROUNDS, ids=lambda path: path.stem)
def test_the_judge_agrees_with_each_model_labelled_round(path):
    assert_agrees(examples(path), exact=0.9)


@needs_shared
def test_the_judge_agrees_with_the_sample_answers():
    references = shared_references("grading")
    rows = map(json.loads, (SHARED / "grading" / "answers.jsonl").read_text().splitlines())
    assert_agrees(
        [
            (references[row["case_id"]], row["diagnosis"], row["expected"])
            for row in rows
            if "diagnosis" in row
        ],
        exact=0.97,
    )


@pytest.mark.parametrize(
    ("answer", "grade"),
    [
        ("Large left extradural hemorrhage with midline shift", 3),
        ("Epidurall hematoma", 3),
        ("EDH, less likely SDH", 3),
        ("Epidural haematoma rather than subdural haematoma", 3),
        ("Epidural haematoma without fracture or contusion", 3),
        ("Right epidural haematoma", 2),
        ("Epidural vs subdural haematoma", 2),
        ("Epidural haematoma; meningioma", 2),
        ("Cannot exclude epidural haematoma", 2),
        ("Extra-axial haemorrhage", 2),
        ("Epidural haematoma or meningioma or abscess", 1),
        ("Subdural haematoma", 1),
        ("Meningioma mimicking epidural haematoma", 1),
        ("Meningioma (epidural haematoma excluded)", 1),
        ("No epidural haematoma", 0),
        ("Not consistent with epidural haematoma", 0),
        ("Epidural abscess", 0),
        ("Unspecified candidate 2", 0),
        (" ", 0),
    ],
)
def test_detail_is_free_but_denial_hedging_and_the_wrong_side_cost(answer, grade):
    assert grade_diagnosis(answer, BLEED).score == grade


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Haemangioma", "Haemangioblastoma"),
        ("Hypoparathyroidism", "Hyperparathyroidism"),
        ("Hyponatraemia", "Hypernatraemia"),
        ("Spondylolysis", "Spondylosis"),
        ("Osteoporosis", "Osteopetrosis"),
        ("Ureteritis", "Urethritis"),
        ("Aneurysm", "Pseudoaneurysm"),
        ("Chordoma", "Chondroma"),
        ("Hodgkin lymphoma", "Non-Hodgkin lymphoma"),
        ("Small cell lung cancer", "Non-small cell lung cancer"),
        ("Communicating hydrocephalus", "Non-communicating hydrocephalus"),
    ],
)
def test_look_alikes_never_earn_full_marks_for_each_other(one, other):
    assert max(score(one, other), score(other, one)) < 3


def test_every_listed_name_earns_full_marks_for_its_disease():
    pairs = [(name, entry.names[0]) for entry in disease_entries() for name in entry.names]
    assert [pair for pair in pairs if score(*pair) != 3] == []


def test_no_family_earns_full_marks_for_one_of_its_members():
    pairs = [(family, entry.names[0]) for entry in disease_entries() for family in entry.families]
    assert [pair for pair in pairs if score(*pair) == 3] == []


def test_diseases_occur_only_in_listed_organs():
    organs = {name for names, _ in organ_words() for name in names[:1]}
    assert {organ for entry in disease_entries() for organ in entry.organs} <= organs


def test_the_rubric_overrides_the_default_scale():
    rubric = Rubric(("Any tumour.", "", "", ""), ((), (), ("Contusion",), ("Lentiform collection",)))
    reference = DiagnosisReference(BLEED.diagnosis, BLEED.differential, rubric)
    answers = ["Meningioma", "Cerebral contusions", "Lentiform collection"]
    assert [grade_diagnosis(answer, BLEED).score for answer in answers] == [1, 1, 0]
    assert [grade_diagnosis(answer, reference).score for answer in answers] == [0, 2, 3]


def test_what_the_prose_refuses_earns_no_full_marks():
    rubric = Rubric(("", "", "", 'Names "GBM". "Glioma" alone is not enough.'))
    assert grade_diagnosis("Glioma", DiagnosisReference("Glioblastoma", rubric=rubric)).score == 2


def test_the_judge_is_unsure_of_words_that_it_does_not_know():
    assert grade_diagnosis("Appendicitis", BLEED).sure
    assert not grade_diagnosis("Zebra-stripe disease", BLEED).sure


def test_an_answer_too_long_to_read_cannot_earn_full_marks():
    judgement = grade_diagnosis("Epidural haematoma" + " " * MAX_LENGTH + "is excluded" * 100_000, BLEED)
    assert (judgement.score, judgement.sure) == (2, False)


PIECES = (
    "no|or|with|(|)|/|,|;|:|-|\"|left|type|2|of|non|MS|tumour|cyst|unlikely|in|both|such as|é|ß|'s|’|\u200b"
)
texts = st.lists(st.sampled_from(PIECES.split("|")) | st.text(max_size=5), max_size=9).map(" ".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(texts, texts, texts, texts)
def test_any_text_is_graded_and_the_reference_always_earns_3(diagnosis, answer, entry, prose):
    reference = DiagnosisReference(
        diagnosis, (entry,), Rubric((prose,) * 4, ((diagnosis,), (entry,), (), ()))
    )
    assert grade_diagnosis(answer, reference).reason
    assert grade_list([answer, entry, prose], reference).reason
    assert grade_diagnosis(diagnosis, reference).score == (3 if diagnosis.strip() else 0)
    assert grade_diagnosis(PADDING[0], reference).score == 0


@pytest.mark.parametrize(
    ("answers", "grade"),
    [
        (["EDH", "SDH", "Convexity meningioma", "Appendicitis"], 3),
        (["EDH", "SDH", "Pneumonia", "Appendicitis"], 2),
        (["EDH", "SDH", "Subdural hematoma", "Acute subdural bleed"], 2),
        (["EDH", "Extradural haematoma", "Epidural bleed", "Epidural hematoma"], 2),
        (["EDH", *PADDING], 2),
        (["SDH", "EDH", "Meningioma", "Contusion"], 2),
        (["Extra-axial haemorrhage", *PADDING], 2),
        (["SDH", "Meningioma", "Pneumonia", "Appendicitis"], 1),
        (["Pneumonia", "Appendicitis", "Gout", "Scurvy"], 0),
        (PADDING, 0),
        ([], 0),
    ],
)
def test_a_list_is_graded_by_its_lead_and_its_different_acceptable_entries(answers, grade):
    assert grade_list(answers, BLEED).score == grade


def test_an_entry_of_the_differential_counts_in_a_list_even_when_the_rubric_gives_it_0():
    reference = DiagnosisReference(BLEED.diagnosis, BLEED.differential, Rubric(("Any tumour.", "", "", "")))
    assert grade_list(["EDH", "SDH", "Meningioma", "Gout"], reference).score == 3


def test_without_a_differential_a_list_that_leads_with_the_reference_is_an_unsure_3():
    judgement = grade_list(["EDH", "Gout"], DiagnosisReference(BLEED.diagnosis))
    assert (judgement.score, judgement.sure) == (3, False)
