"""How one trajectory was marked, as its page shows it. Each kind's ``markings`` says what the lines are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from scoring.judge_names import is_automatic


class MarkingLine(NamedTuple):
    words: str
    source: str = ""
    reason: str = ""
    # The question's row on the case's page.
    anchor: str = ""
    is_unsure: bool = False


@dataclass(frozen=True)
class Marking:
    title: str
    text: str
    lines: Sequence[MarkingLine]
    # Whether it belongs to the one before.
    is_part: bool = False


def settled_line(
    case: CaseGold, kind: QuestionKind, subject: str, words: str, source: str, reason: str = ""
) -> MarkingLine:
    label = case.labels.get((kind.name, subject))
    is_listed = label and label.is_current and not is_automatic(source)
    return MarkingLine(words, source.replace("_", " "), reason, label.anchor if label and is_listed else "")


def settled_answers(case: CaseGold, trajectory: TrajectoryData[Any]) -> Iterator[Marking]:
    """For a kind with no markings of its own: each question about the trajectory, and what is settled."""
    for label in case.current:
        own = [each for each in label.subjects if each.trajectory and each.trajectory.run == trajectory.run]
        if own:
            kind, subject, line = label.kind, label.subject.id, MarkingLine("Not judged")
            if settled := case.grade(kind, subject):
                words = kind.described(case.reference, subject, settled[0], case.reference.keys)
                line = settled_line(case, kind, subject, words, settled[1].value)
            yield Marking(kind.title, own[0].text, [line])
