"""What holds of the rule judge's grades for any words, whether or not its tables have them."""

import random
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.judging.diagnoses import grade_diagnosis, grade_list
from scoring.judging.diseases import Kind, catalogue
from scoring.judging.lexicon import data_lines
from scoring.judging.locations import grade_location
from scoring.judging.reference import DiagnosisReference, Place, Rubric, SiteReference
from scoring.judging.sites.hierarchy import hierarchy

seeded = settings(max_examples=120, derandomize=True, deadline=None, database=None)
DISEASES = list(catalogue().by_name.values())
ENTITIES = [each for each in DISEASES if each.kind is Kind.ENTITY]
entities = st.sampled_from([each.name for each in ENTITIES])
# No table has these, and no two are spelt alike.
INVENTED = ("quorvex", "zanthrip", "welmurk", "yurdleth", "xibrond", "jastrumb")
invented = st.sampled_from(INVENTED)
TEMPLATES = (
    Rubric(),
    Rubric(
        ("Unrelated.", "Another entry of the differential.", "The right family but the wrong subtype.", "")
    ),
)


def graded(answer, diagnosis, rubric=TEMPLATES[0]):
    return grade_diagnosis(answer, DiagnosisReference(diagnosis, rubric=rubric))


def pairs(*lines):
    return [(answer, line.split(": ")[0]) for line in lines for answer in line.split(": ")[1].split("; ")]


@pytest.mark.parametrize(
    ("answer", "diagnosis"),
    pairs(
        "Pilocytic astrocytoma: Glioblastoma; Gemistocytic astrocytoma",
        "Malignant melanoma: Basal cell carcinoma; Gastric carcinoma; Large cell carcinoma",
        "Glioblastoma: Optic nerve glioma; Astrocytoma, IDH-mutant; Glioma (oligodendroglioma)",
        "Large cell carcinoma: Merkel cell carcinoma",
        "Gastric carcinoma: Gastric leiomyosarcoma",
        "Papillary thyroid carcinoma: Medullary thyroid carcinoma",
        "Mantle cell lymphoma: Burkitt lymphoma; Lymphoblastic lymphoma",
        "Metastatic melanoma: Renal cell carcinoma metastases",
        "Herpes simplex encephalitis: Herpes simplex keratitis",
        "Meckel diverticulum: Meckel cave meningioma; Meckel-Gruber syndrome",
        "Retinal detachment: Vitreous detachment",
        "Von Hippel-Lindau disease: Sporadic haemangioblastoma",
        "Liver pyogenic abscess: Neonatal mastitis with abscess",
        "OEIS (omphalocele, cloacal exstrophy, imperforate anus) complex: Cloacal exstrophy",
        "Parkinson disease: Wolff-Parkinson-White syndrome; Wolff Parkinson White; wolff\u2013parkinson",
        "Cushing disease: Cushing ulcer; Cushing's triad",
        "Cushing disease due to a pituitary adenoma: Cushing ulcer",
        "Pick disease: Niemann-Pick disease",
        "Weber syndrome: Parkes Weber syndrome",
        "Evans syndrome: Evans fracture",
        "Carney complex: Carney triad",
        "Huntington disease: Huntington disease-like 2",
        "Systemic lupus erythematosus: Discoid lupus; Discoid lupus erythematosus",
        "SLE: Discoid lupus",
        "Angina: Ludwig angina; Ludwig's angina; Vincent angina",
        "Stroke: Heat stroke; Sun stroke",
        "Ischaemic stroke: Exertional heat stroke",
        "Nutcracker syndrome: Nutcracker oesophagus",
        "Asthma: Cardiac asthma",
        "Hypertension: Portal hypertension; Ocular hypertension",
        "Urticaria: Urticaria pigmentosa",
        "Renal cell carcinoma: Transitional cell carcinoma of the kidney; Squamous cell carcinoma of kidney",
    ),
)
def test_another_named_disease_gets_at_most_1(answer, diagnosis):
    assert max(graded(answer, diagnosis, rubric).score for rubric in TEMPLATES) <= 1


def test_no_listed_disease_gets_2_for_a_relative_even_if_the_rubric_quotes_their_family():
    relatives = [
        (one, other, family)
        for family in DISEASES
        if family.kind is not Kind.CATEGORY
        for one, other in permutations([each for each in ENTITIES if family in each.lineage], 2)
        if not one.is_related(other)
    ]
    for one, other, family in random.Random(1).sample(relatives, 600):
        rubric = Rubric(("", "", f'The right family but the wrong subtype: "{family.name}".', ""))
        assert graded(one.name, other.name, rubric).score <= 1, (one.name, other.name)


