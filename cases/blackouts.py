"""Blacking out burned-in text. It takes effect at once, in every case and draft that shows the image."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q

from cases import drafts
from cases.checks.passages import places_in
from cases.checks.picture_text import LineKind, giving_away
from cases.edits import with_changed_unit
from cases.evidence import Picture, StackRef
from cases.formats.pictures import PictureFile
from cases.hidden_lesions import hides_a_lesion
from cases.imaging.burned_in import lines
from cases.imaging.frame_values import rendered_size
from cases.imaging.painting import (
    Box,
    Size,
    covered,
    frame_hashes,
    lines_up,
    painted_picture,
    painted_stack,
    scaled,
    size_of,
)
from cases.models import Blackout, BurnedInText, Draft, Revision, Stack
from cases.picture_holders import DRAWN_FROM
from cases.pictures import (
    delete_unused,
    store_key_image,
    store_picture,
    stored_file,
    with_clean_copies,
    with_images_changed,
)
from cases.records import BaseCase, load_case
from cases.reformats import boxes_on_reformat, boxes_on_stack
from cases.removed_images import RemovedImages, shown_as, still_stored
from cases.revisions import mark_changed, published_revisions, revise
from cases.shown_pictures import plain_copies
from cases.stacks import as_found, store_stack, stored_stack
from cases.text_search.places import cases_showing, mentions
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.wording import count_of

MOST_BOXES = 200
_GONE = "Someone else has blacked out or removed that image meanwhile. Look at it again."
# An image that loses more is no longer the one that was read.
_MOST_COVERED = 0.5


class BlackoutSource(NamedTuple):
    """What a blackout is made on. Text in a key image is in its stack too."""

    sha256: str
    stack: Stack | None = None

    def box_from(self, sha256: str, box: Box) -> Box:
        """For a box on the source itself, or on one of its key images."""
        if not self.stack or sha256 == self.sha256:
            return box
        manifest = self.stack.manifest
        return scaled(box, rendered_size(manifest), (manifest.columns, manifest.rows))


class Holders:
    """The revisions and drafts that show one of some images."""

    def __init__(self, project: Project, hashes: Collection[str]) -> None:
        found = [pk for pk, _, _ in mentions(published_revisions(project), hashes)]
        rows = Revision.objects.select_related("case").order_by("pk")
        self.revisions = list(rows.in_bulk(found).values())
        found = [pk for pk, _, _ in mentions(project.drafts.all(), hashes)]
        self.drafts = list(project.drafts.filter(pk__in=found))

    @property
    def records(self) -> list[BaseCase]:
        holders: list[Revision | Draft] = [*self.revisions, *self.drafts]
        return [each.record for each in holders]


def source_of(project: Project, sha256: str, records: Sequence[BaseCase]) -> BlackoutSource:
    units = (unit for record in records for unit in record.evidence)
    behind = [
        unit.stack.sha256
        for unit in units
        if unit.stack and any(picture.key and picture.sha256 == sha256 for picture in unit.images)
    ]
    # A case from a release has its key images without the stack.
    stacks = project.stacks.filter(sha256__in=[sha256, *behind]).order_by("pk")
    stack = stacks.exclude(sha256__in=project.blackouts.values("original")).first()
    return BlackoutSource(stack.sha256 if stack else sha256, stack)


def black_out(sha256: str, boxes: Sequence[Box], *, by: Member) -> Blackout:
    """The boxes are in the image's own pixels, and go through every frame of a stack."""
    project = by.project
    if not 0 < len(boxes) <= MOST_BOXES:
        raise InputError(f"Give from 1 to {MOST_BOXES} boxes. Drag one over the text in the image.")
    _require_shown(project, sha256)
    holders = Holders(project, [sha256])
    source = source_of(project, sha256, holders.records)
    boxes = [source.box_from(sha256, box) for box in boxes]
    source, boxes = _behind_reformat(project, sha256, boxes, holders.records) or (source, boxes)
    if source.sha256 != sha256:
        holders = Holders(project, [source.sha256])
    return _black_out(project, source, boxes, holders, by)


