import pytest

from adjudication.benchmarks.explained.matching import match_diagnosis
from scoring.judging.diagnoses import grade_diagnosis, grade_list
from scoring.judging.lexicon import data_lines
from scoring.judging.reference import DiagnosisReference, Rubric


def graded(answer, diagnosis):
    found = grade_diagnosis(answer, DiagnosisReference(diagnosis))
    return found.score, found.sure


def both_ways(pair):
    one, other = pair.split("/")
    return [(one, other), (other, one)]


@pytest.mark.parametrize(
    "pair",
    [
        "Hypokalemia/Hypocalcemia",
        "Hypokalaemic periodic paralysis/Hypocalcemic periodic paralysis",
        "Hypokalemai/Hypocalcemia",
        "Hypophosphataemia/Hypophosphatasia",
        "Congenital rubella/Congenital rubeola",
        "Tetany/Tetanus",
        "Tettany/Tetanus",
        "Ileus/Ileum",
        "Lymphoma of the ileum/Lymphoma of the ilium",
        "Meningioma/Meningitis",
        "Nephritic syndrome/Nephrotic syndrome",
        "Diverticular disease/Diverticulitis",
        "Wermer syndrome/Werner syndrome",
        "Vitamin K deficiency/Vitamin C deficiency",
        "Vitamin A deficiency/Vitamin D deficiency",
        "Hepatitis A/Hepatitis B",
        "Protein S deficiency/Protein C deficiency",
        # No table has both words of these.
        "Hyperuricaemia/Hyperuricuria",
        "Hyperechoic nodule/Hypoechoic nodule",
        "Angiomyoma/Angiomyxoma",
        "Ureterocele/Urethrocele",
        "Esotropia/Exotropia",
        "Photokeratitis/Photodermatitis",
        "Sphingolipid/Sphingolipidosis",
    ],
)
def test_another_diagnosis_that_is_spelt_almost_alike_is_not_the_reference(pair):
    for answer, reference in both_ways(pair):
        assert graded(answer, reference)[0] < 3
        assert match_diagnosis(answer, [reference]).choice is None


def test_no_listed_twin_earns_full_marks_for_another():
    lines = [line.split() for line in data_lines("twins")]
    pairs = [(one, other) for words in lines for one in words for other in words if one != other]
    assert [pair for pair in pairs if graded(*pair)[0] == 3] == []


@pytest.mark.parametrize(
    "pair",
    [
        "Hypokalaemia/Hypokalemia",
        "Hypocalcaemia/Hypocalcemia",
        "Amenorrhoea/Amenorrhea",
        "Orthopnoea/Orthopnea",
        "Hypokalaemic paralysis/Hypokalemia paralysis",
        "Ileal perforation/Perforation of the ileum",
        "Hepatitis A/Hepatitis type A",
        "Pnuemonia/Pneumonia",
        "Apendicitis/Appendicitis",
        "Rubela/Rubella",
        "Tettany/Tetany",
    ],
)
def test_another_spelling_or_a_plain_slip_earns_a_sure_3(pair):
    assert [graded(*each) for each in both_ways(pair)] == [(3, True)] * 2


@pytest.mark.parametrize(
    "pair",
    [
        "Menigioma/Meningioma",
        "Hypocalcmia/Hypocalcaemia",
        "Osteomylitis/Osteomyelitis",
        "Rhabdomyolisis/Rhabdomyolysis",
        "Pheochromcytma/Phaeochromocytoma",
        "Shwannoma/Neurinoma",
        "Hypersomnia/Hypersomia",
    ],
)
def test_any_other_slip_earns_3_but_unsure_since_it_may_be_a_word(pair):
    assert [graded(*each) for each in both_ways(pair)] == [(3, False)] * 2


def test_a_guess_is_named_and_leaves_a_list_or_a_rubrics_example_unsure_too():
    reference = DiagnosisReference("Meningioma", ("Schwannoma",))
    assert "“menigioma”" in grade_diagnosis("Left Menigioma", reference).reason
    assert grade_list(["Meningioma", "Schwannoma"], reference).sure
    assert not grade_list(["Menigioma", "Schwannoma"], reference).sure
    by_rubric = DiagnosisReference("Gout", rubric=Rubric(examples=((), (), (), ("Menigioma",))))
    assert [grade_diagnosis(answer, by_rubric).sure for answer in ("Meningioma", "Acute gout")] == [
        False,
        True,
    ]


def test_a_slip_that_the_grade_does_not_rest_on_leaves_it_sure():
    assert graded("Meningioma with calcifcation", "Meningioma") == (3, True)
    assert graded("Left menigioma", "Menigioma") == (3, True)