@seeded
@given(st.sampled_from([each for each in ENTITIES if each.families]), invented, st.booleans())
def test_an_unlisted_member_of_the_family_gets_at_most_1(disease, word, is_quoted):
    for family in disease.lineage - {disease}:
        rubric = Rubric(examples=((), (), (family.name,) * is_quoted, ()))
        assert graded(f"{word} {family.name}", disease.name, rubric).score <= 1, family.name


@pytest.mark.parametrize("noun", ["carcinoma", "sarcoma", "lymphoma", "syndrome", "dysplasia", "arthritis"])
def test_two_unlisted_diseases_that_share_a_noun_are_different(noun):
    for one, other in permutations(INVENTED[:3], 2):
        assert graded(f"{one} {noun}", f"{other} {noun}").score <= 1
        assert graded(f"{one} cell {noun}", f"{other} cell {noun}").score <= 1


@pytest.mark.parametrize("name", ["{0}-{1} syndrome", "{1}-{0} syndrome", "{0} {1} disease", "{1} {0}"])
def test_an_eponym_inside_another_name_gets_at_most_1_unless_the_rubric_accepts_that_name(name):
    for eponym in ("Wilson", "Gaucher", "Quorvex"):
        answer, diagnosis = name.format("Zanthrip", eponym), f"{eponym} disease"
        assert graded(answer, diagnosis).score <= 1, answer
        assert graded(answer, diagnosis, Rubric(examples=((), (), (), (answer,)))).score == 3, answer


@pytest.mark.parametrize("diagnosis", ["Angina", "Gout", "Quorvex"])
def test_an_unknown_noun_beside_a_one_word_name_loses_full_marks_unless_the_rubric_accepts_it(diagnosis):
    for answer in (f"Zanthrip {diagnosis}", f"{diagnosis} zanthrip"):
        assert graded(answer, diagnosis).score < 3, answer
        assert graded(answer, diagnosis, Rubric(examples=((), (), (), (answer,)))).score == 3, answer


def test_the_rubrics_description_in_other_words_is_not_another_disease():
    rubric = Rubric(examples=((), (), ("destructive midline skull base tumour",), ()))
    assert graded("Lobulated midline skull base tumour", "Clival chordoma", rubric).score == 2


def test_a_site_that_may_make_another_name_of_an_unlisted_disease_is_not_accounted_for():
    assert not graded("Cardiac asthma", "Asthma").sure
    assert [graded(f"{site} angina", "Angina").score for site in ("Intestinal", "Abdominal")] == [2, 2]


def test_a_rubric_that_names_the_family_may_allow_its_wrong_member():
    rubric = Rubric(("", "", 'A "mitochondrial disorder" of another type.', ""))
    assert [graded("MERRF", "MELAS", each).score for each in (rubric, *TEMPLATES)] == [2, 1, 1]


def test_another_disease_is_no_near_miss_in_a_list_and_no_entry_of_the_differential():
    reference = DiagnosisReference("Pilocytic astrocytoma", ("Malignant melanoma",))
    assert grade_list(["Glioblastoma", "Gout"], reference).score == 1
    assert grade_list(["Pilocytic astrocytoma", "Melanoma"], reference).score == 3
    assert grade_list(["Gout", "Gastric carcinoma"], reference).score <= 1


OPPOSITES = [
    (one.split()[0], other.split()[0])
    for line in ("bilateral | unilateral", "bilateral | left", *data_lines("descriptors"))
    for one, other in permutations(line.split(" | "), 2)
]
# Each of these has no descriptive word in any of its names.
PLAIN = ("meningioma", "basilar aneurysm", "brain metastases", "sarcoidosis", "quorvex disease")


@pytest.mark.parametrize("disease", PLAIN)
def test_a_contradicted_qualifier_gets_at_most_2(disease):
    broad = Rubric(examples=((), (), (), (disease,)))
    for said, wanted in OPPOSITES:
        for answer in (f"{said} {disease}", f"{disease}, {said}", f"{disease} ({said})"):
            assert graded(answer, f"{wanted} {disease}").score <= 2, (answer, wanted)
        assert graded(f"{said} {disease}", f"{wanted} {disease}", broad).score <= 2, (said, wanted)


@seeded
@given(st.sampled_from(PLAIN), st.sampled_from([*INVENTED[1:], *(each for each, _ in OPPOSITES)]))
def test_a_qualifier_that_is_negated_or_replaced_by_an_unknown_word_gets_at_most_2(disease, wanted):
    for answer in (f"non-{wanted} {disease}", f"{disease}, not {wanted}", f"vorplunk {disease}"):
        if wanted != "left" or "not" in answer:
            assert graded(answer, f"{wanted} {disease}").score <= 2, answer