def _behind_reformat(
    project: Project, sha256: str, boxes: Sequence[Box], records: Sequence[BaseCase]
) -> tuple[BlackoutSource, list[Box]] | None:
    """Text that can be read in a reformat is in its stack too."""
    pictures = (each for record in records for each in record.all_pictures() if each.sha256 == sha256)
    for reformat in filter(None, (each.reformat for each in pictures)):
        source = source_of(project, reformat.stack, [])
        if source.stack and (on_stack := boxes_on_stack(reformat, source.stack, boxes)):
            return source, on_stack
    return None


def black_out_shutter(stack: Stack, boxes: Sequence[Box], texts: Sequence[Box]) -> None:
    """For a stack that was stored without its shutter. ``texts`` are the lines that were read under it."""
    project = stack.project
    _black_out(
        project, BlackoutSource(stack.sha256, stack), boxes, Holders(project, [stack.sha256]), None, texts
    )


def _black_out(
    project: Project,
    source: BlackoutSource,
    boxes: Sequence[Box],
    holders: Holders,
    by: Member | None,
    under_shutter: Sequence[Box] | None = None,
) -> Blackout:
    # A shutter may be large, and what it hides is no part of the examination.
    judged = boxes if under_shutter is None else under_shutter
    # Outside the lock, since a long series takes seconds.
    row, size = _painted(project, source, boxes)
    try:
        with writing(project):
            _require_shown(project, source.sha256)
            row.identifies, gives_away = _judged(project, source, judged, holders.records)
            was_read = bool(holders.revisions)
            row.keeps_answers = was_read and not gives_away and covered(judged, size).mean() <= _MOST_COVERED
            row.member = by
            row.save()
            originals = _remember_and_apply(row, by)
            what = f"{'a stack' if source.stack else 'a picture'} ({source.sha256[:12]})"
            how_much = count_of(len(boxes), "box", "boxes") if by else "what a display shutter hides"
            audit.record(project, by, "image.blacked_out", f"Blacked out {how_much} in {what}")
    except InputError:
        delete_unused(project, [row.replacement])
        raise
    transaction.on_commit(partial(delete_unused, project, originals), robust=True)
    return row


def apply_blackouts(project: Project) -> None:
    """Call before a release or an export. An earlier version blacked an image out in one draft alone."""
    if not still_stored(project).exists():
        return
    with writing(project):
        complete_earlier_blackouts(project)
        originals = set(still_stored(project).values_list("original", flat=True))
        removed = RemovedImages(project)
        _change_holders(project, originals, lambda record, _: with_clean_copies(record, removed), None)


def complete_earlier_blackouts(project: Project) -> None:
    """An earlier version kept no boxes, nor what else shows the original. Call this inside ``writing``."""
    for row in still_stored(project).filter(part_of=None).exclude(replacement="").order_by("pk"):
        if not row.boxes:
            _remember_parts(row, _records_with(row))


def undo_blackout(blackout_id: int, *, by: Member) -> None:
    """The cases that had the original get it back. That is possible only until it is deleted."""
    project = by.project
    with writing(project):
        row = still_stored(project).filter(pk=blackout_id, part_of=None).exclude(replacement="").first()
        if row is None:
            raise StaleError(
                "That blackout cannot be undone: it has been already, or its original is deleted."
            )
        if project.blackouts.filter(original=row.replacement).exists():
            raise StaleError("The clean copy has been blacked out again. Undo that first.")
        back = {each.replacement: each.original for each in (*row.parts.all(), row) if each.replacement}
        shown_in = cases_showing(project, row.replacement)
        row.delete()
        _change_holders(project, back.keys(), partial(_as_before, project, back), by, "Undid a blackout")
        mark_changed(project, shown_in)
        audit.record(project, by, "image.restored", f"Undid a blackout ({row.original[:12]})")
    transaction.on_commit(partial(delete_unused, project, list(back)), robust=True)


def _require_shown(project: Project, sha256: str) -> None:
    is_stored = any(rows.filter(sha256=sha256).exists() for rows in (project.images, project.stacks))
    if not is_stored or shown_as(project, sha256) != sha256:
        raise StaleError(_GONE)


