"""One trajectory's grades, according to a judge or a mix of judges."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from adjudication.benchmarks.workup.questions import trajectory as kinds
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.trajectories.records import VerdictRecord
from scoring.gold import Provenance
from scoring.protocol import AUTOMATIC_JUDGES
from scoring.text import normalise
from scoring.workups import Grades, Label, label_for

JUDGES = ("best", "physicians", *AUTOMATIC_JUDGES)
UNGRADED = "ungraded"
_GRADE_FOR_LABEL = {"E": 3, "A": 1, "U": 0}
# From the least trusted. A figure takes the name of the weakest label that it rests on.
_SOURCES = (
    UNGRADED,
    *reversed(AUTOMATIC_JUDGES),
    *("proposed", "accepted", "simulated", "imported", "physicians", "by_definition"),
)
_TRUST = {source: rank for rank, source in enumerate(_SOURCES)}


class Said(NamedTuple):
    """The answer to one question, and who gave it."""

    value: str | None
    source: str


NOT_JUDGED = Said(None, UNGRADED)


@dataclass(frozen=True)
class Judged:
    grades: Grades
    # How many grades came from each source.
    mix: Counter[str]
    # The source of each, by the question's kind and subject.
    sources: dict[tuple[str, str], str]
    # The versions of those of Workup's own judges that were consulted.
    versions: dict[str, str]
    # An imported judge graded against a reference that gold has since changed.
    outdated: bool


def weakest(sources: Iterable[str]) -> str | None:
    return min(sources, key=_TRUST.__getitem__, default=None)


def automatic_judges(case: CaseGold, judge: str) -> Sequence[str]:
    """Those that the judge draws on, in order."""
    if judge != "best":
        return [judge] if judge in AUTOMATIC_JUDGES else []
    chosen = case.data.protocol.fallback_judge
    return [chosen] if chosen else AUTOMATIC_JUDGES


def judge_trajectory(case: CaseGold, trajectory: TrajectoryData, judge: str) -> Judged:
    own, imported = _consulted(case, trajectory, judge)
    given = trajectory.verdicts[imported] if imported else None
    remarked = {
        (remark.kind, remark.subject): (remark.score, name)
        for name in reversed(own)
        for remark in trajectory.verdicts[name].remarks
    }
    asks_physicians = judge in ("best", "physicians")
    sources: list[str] = []
    by_question: dict[tuple[str, str], str] = {}

    def found(kind: QuestionKind, subject: str, as_imported: int | None) -> int | None:
        """The grade, unless it is the imported judge's or there is none."""
        grade: tuple[int, str] | None = remarked.get((kind.name, subject))
        if asks_physicians:
            if settled := case.grade(kind, subject):
                grade = int(settled[0]), settled[1].value
        elif own and (defined := kind.by_definition(case.reference, subject)) is not None:
            grade = int(defined), Provenance.BY_DEFINITION.value
        sources.append(grade[1] if grade else UNGRADED if as_imported is None else imported)
        by_question[kind.name, subject] = sources[-1]
        return grade[0] if grade else None

    def final(kind: QuestionKind, subject: str, as_imported: int | None) -> int | None:
        grade = found(kind, subject, as_imported)
        return as_imported if grade is None else grade

    record = trajectory.record
    texts = list(dict.fromkeys(normalise(text) for turn in record.turns for text in turn.diagnoses))
    fallback = imported_grades(given, texts) if given else Grades()
    by_text, labels = dict(fallback.by_text), dict(fallback.labels)
    for text in texts:
        if (grade := found(kinds.DIAGNOSIS_GRADE, text, by_text.get(text))) is not None:
            by_text[text], labels[text] = grade, label_for(grade)
    diagnosis = final(kinds.DIAGNOSIS_GRADE, normalise(record.final.diagnoses[0]), fallback.diagnosis)
    location = differential = None
    if not trajectory.settings.is_final_answer:
        location = final(kinds.LOCATION_GRADE, kinds.location_subject(record), fallback.location)
        differential = final(kinds.DIFFERENTIAL_GRADE, kinds.list_subject(record), fallback.differential)
    return Judged(
        Grades(diagnosis, location, differential, by_text, labels),
        Counter(sources),
        by_question,
        {name: trajectory.verdicts[name].version for name in own if name in sources or name == judge},
        outdated=imported in sources and _reference_moved(case, trajectory),
    )


def imported_grades(verdict: VerdictRecord, texts: Sequence[str]) -> Grades:
    """As in the benchmark's own code, a missing label is U, and a missing grade follows the label."""
    labels: dict[str, Label] = {text: verdict.labels.get(text, "U") for text in texts}
    by_text = {text: verdict.grades.get(text, _GRADE_FOR_LABEL[label]) for text, label in labels.items()}
    return Grades(verdict.diagnosis, verdict.location, verdict.differential, by_text, labels)


def _consulted(case: CaseGold, trajectory: TrajectoryData, judge: str) -> tuple[list[str], str]:
    """Workup's own judges in order, and the imported one that has the last word, if there is one.

    An own judge grades answer by answer, so the next fills its gaps. An imported one is taken whole.
    """
    own: list[str] = []
    for name in automatic_judges(case, judge):
        if verdict := trajectory.verdicts.get(name):
            if not verdict.version:
                return own, name
            own.append(name)
    return own, ""


def _reference_moved(case: CaseGold, trajectory: TrajectoryData) -> bool:
    return any(
        of(trajectory.seen) != of(case.reference) for of in (kinds.reference_diagnoses, kinds.reference_sites)
    )
