"""Checking a read's marks against its images, and placing them in the patient."""

from collections.abc import Iterable, Sequence

from PIL import ExifTags, Image

from adjudication.gold.marks import MOST_MARKS, InPatient, Mark, StoredMark
from adjudication.review.models import Question, Read
from adjudication.review.panes import panes_of
from cases.imaging.manifest import Manifest, rendered_size
from projects.storage import open_blob

# How far, in pixels, the browser's rounding may put a mark past the edge.
_SLACK = 0.5
_QUARTER_TURNS = (5, 6, 7, 8)


def marked_question(read: Read, questions: Iterable[Question]) -> Question | None:
    """Which of these questions the read's marks go with."""
    panes = panes_of(read.benchmark)
    kinds = panes.adjudicators_mark if read.is_ruling else panes.readers_mark
    by_kind = {question.kind: question for question in questions} if kinds else {}
    return next((by_kind[kind] for kind in kinds if kind in by_kind), None)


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
