"""One trajectory's grades, according to a judge or a mix of judges."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from adjudication.review.derivation import trajectory_kinds as kinds
from adjudication.review.derivation.dossier import Attempt
from adjudication.review.derivation.kind import Kind
from adjudication.review.derivation.labels import CaseGold
from adjudication.trajectories.records import VerdictRecord
from scoring.protocol import AUTOMATIC_JUDGES
from scoring.text import normalise
from scoring.workups import Grades, Label, label_for

JUDGES = ("best", "physicians", *AUTOMATIC_JUDGES)
UNGRADED = "ungraded"
_GRADE_FOR_LABEL = {"E": 3, "A": 1, "U": 0}


@dataclass(frozen=True)
class Judged:
    grades: Grades
    # How many grades came from each source.
    mix: Counter[str]
    # An automatic judge graded against a reference that gold has since changed.
    outdated: bool


def judge_attempt(case: CaseGold, attempt: Attempt, judge: str) -> Judged:
    automatic = next((name for name in _automatic_judges(case, judge) if name in attempt.verdicts), "")
    record = attempt.record
    texts = list(dict.fromkeys(normalise(text) for turn in record.turns for text in turn.diagnoses))
    fallback = _as_grades(attempt.verdicts[automatic], texts) if automatic else Grades()
    mix: Counter[str] = Counter()

    def settled(kind: Kind, subject: str, otherwise: int | None) -> int | None:
        found = case.grade(kind, subject) if judge in ("best", "physicians") else None
        mix[found[1].value if found else UNGRADED if otherwise is None else automatic] += 1
        return int(found[0]) if found else None

    def final(kind: Kind, subject: str, otherwise: int | None) -> int | None:
        if attempt.settings.is_final_answer and kind is not kinds.DIAGNOSIS_GRADE:
            return None
        grade = settled(kind, subject, otherwise)
        return otherwise if grade is None else grade

    by_text, labels = dict(fallback.by_text), dict(fallback.labels)
    for text in texts:
        if (grade := settled(kinds.DIAGNOSIS_GRADE, text, by_text.get(text))) is not None:
            by_text[text], labels[text] = grade, label_for(grade)
    grades = Grades(
        diagnosis=final(kinds.DIAGNOSIS_GRADE, normalise(record.final.diagnoses[0]), fallback.diagnosis),
        location=final(kinds.LOCATION_GRADE, kinds.location_subject(record), fallback.location),
        differential=final(kinds.DIFFERENTIAL_GRADE, kinds.list_subject(record), fallback.differential),
        by_text=by_text,
        labels=labels,
    )
    moved = any(
        of(attempt.seen) != of(case.reference) for of in (kinds.reference_diagnoses, kinds.reference_sites)
    )
    return Judged(grades, mix, outdated=moved and mix[automatic] > 0)


def _automatic_judges(case: CaseGold, judge: str) -> Sequence[str]:
    if judge != "best":
        return [judge]
    chosen = case.dossier.protocol.fallback_judge
    return [chosen] if chosen else AUTOMATIC_JUDGES


def _as_grades(verdict: VerdictRecord, texts: list[str]) -> Grades:
    """As in the benchmark's own code, a missing label is U, and a missing grade follows the label."""
    labels: dict[str, Label] = {text: verdict.labels.get(text, "U") for text in texts}
    by_text = {text: verdict.grades.get(text, _GRADE_FOR_LABEL[label]) for text, label in labels.items()}
    return Grades(verdict.diagnosis, verdict.location, verdict.differential, by_text, labels)
