"""Whether blackouts cover a box round a lesion, whichever of the two came first."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db.models import Q

from cases.imaging.painting import Size, covered, size_of
from cases.models import Blackout
from cases.picture_holders import DRAWN_BOXES
from cases.pictures import stored_file
from cases.records import BaseCase
from cases.removed_images import RemovedImages
from projects.models import Project
from scoring.boxes import Box

# Of one box. A label may clip its corner.
_MOST_HIDDEN = 0.1
# Whoever sees a black patch on a lesion can still draw round the lesion.
_MOST_HIDDEN_IN_SIGHT = 0.5


def hides_a_lesion(row: Blackout, records: Sequence[BaseCase]) -> bool:
    """On its image or on one of its parts. ``records`` still hold the originals."""
    project = row.project
    originals = {row.original, *row.parts.values_list("original", flat=True)}
    shown = {
        (picture.sha256, picture.pixels)
        for record in records
        for picture in record.all_pictures()
        if picture.sha256 in originals
    }
    for sha256, pixels in shown:
        if not (drawn := [box for find in DRAWN_BOXES for box in find(project, pixels)]):
            continue
        # Earlier blackouts count too, or a lesion could go a little at a time.
        steps, size = blackouts_on(project, sha256), size_of(stored_file(sha256))
        touched = _hidden(drawn, [each for each in steps if each.original == sha256], size, 0)
        if _hidden(touched, steps, size, _MOST_HIDDEN):
            return True
    return False


def blackouts_on(project: Project, sha256: str) -> list[Blackout]:
    """All that lead to the copy which is shown today for this picture."""
    if not project.blackouts.filter(Q(original=sha256) | Q(replacement=sha256)).exists():
        return []
    removed = RemovedImages(project)
    copy = removed.shown_as(sha256)
    originals = [original for original, end in removed.copies().items() if end == copy]
    return list(project.blackouts.filter(original__in=originals).order_by("pk"))


def hidden_boxes(drawn: Sequence[Box], steps: Sequence[Blackout], size: Size, seen_at: datetime) -> list[Box]:
    """``seen_at`` is the time of the oldest picture on which they may have been drawn."""
    unseen = [each for each in steps if each.created_at > seen_at]
    return _hidden(drawn, unseen, size, _MOST_HIDDEN) or _hidden(drawn, steps, size, _MOST_HIDDEN_IN_SIGHT)


def _hidden(drawn: Iterable[Box], steps: Iterable[Blackout], size: Size, most: float) -> list[Box]:
    black = covered([box for each in steps for box in each.boxes], size)

    def is_hidden(box: Box) -> bool:
        inside = covered([(box["x"], box["y"], box["width"], box["height"])], size)
        return bool(black[inside].sum() > most * inside.sum())

    return list(filter(is_hidden, drawn))
