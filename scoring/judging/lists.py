"""Grading a final list of diagnoses, whose first entry leads."""

from collections.abc import Sequence

from scoring.judging.clauses import MAX_LENGTH, parse
from scoring.judging.diagnoses import accounts_for, differential_entry, grade_diagnosis
from scoring.judging.marking_scheme import scheme_of
from scoring.judging.reference import DiagnosisReference, Judgement, doubted
from scoring.text import is_padding

_MAX_ENTRIES = 20


def grade_list(answers: Sequence[str], reference: DiagnosisReference) -> Judgement:
    found = _grade_entries(answers[:_MAX_ENTRIES], reference)
    if found.sure and (
        len(answers) > _MAX_ENTRIES or not all(accounts_for(each, reference) for each in answers)
    ):
        return doubted(found)
    return found


def _grade_entries(answers: Sequence[str], reference: DiagnosisReference) -> Judgement:
    grades = [grade_diagnosis(answer, reference) for answer in answers]
    best = max(grades, key=lambda grade: grade.score, default=Judgement(0, True, ""))
    if grades and grades[0].score == 3:
        return _grade_rest(answers[1:], grades, reference)
    if best.score >= 2:
        found = "The reference is listed, but does not lead." if best.score == 3 else "A near miss is listed."
        return Judgement(2, best.sure and (best.score == 3 or grades[0].sure), found)
    acceptable = _acceptable(answers, grades, reference)
    if acceptable:
        reason = f"Lacks the reference; {acceptable} of {len(answers)} entries are acceptable."
        return Judgement(1, acceptable > 1 and all(grade.sure for grade in grades), reason)
    return Judgement(0, all(grade.sure for grade in grades), "No entry is the reference or acceptable.")


def _grade_rest(rest: Sequence[str], grades: list[Judgement], reference: DiagnosisReference) -> Judgement:
    lead, *others = grades
    acceptable = _acceptable(rest, others, reference)
    if not scheme_of(reference).differential:
        if any(not is_padding(answer[:MAX_LENGTH]) for answer in rest):
            return Judgement(
                3, False, "The reference leads. The case has no differential to judge the rest by."
            )
        return Judgement(2, False, "The reference leads, but nothing else is listed.")
    # A differential of one other disease cannot fill most of a list.
    possible = len({entry.text for entry in scheme_of(reference).differential})
    needed = min(len(rest) // 2 + 1, possible)
    doubtful = [grade.score > 0 for grade in others if not grade.sure]
    reason = f"The reference leads, and {acceptable} of the other {len(rest)} entries are acceptable."
    if acceptable >= needed:
        return Judgement(3, lead.sure and acceptable - sum(doubtful) >= needed, reason)
    return Judgement(2, lead.sure and acceptable + doubtful.count(False) < needed, reason)


def _acceptable(answers: Sequence[str], grades: Sequence[Judgement], reference: DiagnosisReference) -> int:
    """How many different diseases, besides the reference, are in the differential or earn marks."""
    found: set[object] = set()
    for answer, grade in zip(answers, grades, strict=True):
        if grade.score == 3:
            continue
        if entry := differential_entry(answer, reference):
            found.add(entry)
        elif grade.score:
            found.add(tuple(said.diseases or said.words for _, said in parse(answer).readings[0]))
    return len(found)
