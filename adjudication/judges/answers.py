"""The answers of a trajectory that take a grade."""

from collections.abc import Iterator
from typing import NamedTuple

from adjudication.benchmarks.workup.questions import trajectory as kinds
from adjudication.gold.case_data import QuestionKey, TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from cases.records import BaseCase
from scoring.text import normalise

GRADE_KINDS = (kinds.DIAGNOSIS_GRADE, kinds.LOCATION_GRADE, kinds.DIFFERENTIAL_GRADE)


class Answer(NamedTuple):
    kind: QuestionKind
    subject: str
    # As they were written: one diagnosis; a side, region and substructure; or a list's entries.
    # A finding comes after the reference's diagnosis that it was given for.
    parts: tuple[str, ...]
    # For a match, what it is chosen from. A remark's score is a place among these.
    choices: tuple[str, ...] = ()

    def key_in(self, case: CaseGold) -> QuestionKey:
        return QuestionKey(self.kind.name, self.subject, case.bases[self.kind.name])


def answers_in(trajectory: TrajectoryData) -> Iterator[Answer]:
    """The final diagnosis, location and list, and then each other diagnosis once, from the last turn back."""
    record = trajectory.record
    written: dict[str, str] = {}
    for turn in reversed(record.turns):
        for entry in turn.differential:
            written.setdefault(normalise(entry.diagnosis), entry.diagnosis)
    final, *others = (Answer(kinds.DIAGNOSIS_GRADE, subject, (text,)) for subject, text in written.items())
    yield final
    if not trajectory.settings.is_final_answer:
        place = record.location
        site = (place.laterality, place.region, place.substructure)
        yield Answer(kinds.LOCATION_GRADE, kinds.location_subject(record), site)
        yield Answer(kinds.DIFFERENTIAL_GRADE, kinds.list_subject(record), tuple(record.final.diagnoses))
    yield from others


def answers_to_judge(trajectory: TrajectoryData, reference: BaseCase) -> list[Answer]:
    """Those that have no grade by definition."""
    return [
        each for each in answers_in(trajectory) if each.kind.by_definition(reference, each.subject) is None
    ]
