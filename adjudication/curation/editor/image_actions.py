"""What a curator does with a unit's images: pick key images, black out text, and confirm."""

from pydantic import TypeAdapter, ValidationError

from cases import drafts, edits
from cases.blackouts import black_out
from cases.imaging.painting import Box
from cases.models import Draft, Stack
from cases.pictures import images_in, images_of, middle_key_image, store_key_image
from cases.records import BaseCase, Evidence, KeyImage
from cases.stacks import stored_stack
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from scoring.errors import InputError

_OUT_OF_DATE = "That image is no longer in the draft as you saw it. Open it again."


def with_key_image(draft: Draft, target: str) -> BaseCase:
    """The first one that a curator picks replaces the automatic one."""
    unit_id, _, described = target.partition(":")
    unit, stack = _stack_unit(draft, unit_id)
    if unit.unconfirmed:
        raise InputError(f"Confirm first that {unit.key} shows no identifier.")
    try:
        key = KeyImage.model_validate_json(described)
    except ValidationError:
        raise InputError(_OUT_OF_DATE) from None
    if key.frame >= len(stack.manifest.frames):
        raise InputError(_OUT_OF_DATE)
    picked = tuple(picture for picture in unit.pictures if not (picture.key and picture.key.automatic))
    record = edits.with_changed_unit(draft.record, unit.id, pictures=picked)
    return edits.with_pictures(record, unit.id, [store_key_image(stack, key)])


def confirm_stack(draft: Draft, unit_id: str, by: Member) -> None:
    unit, stack = _stack_unit(draft, unit_id)
    pictures = unit.pictures or (middle_key_image(stack),)
    record = edits.with_changed_unit(draft.record, unit.id, unconfirmed="", pictures=pictures)
    with writing(draft.project):
        drafts.save(draft, draft.key, record, by=by, seen=draft.version)
        summary = f"Confirmed that {unit.key} of case {draft} shows no identifier"
        audit.record(draft.project, by, "images.confirmed", summary)


def black_out_box(draft: Draft, target: str, by: Member) -> None:
    original, _, described = target.partition(":")
    try:
        box = TypeAdapter(Box).validate_json(described)
    except ValidationError:
        raise InputError(_OUT_OF_DATE) from None
    if original not in images_in(draft.record):
        raise InputError(_OUT_OF_DATE)
    black_out(original, [box], by=by)
    drafts.refresh(draft)


def without_deleted_images(project: Project, record: BaseCase) -> BaseCase:
    """A discarded draft takes with it the images that only it held."""
    hashes = images_in(record)
    for rows in (project.images, project.stacks):
        hashes -= set(rows.filter(sha256__in=hashes).values_list("sha256", flat=True))
    for unit in record.evidence:
        for sha256 in hashes & images_of(unit):
            record = edits.without_picture(record, unit.id, sha256)
        if unit.stack and unit.stack.sha256 in hashes:
            record = edits.with_changed_unit(record, unit.id, stack=None, unconfirmed="", origin="")
    return record


def _stack_unit(draft: Draft, unit_id: str) -> tuple[Evidence, Stack]:
    unit = next((unit for unit in draft.record.evidence if unit.id == unit_id), None)
    if unit is None or unit.stack is None:
        raise InputError(_OUT_OF_DATE)
    return unit, stored_stack(draft.project, unit.stack)
