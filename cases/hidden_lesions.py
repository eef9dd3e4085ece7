"""Whether a blackout covers what readers have boxed, so that the picture is no longer the one they read."""

from collections.abc import Sequence

from cases.imaging.painting import covered, size_of
from cases.models import Blackout
from cases.picture_holders import DRAWN_BOXES
from cases.pictures import stored_file
from cases.records import BaseCase
from cases.removed_images import RemovedImages

# Of one box. A label may clip its corner.
_MOST_HIDDEN = 0.1


def hides_a_lesion(row: Blackout, records: Sequence[BaseCase]) -> bool:
    """On its image or on one of its parts. ``records`` still hold the originals."""
    project = row.project
    removed, originals = RemovedImages(project), {row.original, *row.parts.values_list("original", flat=True)}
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
        copy = removed.shown_as(sha256)
        steps = [original for original, end in removed.copies().items() if end == copy]
        painted = project.blackouts.filter(original__in=steps).values_list("boxes", flat=True)
        size = size_of(stored_file(sha256))
        hidden = covered([box for boxes in painted for box in boxes], size)
        for box in drawn:
            inside = covered([(box["x"], box["y"], box["width"], box["height"])], size)
            if (hidden & inside).sum() > _MOST_HIDDEN * inside.sum():
                return True
    return False
