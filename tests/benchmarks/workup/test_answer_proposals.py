"""What rules propose for a workup's answer."""

import pytest

from adjudication.benchmarks.workup.benchmark import BENCHMARK
from adjudication.benchmarks.workup.formats.differential_lists import entries_in
from adjudication.benchmarks.workup.records import Site, WorkupCase
from cases.benchmark_types import ProposalContext
from cases.evidence import Evidence

PARAGRAPH = "Right AICA infarct confirmed with MRI. Angiography showed a patent left vertebral artery."


def proposed(*captions, history="Headache.", diagnosis="Abscess", **fields):
    units = [Evidence(id=f"u{n}", key=f"Figure {n}", caption=text) for n, text in enumerate(captions, 1)]
    case = WorkupCase(history=history, diagnosis=diagnosis, evidence=units, **fields)
    once = BENCHMARK.propose(case, ProposalContext())
    assert BENCHMARK.propose(once, ProposalContext()) == once
    return once


@pytest.mark.parametrize(
    ("history", "age", "sex"),
    [
        ("45 y/o M with headache", 45, "male"),
        ("45yoF, fall.", 45, "female"),
        ("62F with dyspnoea", 62, "female"),
        ("Male, 33, back pain.", 33, "male"),
        ("A woman aged 71 fell.", 71, "female"),
        ("Forty-five-year-old man.", 45, "male"),
        ("Seventeen year old girl.", 17, "female"),
        ("A 6-month-old boy.", 0.5, "male"),
        ("3 wk old infant. She vomits.", 0.057, "female"),
        ("A 2 year 6 month old girl.", 2.5, "female"),
        ("A 30-year-old mother of two. Cough.", 30, ""),
        ("Her 60-year-old father had a stroke.", None, ""),
        ("Mother, aged 52, has the same. A 20-year-old man with ataxia.", 20, "male"),
        ("Newborn, born to a 25-year-old woman.", None, ""),
        ("A 4-year-old brought in by her father.", 4, ""),
        ("Man with seizures since age 12.", None, "male"),
        ("A 3-week-old fracture, and 2 years of pain.", None, ""),
        ("A 94-year-old woman.", None, "female"),
    ],
)
def test_age_and_sex_are_the_patients_own(history, age, sex):
    case = proposed(history=history)
    assert (case.age, case.sex, case.history) == (age, sex, history)


@pytest.mark.parametrize(
    ("history", "source", "age", "told"),
    [
        ("Headache.", {"Age": "27", "Sex": "F"}, 27, "27-year-old female patient. Headache."),
        ("A man fell.", {"Age": "3 months", "Sex": "F"}, 0.25, "3-month-old patient. A man fell."),
        ("Headache.", {"Age": 93, "Sex": "male"}, None, "Male patient older than 89. Headache."),
        ("Headache.", {"a": [{"Age": "27"}, {"Age": "50"}], "Sex": "N/A"}, None, "Headache."),
    ],
)
def test_a_history_gains_the_age_and_sex_that_it_lacks(history, source, age, told):
    case = proposed(history=history, extra=source)
    assert (case.age, case.history, "history" in case.proposed) == (age, told, told != history)


def test_the_gained_words_follow_a_corrected_age():
    case = proposed(age=27, sex="male")
    after = BENCHMARK.follow(case, case.model_copy(update={"age": 72}), ProposalContext())
    assert after.history == "72-year-old male patient. Headache."


@pytest.mark.parametrize(
    ("written", "short", "proof"),
    [
        (PARAGRAPH, "Right AICA infarct", "imaging"),
        ("Biopsy-proven sarcoidosis", "Sarcoidosis", "histology"),
        ("The mass was resected. Pathology showed a chordoma.", "Chordoma", "histology"),
        ("E. coli meningitis, confirmed by culture.", "E. coli meningitis", "laboratory"),
        ("St. Louis encephalitis", None, ""),
        ("Astrocytoma. WHO grade 2.", None, ""),
        ("1. Meningioma\n2. Aneurysm", None, ""),
        ("The initial diagnosis was glioma. No biopsy confirmed it.", None, ""),
    ],
)
def test_a_paragraph_gives_its_diagnosis_and_is_kept(written, short, proof):
    case = proposed(diagnosis=written)
    assert (case.diagnosis, case.proof) == (short or written, proof)
    assert case.originals.get("diagnosis") == (short and written)


def test_a_test_that_was_not_done_proves_nothing():
    assert proposed(extra={"Case": {"Diagnosis By": "MRI (biopsy was declined)"}}).proof == "imaging"


