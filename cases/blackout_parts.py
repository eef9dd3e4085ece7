"""What else shows a blacked-out image: its key images, its pixels in another file, and tools' drawings."""

from collections.abc import Callable, Collection, Iterable, Sequence

from cases.formats.pictures import PictureFile
from cases.imaging.manifest import rendered_size
from cases.imaging.painting import Box, lines_up, painted_picture, scaled, size_of
from cases.models import Blackout, Stack
from cases.records import BaseCase
from cases.removed_images import RemovedImages
from cases.shown_pictures import plain_copies
from cases.stacks import as_found, store_stack
from cases.stored_pictures import store_key_image, store_picture, stored_file
from projects.models import Project

# Each gives the pictures that only conversations hold, and that tools may have drawn from some images.
DRAWN_FROM: set[Callable[[Project, set[str]], Iterable[str]]] = set()


def remember_parts(row: Blackout, records: Sequence[BaseCase]) -> None:
    """``records`` hold its original or its pixels. Call this inside ``writing``. It can be repeated."""
    project, boxes = row.project, [tuple(box) for box in row.boxes]
    # An earlier version's key images, which its migration could not render.
    row.parts.filter(replacement="").delete()
    if stack := project.stacks.filter(sha256=row.original).first():
        size = stack.manifest.columns, stack.manifest.rows
        boxes = [scaled(box, size, rendered_size(stack.manifest)) for box in boxes]
        pictures = _key_images(row, records, boxes)
    else:
        pictures = _same_pixels(row, records)
    _drawings(row, pictures, boxes)


def _remember(row: Blackout, original: str, pixels: str, copy: str, boxes: Sequence[Box]) -> None:
    facts = {name: getattr(row, name) for name in ("identifies", "keeps_answers", "member")}
    part = {"pixels": pixels, "replacement": copy, "boxes": list(boxes), "part_of": row}
    if original != copy:
        row.project.blackouts.get_or_create(original=original, defaults=facts | part)


def _same_pixels(row: Blackout, records: Sequence[BaseCase]) -> set[str]:
    removed = RemovedImages(row.project)
    same = {each.sha256 for record in records for each in record.all_pictures() if each.pixels == row.pixels}
    same = (same | {row.original}) - {""}
    for pair in plain_copies(row.project).items():
        same.update(pair if same.intersection(pair) else ())
    # A clean copy may be on record with its original's pixels.
    same -= {row.replacement, removed.shown_as(row.original)}
    for sha256 in same:
        _remember(row, sha256, row.pixels, row.replacement, row.boxes)
    return same


def _key_images(row: Blackout, records: Sequence[BaseCase], boxes: Sequence[Box]) -> set[str]:
    project = row.project
    copies: dict[str, Stack] = {}
    for stack in project.stacks.filter(pixels=row.pixels):
        if row.boxes and stack.sha256 not in RemovedImages(project):
            # Storing it again makes and remembers its clean copy.
            store_stack(project, as_found(stack))
        if copy := project.stacks.filter(sha256=RemovedImages(project).shown_as(stack.sha256)).first():
            copies[stack.sha256] = copy
    keys = {
        picture.sha256: (copies[unit.stack.sha256], picture.key)
        for unit in (unit for record in records for unit in record.evidence)
        if unit.stack and unit.stack.sha256 in copies
        for picture in unit.images
        if picture.key
    }
    for sha256, (copy, key) in keys.items():
        _remember(row, sha256, stored_file(sha256).pixels, store_key_image(copy, key).sha256, boxes)
    return set(keys)


def _drawings(row: Blackout, pictures: Collection[str], boxes: Sequence[Box]) -> None:
    """One that may show an identifier at another place, such as a crop, is blacked out whole."""
    project, removed = row.project, RemovedImages(row.project)
    # A conversation may be pinned to the image as it was before an earlier blackout.
    ends = {removed.shown_as(each) for each in pictures}
    seen = {*pictures, *(original for original, copy in removed.copies().items() if copy in ends)}
    drawn = {removed.shown_as(each) for find in DRAWN_FROM for each in find(project, seen)} - ends
    if not (stored := list(project.images.filter(sha256__in=drawn).values_list("sha256", flat=True))):
        return
    originals = [stored_file(each) for each in pictures]
    for sha256 in stored:
        file = stored_file(sha256)
        own = _boxes_on(file, originals, boxes) or [(0, 0, *size_of(file))] * row.identifies
        if own and (copy := painted_picture(file, own)).pixels != file.pixels:
            _remember(row, sha256, file.pixels, store_picture(project, copy).sha256, own)


def _boxes_on(drawn: PictureFile, originals: Sequence[PictureFile], boxes: Sequence[Box]) -> list[Box]:
    for original in originals:
        if lines_up(original, drawn, boxes):
            # Resizing smears the letters a little.
            moved = (scaled(box, size_of(original), size_of(drawn)) for box in boxes)
            return [(x - 1, y - 1, width + 2, height + 2) for x, y, width, height in moved]
    return []
