import pytest
from hypothesis import given
from hypothesis import strategies as st

from adjudication.benchmarks.workup.records import WorkupCase
from cases.checks.leaks import leaks
from cases.evidence import Evidence, Picture
from cases.vocabulary import groups


def leaked(diagnosis, history, **fields):
    record = WorkupCase(history=history, diagnosis=diagnosis, **fields)
    return [history[start:end] for leak in leaks(record) for start, end in leak.spans]


@pytest.mark.parametrize(
    ("diagnosis", "history"),
    [
        ("Glioblastoma, IDH-wildtype", "Known <GBM>."),
        ("Left temporal glioblastoma", "Resected <GLIOBLASTOMA> last year."),
        ("GBM", "Known <glioblastoma>."),
        ("Haemangioblastoma", "Two <hemangioblastomas> were removed."),
        ("Hemangioblastoma", "Two <haemangioblastomata> were removed."),
        ("Leukoencephalopathy", "Known <leuco-encephalopathy>."),
        ("Arteriovenous malformation", "An <arterio-venous malformation> was seen."),
        ("Moya-moya disease", "Sister with <moyamoya>."),
        ("Cerebral metastases", "Query <metastasis>."),
        ("Craniopharyngioma", "Treated <craniopharingioma>."),
        ("Meningioma", "Follow-up of <menigioma>."),
        ("Vestibular schwannoma", "Referred with an <acoustic neuroma>."),
        ("Fahr disease", "Father had <Fahr’s>."),
        ("Behçet's disease", "Known <Behcet syndrome>."),
        ("Creutzfeldt–Jakob disease", "Suspected <Jakob-Creutzfeldt>."),
        ("Carotid artery dissection", "A <dissection of the left carotid artery>."),
        ("Renal infarct", "Query <infarction of the kidney>."),
        ("Methanol intoxication with putaminal necrosis", "Admitted with <methanol poisoning>."),
        ("Methanol intoxication with putaminal necrosis", "He drank <methanol>."),
        ("Metronidazole toxicity", "On <metronidazole> for weeks."),
        ("Seizures due to neurocysticercosis", "Seizures. Treated for <cysticercosis>."),
        ("Multiple sclerosis", "She has <MS>, and a TE of 90 ms."),
        ("Neurofibromatosis type I", "Known <NF-1>."),
        ("Cavernoma", "A <cavernous malformation>."),
        ("Arteriovenous malformation", "Two <AVMs>."),
        ("Calcifying pseudoneoplasm of the neuraxis (CAPNON)", "Biopsy showed <capnon>."),
        ("Sclerosing angiomatoid nodular transformation", "Query <SANT>."),
        ("Gastric bezoar", "A known <bezoar>."),
        ("Lung adenocarcinoma", "Known <lung cancer>."),
        ("Lung adenocarcinoma", "Biopsy showed <adenocarcinoma>."),
        ("Budd-Chiari syndrome", "Known <Budd-Chiari>."),
        ("Hereditary spastic paraplegia", "Known <spastic paraplegia>."),
        ("Eagle syndrome", "Query <Eagle's syndrome>."),
        ("SUBDURAL HEMATOMA", "A <subdural haemorrhage>."),
        ("Glioblastoma", "Glio. <Glio\u00adblastoma>."),
    ],
)
def test_another_name_or_spelling_is_a_leak(diagnosis, history):
    expected = history[history.index("<") + 1 : history.index(">")]
    assert leaked(diagnosis, history.replace("<", "").replace(">", "")) == [expected]


@pytest.mark.parametrize(
    ("diagnosis", "history"),
    [
        ("Left temporal glioblastoma", "Left temporal headache, and a mass."),
        ("Multiple sclerosis", "Ms Doe has multiple episodes. Latency 120 ms."),
        ("Multiple sclerosis", "Multiple areas of sclerosis in the ribs."),
        ("Posterior reversible encephalopathy syndrome", "Presents with encephalopathy; blood pres. high."),
        ("Meningioma", "Meningitis as a child."),
        ("Hyperparathyroidism", "Known hypoparathyroidism."),
        ("Takayasu arteritis", "Known arthritis, and normal arteries."),
        ("Cerebral toxoplasmosis in AIDS", "Known AIDS."),
        ("Brain metastases from melanoma", "A melanoma was excised."),
        ("Giant cell tumour", "A germ cell tumour."),
        ("Carotid dissection", "After a neck dissection."),
        ("Achilles rupture", "Pain over the Achilles."),
        ("Down syndrome", "She fell down."),
        ("Acute ischaemic stroke", "Acute weakness. Ischaemic heart disease."),
        ("Headache due to colloid cyst", "Headache, and a renal cyst."),
        ("Wernicke encephalopathy", "Wernicke's aphasia."),
        ("Gastrointestinal stromal tumour", "The gist is gastrointestinal bleeding."),
        ("Chiari malformation", "Budd-Chiari syndrome."),
        ("Pulmonary embolism", "PE: chest clear."),
        ("Aneurysmal bone cyst", "An aortic aneurysm."),
        ("", "Headache."),
        ("Glioblastoma", ""),
    ],
)
def test_anatomy_symptoms_settings_and_look_alikes_are_no_leak(diagnosis, history):
    assert leaked(diagnosis, history) == []


def test_each_listed_synonym_gives_away_the_first_of_its_line():
    missed = [
        (line[0], name) for line in groups("synonyms") for name in line if not leaked(line[0], f"Has {name}.")
    ]
    assert missed == []


def test_answers_that_earn_full_marks_are_leaks_and_lesser_ones_are_not():
    history = "A bleeding polyp, or Zollinger."
    assert leaked(
        "Gastrinoma", history, diagnosis_examples={"3": ("Zollinger syndrome",), "2": ("Polyp",)}
    ) == ["Zollinger"]
    assert leaked("Gastrinoma", history, diagnosis_rubric={"3": "Such as “Zollinger”."}) == ["Zollinger"]


def test_only_what_an_agent_sees_can_leak():
    picture = Picture(name="glioblastoma.png", sha256="a")
    evidence = (
        Evidence(id="u1", key="Biopsy", text="Result | glioblastoma"),
        Evidence(id="u2", key="MRI", acquisition="GBM protocol", pictures=(picture,)),
        Evidence(id="u3", key="CT", caption="Glioblastoma", findings=("Glioblastoma",), pictures=(picture,)),
        Evidence(id="u4", key="Later", text="Glioblastoma", time_past=-3.0),
    )
    found = list(
        leaks(WorkupCase(title="Glioblastoma", history="", diagnosis="Glioblastoma", evidence=evidence))
    )
    assert [leak.message.split(" gives")[0] for leak in found] == [
        "“glioblastoma” in the text of Biopsy",
        "“GBM” in the description of MRI",
    ]
    assert all(leak.blocks and not leak.redactable for leak in found)


@given(st.text(), st.text())
def test_any_text_gives_spans_inside_the_history(diagnosis, history):
    assert all(leaked(diagnosis, f"{history} {diagnosis}"))