@pytest.mark.parametrize(
    ("captions", "side", "region"),
    [
        (["Mass in the right frontal lobe with right-to-left shift."], "right", "Frontal lobe"),
        (["Left temporal lobe mass compressing the right cerebral peduncle."], "left", "Temporal lobe"),
        (["Cyst in the L kidney. The right kidney is normal."], "left", "Kidney"),
        (["No lesion in the left thalamus. Right thalamic lesion."], "right", "Thalamus"),
        (["Axial plane (left) shows a parietal lobe lesion."], None, "Parietal lobe"),
        (["Putaminal haemorrhage in a man with left hemiparesis."], None, "Basal ganglia"),
        (["Left frontal lobe mass.", "Right frontal lobe mass."], None, "Frontal lobe"),
        (["Right kidney cysts. Similar changes on the left."], None, "Kidney"),
        (["Right kidney mass, and a smaller one in the contralateral kidney."], None, "Kidney"),
        (["Thalamic lesions, right greater than left."], None, "Thalamus"),
        (["Bilateral thalamic lesions."], "bilateral", "Thalamus"),
        (["A pineal mass."], "midline", "Pineal region"),
        (["Disc extrusion at L4-L5."], None, "Lumbar spine"),
        (["T2 and T1 images show a bright lesion."], None, ""),
        (["A lesion in the liver.", "A lesion in the spleen."], None, ""),
    ],
)
def test_the_side_is_the_lesions_or_empty(captions, side, region):
    site = proposed(*captions, history="Right arm weakness.").site
    assert (site.side, site.region) == (side, region)


def test_a_diagnosis_that_its_captions_contradict_gives_choices():
    case = proposed("Right frontal lobe mass.", diagnosis="Left frontal abscess")
    assert case.site.side is None
    assert [each.values["side"] for each in BENCHMARK.candidates(case)["side"]] == [
        "left",
        "right",
        "bilateral",
    ]
    assert BENCHMARK.passages(case)["region"] == "Left frontal abscess"


def test_a_sources_own_site_stays():
    site = Site(side="left", side_wording="L", region="Pons")
    case = proposed("Right frontal lobe mass.", site=site)
    assert case.site == site
    assert not {"side", "region"} & case.proposed.keys()


@pytest.mark.parametrize(
    ("written", "entries"),
    [
        (
            "•  Tumour (glioma, lymphoma)\nCyst (e.g. a, b etc.)",
            ["Tumour (glioma, lymphoma)", "Cyst (e.g. a, b etc.)"],
        ),
        ("1. Glioma 2. Lymphoma", ["Glioma", "Lymphoma"]),
        ("--Glioma\r\n\r\n- 22q11 deletion", ["Glioma", "22q11 deletion"]),
        (
            "Infection, including fungal, Glioma (low, high)",
            ["Infection, including fungal", "Glioma (low, high)"],
        ),
    ],
)
def test_a_list_is_split_outside_its_brackets(written, entries):
    assert entries_in(written) == entries


@pytest.mark.parametrize(
    ("written", "clean"),
    [
        ("The differential includes glioma, lymphoma, and metastasis.", ("Glioma", "Lymphoma", "Metastasis")),
        ("Abscess\nGlioma - unlikely at this age\nglioma\nN/A", ("Glioma",)),
        ("The findings are pathognomonic", ()),
    ],
)
def test_a_differential_is_cleaned(written, clean):
    assert proposed(differential=entries_in(written)).differential == clean


@pytest.mark.parametrize(
    ("diagnosis", "caption", "side", "region"),
    [
        ("Herpes simplex encephalitis", "A mass at the right carotid bifurcation.", None, ""),
        ("Wernicke encephalopathy", "A mass filling the left porus acusticus.", None, ""),
        ("Myxopapillary ependymoma", "A mass in the left parotid gland.", None, ""),
        ("Herpes simplex encephalitis", "Swelling of the left temporal lobe.", "left", "Temporal lobe"),
        ("Osteomyelitis", "A lesion in the left frontal bone.", "left", "Skull vault"),
    ],
)
def test_a_site_is_not_taken_from_findings_of_another_disease(diagnosis, caption, side, region):
    site = proposed(caption, diagnosis=diagnosis).site
    assert (site.side, site.region) == (side, region)


def test_a_level_is_offered_only_in_its_own_part_of_the_spine():
    case = proposed("Lesions in the thoracic spine and lumbar spine, including T12.", "A paraspinal mass.")
    labels = [each.label for each in BENCHMARK.candidates(case)["region"]]
    assert "Lumbar spine" in labels