@pytest.mark.parametrize(
    ("answer", "diagnosis"),
    pairs(
        "Bilateral vestibular schwannomas: Unilateral vestibular schwannoma; Left acoustic neuroma",
        "Multiple brain metastases: Solitary brain metastasis; Lone brain metastasis",
        "Giant basilar aneurysm: Small basilar aneurysm; Basilar aneurysm, diminutive",
        "Multiple myeloma: Solitary myeloma",
        "Displaced scaphoid fracture: Undisplaced scaphoid fracture",
        "Haemorrhagic infarct: Infarct without haemorrhage",
        "Appendicitis without perforation: Perforated appendicitis",
        "AQP4-positive NMOSD: AQP4-negative NMOSD",
        "Meningioma with mild oedema: Meningioma with severe oedema",
        "Frontal meningioma: Occipital meningioma; Parietal meningioma",
        "Femoral neck fracture: Femoral shaft fracture",
        "Open tibial fracture: Closed tibial fracture",
        "Stable angina: Unstable angina",
        "Community-acquired pneumonia: Hospital-acquired pneumonia",
        "Relapsing-remitting multiple sclerosis: Primary progressive multiple sclerosis",
        "Haemorrhagic ovarian cyst: Simple ovarian cyst",
    ),
)
def test_the_right_disease_with_a_contradicted_qualifier_gets_2(answer, diagnosis):
    assert graded(answer, diagnosis).score == 2


@pytest.mark.parametrize(
    ("answer", "diagnosis"),
    pairs(
        "Giant basilar aneurysm: Large basilar aneurysm; Giant fusiform basilar aneurysm; Basilar aneurysm",
        "Multiple sclerosis: MS with a solitary plaque",
        "Bilateral subdural haematomas: Left and right subdural haematomas",
        "Acute appendicitis: Retrocaecal appendicitis",
        "Gastric carcinoma: Gastric adenocarcinoma",
        "Cerebellar haemangioblastoma: Vermian haemangioblastoma",
        "Crohn disease: Crohn's ileitis; Fistulising Crohn disease; Imaging suggests Crohn disease",
        "Hirschsprung disease: Short-Segment Hirschsprung Disease",
        "Renal cell carcinoma: Clear cell carcinoma of the kidney; Clear cell renal cell carcinoma",
        "Wilson disease: Neuro-Wilson; Neurological Wilson's",
        "Systemic lupus erythematosus: Lupus nephritis; Neuropsychiatric SLE; Active lupus",
        "Angina: Prinzmetal angina; Unstable angina; Angina pectoris; Exertional angina",
        "Stroke: Left MCA stroke; Embolic stroke; Watershed stroke; Stroke due to heat",
        "Nutcracker syndrome: Renal nutcracker syndrome",
        "Asthma: Bronchial asthma",
        "Thyroiditis: Hashimoto thyroiditis",
        "Pneumothorax: Tension pneumothorax",
        "Gout: Tophaceous gout; Imaging suggests gout",
        "Methanol intoxication: Methanol ingestion; Methanol exposure",
    ),
)
def test_detail_that_contradicts_nothing_is_still_free(answer, diagnosis):
    assert graded(answer, diagnosis).score == 3


def test_the_cases_side_and_the_rubrics_own_answer_count():
    assert grade_diagnosis("Left SDH", DiagnosisReference("Subdural haematoma", side="bilateral")).score == 2
    rubric = Rubric(examples=((), (), (), ("Small meningioma",)))
    assert graded("Small meningioma", "Giant meningioma", rubric).score == 3


PLACINGS = (
    "{1} {0}",
    "{0} {1}",
    "{0} with {1}",
    "{0} ({1})",
    "{0} without {1}",
    "{0} or {1}",
    "{1}-like {0}",
)


@seeded
@given(entities, entities, st.booleans(), invented, st.sampled_from(PLACINGS))
def test_an_unknown_word_in_either_text_leaves_any_grade_unsure(one, other, is_same, word, placing):
    other, padded = one if is_same else other, placing.format(one, word)
    assert not graded(padded, other).sure
    assert not graded(other, padded).sure
    assert not grade_list([other, one, padded], DiagnosisReference(other, (one, "Gout"))).sure


def test_a_qualifier_that_is_left_out_leaves_full_marks_unsure():
    assert graded("Left frontal meningioma", "Meningioma").sure
    assert not graded("Meningioma", "Giant meningioma").sure
    assert not graded("Meningioma", "Parasagittal meningioma").sure


@seeded
@given(st.sampled_from(sorted(hierarchy().sites)), st.permutations(INVENTED))
def test_the_same_holds_of_locations(site, words):
    def located(answer, reference):
        return grade_location(Place("left", answer), SiteReference(Place("left", reference)))

    one, other, *_ = words
    assert located(f"{one} {site}", f"{other} {site}").score <= 2
    assert located(f"focal {site}", f"diffuse {site}").score <= 2
    for padded in (f"{one} {site}", f"{site}, abutting the {one}"):
        assert not located(padded, site).sure
        assert not located(site, padded).sure
