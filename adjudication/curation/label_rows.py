"""A case's labels as its page shows them: evidence by its title and picture, and never by a hash."""

from dataclasses import dataclass

from adjudication.gold.questions import QuestionKind, Subject, picture_of
from adjudication.review.panes import titles_in
from cases.records import BaseCase
from scoring.values import Groups, Keys, Order, Value


@dataclass(frozen=True)
class Pictured:
    """For curation/_pictured.html."""

    title: str
    key: str = ""
    sha256: str = ""


@dataclass(frozen=True)
class Part:
    """One step of the workup, or one group of which any is enough."""

    title: str
    evidence: list[Pictured]


class EvidenceNames:
    def __init__(self, case: BaseCase, keys: Keys) -> None:
        """``keys`` also has the evidence of earlier revisions, which old answers name."""
        self.case, self.keys, titles = case, keys, titles_in(case)
        self.by_id = {unit: Pictured(key) for unit, key in keys.items() if unit not in titles} | {
            unit.id: Pictured(
                titles[unit.id],
                "" if unit.key in titles[unit.id] else unit.key,
                unit.images[0].sha256 if unit.images else "",
            )
            for unit in case.evidence
        }

    def of_subject(self, subject: str) -> Pictured | None:
        """None unless the question is about evidence or a key image."""
        if not (found := picture_of(self.case, subject)):
            return self.by_id.get(subject.partition(":")[0])
        unit, picture = found
        whole = self.by_id[unit.id]
        which = f", image {unit.images.index(picture) + 1}" if len(unit.images) > 1 else ""
        return Pictured(whole.title + which, whole.key, picture.sha256)

    def parts(self, kind: QuestionKind, value: Value | None) -> list[Part]:
        """Empty unless the value is an order or groups."""
        if not value or not isinstance(kind.value_type, Order | Groups):
            return []
        return [
            Part(
                f"Step {number}" if isinstance(kind.value_type, Order) else Groups.heading(units),
                [each for unit, each in self.by_id.items() if unit in units],
            )
            for number, units in enumerate(value, 1)
        ]


def place_in_run(kind: QuestionKind, subject: Subject, *, names_run: bool) -> str:
    """Where a subject that has no words of its own is found. A run's number would give its model away."""
    if not subject.trajectory:
        return ""
    whose = f"Run {subject.trajectory.run}" if names_run else "A trajectory"
    return f"{whose}, turn {subject.turn}" if subject.turn and kind.about != "trajectory" else whose
