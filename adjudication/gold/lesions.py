"""A case's settled answers about its key images."""

from typing import NamedTuple

from adjudication.gold.case_data import placement_of
from adjudication.gold.labels import CaseGold, Label
from adjudication.gold.placement import Placement
from adjudication.gold.questions import picture_of
from cases.evidence import Evidence, Picture
from scoring.boxes import Box
from scoring.gold import Provenance
from scoring.values import Value


class GoldLesion(NamedTuple):
    unit: Evidence
    picture: Picture
    # A list of boxes, "none" or "diffuse".
    value: Value
    provenance: Provenance
    # None only for answers from a release that was written without it.
    placement: Placement | None
    label: Label

    @property
    def boxes(self) -> list[Box]:
        return [] if isinstance(self.value, str) else self.value


def gold_lesions(case: CaseGold) -> list[GoldLesion]:
    """In the order of the case's pictures, asked or not."""
    return [
        GoldLesion(
            *shown, label.gold.value, provenance, placement_of([*label.answers, *label.rulings]), label
        )
        for label in case.labels.values()
        if label.kind.about == "picture"
        and (provenance := label.gold.provenance)
        and (shown := picture_of(case.data.record, label.subject.id))
    ]
