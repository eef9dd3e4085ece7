"""Grading a final list of diagnoses, whose first entry leads."""

from collections.abc import Sequence

from scoring.judging.diagnoses import grade_diagnosis
from scoring.judging.reference import DiagnosisReference, Judgement


def grade_list(answers: Sequence[str], reference: DiagnosisReference) -> Judgement:
    grades = [grade_diagnosis(answer, reference).score for answer in answers]
    if grades[:1] == [3] and 2 * sum(grade > 0 for grade in grades[1:]) > len(grades) - 1:
        return Judgement(3, False, "The reference leads, and most of the rest are acceptable.")
    return Judgement(min(2, max(grades, default=0)), False, "Graded by its best entry.")