def _painted(project: Project, source: BlackoutSource, boxes: Sequence[Box]) -> tuple[Blackout, Size]:
    """Stores the clean copy, and returns the unsaved row."""
    row = Blackout(project=project, original=source.sha256, boxes=[list(box) for box in boxes])
    if source.stack:
        found = as_found(source.stack)
        row.pixels, row.frames = found.pixels, list(frame_hashes(found, boxes))
        size = found.manifest.columns, found.manifest.rows
        if row.frames:
            row.replacement = store_stack(project, painted_stack(found, boxes)).sha256
            if source.stack.outdated or source.stack.axes:
                copy_of_stack = project.stacks.filter(sha256=row.replacement)
                copy_of_stack.update(outdated=source.stack.outdated, axes=source.stack.axes)
    else:
        file = stored_file(source.sha256)
        row.pixels, size = file.pixels, size_of(file)
        if (copy := painted_picture(file, boxes)).pixels != file.pixels:
            row.replacement = store_picture(project, copy).sha256
    if row.replacement in ("", row.original):
        raise InputError("There is nothing in the box to black out. Drag it over the text in the image.")
    return row, size


def _judged(
    project: Project, source: BlackoutSource, boxes: Sequence[Box], records: Sequence[BaseCase]
) -> tuple[bool, bool]:
    """Whether the boxes may hide an identifier, and whether they hide a case's answer."""
    units = (unit for record in records for unit in record.evidence)
    on_it = (unit for unit in units if unit.stack and unit.stack.sha256 == source.sha256)
    hashes = {source.sha256, *(picture.sha256 for unit in on_it for picture in unit.images if picture.key)}
    answers = {place.answers for record in records for place in places_in(record) if place.sha256 in hashes}
    drawn = [_whole_pixels(box) for box in boxes]
    unexplained, identifies, gives_away = set(drawn), False, False
    read = BurnedInText.objects.filter(search__project=project, search__sha256__in=hashes)
    rows = list(read.order_by("pk").values_list("search__sha256", "text", "kind", "box"))
    texts = [(text, _whole_pixels(source.box_from(sha256, box))) for sha256, text, _, box in rows]
    telling = {index for each in answers for index in giving_away(texts, each)}
    for index, ((_, line), (_, _, kind, _)) in enumerate(zip(texts, rows, strict=True)):
        if not any(line.share_in(box) > 0.2 for box in drawn):
            continue
        is_answer = index in telling
        gives_away |= is_answer
        identifies |= kind == LineKind.PATIENT or (kind == LineKind.OTHER and not is_answer)
        if is_answer or kind == LineKind.CREDIT:
            unexplained -= {box for box in drawn if box.share_in(line) > 0.4}
    # A curator may have seen what the search could not read.
    return identifies or bool(unexplained), gives_away


def _whole_pixels(box: Box) -> lines.Box:
    return lines.Box(*map(round, box))


def _records_with(row: Blackout) -> list[BaseCase]:
    """Those that hold its original, or the same pixels in another file."""
    holds = Q(data__icontains=row.original) | Q(data__icontains=row.pixels or row.original)
    rows = (published_revisions(row.project).filter(holds), row.project.drafts.filter(holds))
    return [load_case(data) for each in rows for data in each.values_list("data", flat=True)]


def _remember_and_apply(row: Blackout, by: Member | None) -> list[str]:
    """Returns the hashes of all that has been replaced."""
    project = row.project
    _remember_parts(row, records := _records_with(row))
    if row.keeps_answers and hides_a_lesion(row, records):
        row.keeps_answers = False
        project.blackouts.filter(Q(pk=row.pk) | Q(part_of=row)).update(keeps_answers=False)
    originals = [row.original, *row.parts.values_list("original", flat=True)]
    removed = RemovedImages(project)
    _change_holders(project, originals, lambda record, _: with_clean_copies(record, removed), by)
    # A case may have been held from readers for a tool's picture, or for an earlier revision's.
    mark_changed(project, cases_showing(project, row.replacement))
    return originals


