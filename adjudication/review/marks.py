"""Lesion marks: what the room needs for drawing them, and checking them against the images when they come."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from adjudication.gold.case_data import MOST_MARKS, Mark, StoredMark
from adjudication.gold.midline import Midline, assumed_midline, stack_midline
from adjudication.gold.placement import InPatient, Placement
from adjudication.gold.questions import picture_of
from adjudication.review.box_words import has_boxes
from adjudication.review.fragments import pixels_address
from adjudication.review.linked_accounts import latest_by_person
from adjudication.review.models import Answer, Question, Read
from adjudication.review.panes import panes_of, unit_titles
from adjudication.review.replies import merge_drafts
from cases.imaging.frame_values import rendered_size
from cases.imaging.manifest import Manifest, manifest_of_reformat
from cases.picture_sizes import shown_size
from cases.records import BaseCase
from scoring.boxes import SIDES_OF_BOX
from scoring.digests import digest

# How far, in pixels, the browser's rounding may put a mark past the edge.
_SLACK = 0.5


def marked_question(read: Read, questions: Iterable[Question]) -> Question | None:
    """Which of these questions the read's marks go with."""
    panes = panes_of(read.benchmark)
    kinds = panes.adjudicators_mark if read.is_ruling else panes.readers_mark
    by_kind = {question.kind: question for question in questions} if kinds else {}
    return next((by_kind[kind] for kind in kinds if kind in by_kind), None)


def _asks_for_boxes(read: Read, questions: Iterable[Question]) -> bool:
    return any(has_boxes(read.kind(question.kind)) for question in questions)


def marking(read: Read, questions: Collection[Question]) -> dict[str, Any] | None:
    """It holds nothing of the proposal or of anyone's answer, so a blind reader may have it."""
    case, project = read.case.revision.record, read.member.project
    question, asks_for_boxes = marked_question(read, questions), _asks_for_boxes(read, questions)
    if not (question or asks_for_boxes) or not any(unit.images or unit.shown_stack for unit in case.evidence):
        return None
    hashes = [unit.shown_stack.sha256 for unit in case.evidence if unit.shown_stack]
    manifests = {
        stack.sha256: Manifest.model_validate(stack.shown_data)
        for stack in (project.stacks.filter(sha256__in=hashes) if hashes else ())
    }
    titles, units = unit_titles(case.evidence), {}
    for unit in case.evidence:
        images = {
            # The browser has the picture's width, so its midline is in widths.
            picture.sha256: _image(assumed_midline(unit, 1, 1), 1)
            | {"address": pixels_address("image", project.slug, picture.sha256)}
            for picture in unit.images
        }
        for picture in unit.images:
            if picture.reformat:
                images[picture.sha256] = _image(
                    stack_midline(unit, manifest_of_reformat(picture.reformat)), 1
                )
        if unit.shown_stack and (manifest := manifests.get(unit.shown_stack.sha256)):
            images[unit.shown_stack.sha256] = _image(stack_midline(unit, manifest), len(manifest.frames))
        units[unit.id] = {"title": titles[unit.id], "images": images}
    return {
        "draws": not asks_for_boxes,
        "question": question and question.pk,
        "basis": question and question.basis,
        "draft": question and merge_drafts(read.draft).get(str(question.pk)),
        "most": MOST_MARKS,
        "units": units,
    }


def readers_marks(read: Read, case: BaseCase, readers: list[int]) -> list[dict[str, Any]]:
    """``readers`` are those whose answers the dispute shows, in order. Any others come after them."""
    asked = read.questions_at_hand
    if not read.is_ruling or not (marked_question(read, asked) or _asks_for_boxes(read, asked)):
        return []
    boxed = [kind.name for kind in read.benchmark.questions if has_boxes(kind)]
    found = Answer.objects.filter(
        question__case=read.case,
        question__kind__in=[*panes_of(read.benchmark).readers_mark, *boxed],
        question__in_force=True,
    ).select_related("question")
    marked = [
        (by, mark)
        for (_, by), answer in latest_by_person(read.case, found).items()
        # Boxes that are to be ruled on are their own question's to show.
        for mark in (*_marks_of(answer, case), *(() if answer.question in asked else _boxes_of(answer, case)))
    ]
    numbered = [*readers, *in_secret_order(read, {by for by, _ in marked} - set(readers))]
    return [
        mark | {"reader": number}
        for number, member in enumerate(numbered, 1)
        for by, mark in marked
        if by == member
    ]


