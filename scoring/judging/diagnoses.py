"""Grading one diagnosis against a case's reference."""

from scoring.judging.reference import DiagnosisReference, Judgement
from scoring.spelling import WORD, stem


def _words(text: str) -> frozenset[str]:
    return frozenset(map(stem, WORD.findall(text[:600])))


def grade_diagnosis(answer: str, reference: DiagnosisReference) -> Judgement:
    words = _words(answer)
    if words and words == _words(reference.diagnosis):
        return Judgement(3, True, "Names the reference.")
    for grade in (3, 2, 1):
        if words and words in map(_words, reference.rubric.examples[grade]):
            return Judgement(grade, True, f"The rubric gives this answer grade {grade}.")
    if words and words in map(_words, reference.differential):
        return Judgement(1, True, "Another entry of the reference differential.")
    return Judgement(0, False, "Matches neither the reference nor its differential.")
