"""Lesion marks: what the room needs for drawing them, and checking them against the images when they come."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from PIL import ExifTags, Image

from adjudication.gold.case_data import MOST_MARKS, InPatient, Mark, StoredMark
from adjudication.review.fragments import pixels_address
from adjudication.review.linked_accounts import latest_by_person
from adjudication.review.models import Answer, Question, Read
from adjudication.review.panes import panes_of, unit_titles
from adjudication.review.replies import merge_drafts
from cases.imaging.frame_values import rendered_size
from cases.imaging.manifest import Manifest
from cases.records import BaseCase, Evidence
from projects.storage import open_blob
from scoring.digests import digest
from scoring.text import normalise

# How far, in pixels, the browser's rounding may put a mark past the edge.
_SLACK = 0.5
_QUARTER_TURNS = (5, 6, 7, 8)
# Nobody lies quite straight, so this much on each side counts as the midline.
_LEAST_TOLERANCE_MM = 5
_TOLERANCE_OF_WIDTH = 0.03
_TOLERANCE_WITHOUT_GEOMETRY = 0.05
# A field whose centre is further than this from the scanner's may cover one side only.
_OFF_CENTRE_MM = 25


def marked_question(read: Read, questions: Iterable[Question]) -> Question | None:
    """Which of these questions the read's marks go with."""
    panes = panes_of(read.benchmark)
    kinds = panes.adjudicators_mark if read.is_ruling else panes.readers_mark
    by_kind = {question.kind: question for question in questions} if kinds else {}
    return next((by_kind[kind] for kind in kinds if kind in by_kind), None)


def marking(read: Read, questions: Iterable[Question]) -> dict[str, Any] | None:
    """It holds nothing of the proposal or of anyone's answer, so a blind reader may have it."""
    case, project = read.case.revision.record, read.member.project
    question = marked_question(read, questions)
    if not question or not any(unit.images or unit.shown_stack for unit in case.evidence):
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
        if unit.shown_stack and (manifest := manifests.get(unit.shown_stack.sha256)):
            images[unit.shown_stack.sha256] = _image(stack_midline(unit, manifest), len(manifest.frames))
        units[unit.id] = {"title": titles[unit.id], "images": images}
    return {
        "question": question.pk,
        "basis": question.basis,
        "draft": merge_drafts(read.draft).get(str(question.pk)),
        "most": MOST_MARKS,
        "units": units,
    }


def readers_marks(read: Read, case: BaseCase, readers: list[int]) -> list[dict[str, Any]]:
    """``readers`` are those whose answers the dispute shows, in order. Any others come after them."""
    if not read.is_ruling or not marked_question(read, read.questions_at_hand):
        return []
    found = Answer.objects.filter(
        question__case=read.case,
        question__kind__in=panes_of(read.benchmark).readers_mark,
        question__in_force=True,
    )
    marked = [(by, answer) for (_, by), answer in latest_by_person(read.case, found).items() if answer.marks]
    numbered = [*readers, *in_secret_order(read, {by for by, _ in marked} - set(readers))]
    return [
        mark.model_dump(include=set(Mark.model_fields)) | {"image": place[1], "reader": number}
        for number, member in enumerate(numbered, 1)
        for by, answer in marked
        if by == member
        for mark in map(StoredMark.model_validate, answer.marks)
        if (place := mark.found_in(case))
    ]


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
            size = _shown_size(picture.sha256)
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


def _shown_size(sha256: str) -> tuple[int, int] | None:
    """Browsers turn a picture as its EXIF says."""
    try:
        with open_blob(sha256) as file, Image.open(file) as picture:
            turned = picture.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
            return (picture.height, picture.width) if turned else picture.size
    except (OSError, SyntaxError):
        return None


# Where the patient's midline is taken to be, for the warning about a mark on the other side.


@dataclass(frozen=True)
class Midline:
    """A point lies ``origins[frame] + x * per_x + y * per_y`` towards the patient's left.

    From ``low`` to ``high``, its side cannot be told.
    """

    origins: list[float]
    per_x: float
    per_y: float
    low: float
    high: float
    # Nothing says which way round the image is, and it is taken to follow radiological convention.
    assumed: bool = False


def stack_midline(unit: Evidence, manifest: Manifest) -> Midline | None:
    frames = range(len(manifest.frames))
    points = [manifest.in_patient(frame, 0, 0) for frame in frames]
    origins = [round(point[0], 2) for point in points if point]
    if manifest.across and manifest.down and len(origins) == len(frames):
        per_x, per_y = manifest.across[0] * manifest.pixel_size[0], manifest.down[0] * manifest.pixel_size[1]
        corners = [x * per_x + y * per_y for x in (0, manifest.columns) for y in (0, manifest.rows)]
        band = _band(min(origins) + min(corners), max(origins) + max(corners))
        return Midline(origins, per_x, per_y, *band)
    if not manifest.across:
        return assumed_midline(unit, manifest.columns, len(frames))
    if abs(manifest.across[0]) < 0.9:
        return None
    return _down_the_middle(manifest.columns, len(frames), 1 if manifest.across[0] > 0 else -1, assumed=False)


def assumed_midline(unit: Evidence, columns: int, frames: int) -> Midline | None:
    """Only axial and coronal images have a convention. One that also shows another plane has none."""
    view = normalise(unit.view)
    conventional = any(plane in view for plane in ("axial", "transvers", "coronal")) and "sag" not in view
    return _down_the_middle(columns, frames, 1, assumed=True) if conventional and unit.is_imaging else None


def _band(rightmost: float, leftmost: float) -> tuple[float, float]:
    centre, width = (rightmost + leftmost) / 2, leftmost - rightmost
    tolerance = max(_LEAST_TOLERANCE_MM, width * _TOLERANCE_OF_WIDTH)
    if abs(centre) <= min(_OFF_CENTRE_MM, width / 4):
        return centre - tolerance, centre + tolerance
    # Either the patient lay off centre or the field is of one side, so the midline could be either place.
    return min(centre, 0) - tolerance, max(centre, 0) + tolerance


def _down_the_middle(columns: int, frames: int, sign: int, *, assumed: bool) -> Midline:
    tolerance = _TOLERANCE_WITHOUT_GEOMETRY
    return Midline([-sign / 2] * frames, sign / columns, 0, -tolerance, tolerance, assumed)


def _image(midline: Midline | None, frames: int) -> dict[str, Any]:
    return {"midline": midline and asdict(midline), "frames": frames}