def _marks_of(answer: Answer, case: BaseCase) -> Iterator[dict[str, Any]]:
    for mark in map(StoredMark.model_validate, answer.marks):
        if place := mark.found_in(case):
            yield mark.model_dump(include=set(Mark.model_fields)) | {"image": place[1]}


def _boxes_of(answer: Answer, case: BaseCase) -> Iterator[dict[str, Any]]:
    """As marks: the viewer shows a key image in the pixels of its stack."""
    shown = picture_of(case, answer.question.subject)
    if not (shown and answer.placement and isinstance(answer.value, list)):
        return
    (unit, picture), placement = shown, Placement.model_validate(answer.placement)
    for box in answer.value:
        if unit.shown_stack and picture.key and (in_frame := placement.in_frame(box)):
            yield (
                box
                | in_frame
                | {"evidence": unit.id, "image": unit.shown_stack.sha256, "frame": picture.key.frame}
            )
        else:
            yield {side: box[side] for side in SIDES_OF_BOX} | {
                "evidence": unit.id,
                "image": picture.sha256,
                "frame": 0,
            }


def in_secret_order(read: Read, members: set[int]) -> list[int]:
    """Readers are numbered afresh for each sitting, so that no number follows a person."""
    return sorted(members, key=lambda member: digest(read.pk.hex, member))


# Checking marks, and placing them in the patient.


def placed_marks(read: Read, marks: Sequence[Mark | None]) -> list[StoredMark]:
    """Those that lie on an image of the case."""
    placed = (_placed(read, mark) for mark in marks[:MOST_MARKS] if mark)
    return [mark for mark in placed if mark]


def _placed(read: Read, mark: Mark) -> StoredMark | None:
    # A read stays open through a revision that keeps its pixels, and the room then shows the new files.
    units = (*read.revision.record.evidence, *read.case.revision.record.evidence)
    for unit in (unit for unit in units if unit.id == mark.evidence):
        if (stack := unit.shown_stack) and stack.sha256 == mark.image:
            stored = read.member.project.stacks.filter(sha256=mark.image).first()
            return _on_stack(mark, stored.manifest, stack.pixels) if stored else None
        for picture in (picture for picture in unit.images if picture.sha256 == mark.image):
            size = shown_size(picture.sha256)
            inside = size and mark.frame == 0 and _inside(mark, *size)
            return StoredMark(**inside.model_dump(), pixels=picture.pixels) if inside else None
    return None


def _on_stack(given: Mark, manifest: Manifest, pixels: str) -> StoredMark | None:
    mark = _inside(given, manifest.columns, manifest.rows)
    if not mark or mark.frame >= len(manifest.frames):
        return None
    width, height = rendered_size(manifest)
    return StoredMark(
        **mark.model_dump(),
        pixels=pixels,
        patient=_in_patient(mark, manifest),
        stretch=(width / manifest.columns, height / manifest.rows),
    )


def _inside(mark: Mark, columns: int, rows: int) -> Mark | None:
    if mark.x + mark.width > columns + _SLACK or mark.y + mark.height > rows + _SLACK:
        return None
    x, y = round(min(mark.x, columns), 2), round(min(mark.y, rows), 2)
    width, height = round(min(mark.width, columns - x), 2), round(min(mark.height, rows - y), 2)
    return Mark.model_validate(mark.model_dump() | {"x": x, "y": y, "width": width, "height": height})


def _in_patient(mark: Mark, manifest: Manifest) -> InPatient | None:
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)] if mark.width or mark.height else []
    points = []
    for across, down in [(0.5, 0.5), *corners]:
        point = manifest.in_patient(mark.frame, mark.x + across * mark.width, mark.y + down * mark.height)
        if point is None:
            return None
        points.append((round(point[0], 2), round(point[1], 2), round(point[2], 2)))
    return InPatient(centre=points[0], corners=tuple(points[1:]))


def _image(midline: Midline | None, frames: int) -> dict[str, Any]:
    return {"midline": midline and midline.model_dump(), "frames": frames}
