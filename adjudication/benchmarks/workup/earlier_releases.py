"""The marks that format 1 put in the row of the gold location, although nobody adjudicated them."""

from collections.abc import Iterator
from typing import Any

from adjudication.gold.case_data import AnswerData, StoredMark
from adjudication.gold.labels import CaseGold, Label, label_rows
from adjudication.releases.contents.spec import EarlierFormat
from adjudication.trajectories.records import FINAL_ANSWER
from cases.formats.found_pictures import image_path

# The questions with which a mark could be given.
_READERS_MARK = ("laterality", "region")
_ADJUDICATORS_MARK = (*_READERS_MARK, "substructure", "other_sites", "diagnosis")


def _labels_with_marks(case: CaseGold) -> list[dict[str, Any]]:
    rows, location = label_rows([case]), _location_label(case)
    for row, label in zip(rows, case.current, strict=True):
        if label is location and label.gold.state.settled and (marks := _mark_rows(case)):
            row["marks"] = marks
    return rows


def _location_label(case: CaseGold) -> Label | None:
    """The one label that carries the marks, whichever question each was given with."""
    labels = (case.labels.get((name, "")) for name in _ADJUDICATORS_MARK)
    return next((label for label in labels if label and label.is_current), None)


def _mark_rows(case: CaseGold) -> list[dict[str, Any]]:
    return [
        row | {"provenance": entry.source.value, "person": entry.person, "answer": None, "ruling": None} | id_
        for entry, id_ in _behind_gold(case)
        for mark in entry.marks
        if (row := _mark_row(case, mark))
    ]


def _behind_gold(case: CaseGold) -> Iterator[tuple[AnswerData, dict[str, int]]]:
    site = [case.labels[name, ""] for name in _READERS_MARK]
    # A reader who has the side but not the region has marked something else.
    differing = {
        answer.person
        for label in site
        for answer in label.gold.answers
        if not label.gold.state.settled
        or label.kind.value_type.identity(answer.value) != label.kind.value_type.identity(label.gold.value)
    }
    for label in site:
        agreeing = {answer.id for answer in label.gold.answers if answer.person not in differing}
        yield from ((entry, {"answer": entry.id}) for entry in label.answers if entry.id in agreeing)
    for label in (case.labels[name, ""] for name in _ADJUDICATORS_MARK):
        if ruling := label.gold.ruling:
            yield from ((entry, {"ruling": entry.id}) for entry in label.rulings if entry.id == ruling.id)


def _mark_row(case: CaseGold, mark: StoredMark) -> dict[str, Any] | None:
    if not (found := mark.found_in(case.reference)):
        return None
    unit, image = found
    if unit.stack and unit.stack.sha256 == image:
        pictures = [each for each in unit.images if each.key and each.key.frame == mark.frame]
    else:
        pictures = [each for each in unit.images if each.sha256 == image]
    return {
        "evidence": unit.key,
        "image": image,
        "frame": mark.frame,
        **_box(mark, 1, 1),
        "patient": mark.patient and mark.patient.model_dump(mode="json"),
        "pictures": [
            {"name": each.name, "path": image_path(case.data.case_id, each), **_box(mark, *mark.stretch)}
            for each in pictures
        ],
    }


def _box(mark: StoredMark, wider: float, taller: float) -> dict[str, float]:
    return {
        "x": round(mark.x * wider, 2),
        "y": round(mark.y * taller, 2),
        "width": round(mark.width * wider, 2),
        "height": round(mark.height * taller, 2),
    }


EARLIER_FORMAT = EarlierFormat(version=1, sheet_setting=FINAL_ANSWER, labels=_labels_with_marks)