def _change_holders(
    project: Project,
    hashes: Collection[str],
    changed: Callable[[BaseCase, int | None], BaseCase],
    by: Member | None,
    reason: str = "Blacked out text in an image",
) -> None:
    """``changed`` gets a record, and the id of its case. A draft that was up to date stays so."""
    current = Revision.objects.filter(pk__in=project.cases.values("current"))
    followed: dict[int, Revision] = {}
    for pk, case_id, _ in list(mentions(current, hashes)):
        case = project.cases.select_related("current").get(current=pk)
        record = changed(case.revision.record, case_id)
        revise(case, record, based_on=case.revision.number, by=by, reason=reason, authoring=False)
        followed[pk] = case.revision
    holding = [pk for pk, _, _ in mentions(project.drafts.all(), hashes)]
    for draft in project.drafts.filter(pk__in=holding) | project.drafts.filter(based_on__in=list(followed)):
        based_on = followed.get(draft.based_on_id or 0, draft.based_on)
        drafts.follow(draft, changed(draft.record, draft.case_id), based_on)


def _as_before(project: Project, back: dict[str, str], record: BaseCase, case_id: int | None) -> BaseCase:
    earlier = {each.sha256: each for each in _ever_held(project, case_id)}

    def original_of(copy: Picture | StackRef) -> dict[str, str]:
        original = earlier.get(back[copy.sha256]) if copy.sha256 in back else None
        return original.model_dump(include={"name", "sha256", "pixels"}) if original else {}

    restored = with_images_changed(record, original_of)
    for was, unit in zip(record.evidence, restored.evidence, strict=True):
        if unit.stack and unit.stack != was.stack:
            stack = stored_stack(project, unit.stack)
            # A key image that no revision had with the original is rendered from it.
            pictures = (
                store_key_image(stack, each.key) if each.key and each.sha256 not in back.values() else each
                for each in unit.pictures
            )
            restored = with_changed_unit(restored, unit.id, pictures=tuple(pictures))
    return restored


def _ever_held(project: Project, case_id: int | None) -> Iterator[Picture | StackRef]:
    for revision in published_revisions(project).filter(case=case_id or 0).order_by("number"):
        record = revision.record
        yield from chain(record.all_pictures(), (unit.stack for unit in record.evidence if unit.stack))


def _remember_parts(row: Blackout, records: Sequence[BaseCase]) -> None:
    """What else shows the image: key images, reformats, its pixels in another file, and tools' drawings.

    ``records`` hold its original or its pixels. Call this inside ``writing``. It can be repeated.
    """
    project, boxes = row.project, [tuple(box) for box in row.boxes]
    # An earlier version's key images, which its migration could not render.
    row.parts.filter(replacement="").delete()
    if stack := project.stacks.filter(sha256=row.original).first():
        size = stack.manifest.columns, stack.manifest.rows
        boxes = [scaled(box, size, rendered_size(stack.manifest)) for box in boxes]
        pictures = _key_images(row, records, boxes)
        _reformats(row, records)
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


def _reformats(row: Blackout, records: Sequence[BaseCase]) -> None:
    """Only a browser can resample one, so it is painted over wherever the boxes could show."""
    project = row.project
    stacks = {stack.sha256: stack for stack in project.stacks.filter(pixels=row.pixels)}
    taken = {
        each.sha256: each.reformat for record in records for each in record.all_pictures() if each.reformat
    }
    for sha256, reformat in taken.items():
        if reformat.stack not in stacks:
            continue
        boxes = boxes_on_reformat(reformat, stacks[reformat.stack], row.boxes)
        file = stored_file(sha256)
        if boxes and (copy := painted_picture(file, boxes)).pixels != file.pixels:
            _remember(row, sha256, file.pixels, store_picture(project, copy).sha256, boxes)
            if covered(boxes, size_of(file)).mean() > _MOST_COVERED:
                row.parts.filter(original=sha256).update(keeps_answers=False)
            _drawings(row, {sha256}, boxes)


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
