"""One request from the editor: save what was typed, and do what a button asked."""

from dataclasses import dataclass, field

from django.core import signing
from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict

from cases import drafts, edits
from cases.benchmarks.loading import load_case
from cases.checks.project import waive
from cases.checks.redaction import redact
from cases.diffs import Change, differences
from cases.editor import image_actions
from cases.editor.kinds.choosing import form_for
from cases.merging import clashes, merge
from cases.models import Draft
from cases.picture_uploads import store_uploads
from projects.models import Member
from scoring.errors import InputError


@dataclass
class Outcome:
    problems: list[str] = field(default_factory=list)
    # The names of the fields whose typing could not be saved, and must stay on the page.
    rejected: list[str] = field(default_factory=list)
    # Set when nothing was saved: what the other curator changed, and where that meets this one's work.
    theirs: list[Change] | None = None
    overlap: list[str] = field(default_factory=list)
    # Whether the record differs from what the form shows, which must then be drawn again.
    redraw: bool = False
    # Why the button's action was not done. It is among the problems too.
    refusal: str = ""


def shown_token(draft: Draft) -> str:
    """The draft as a browser has it. It comes back with each save, as the base for a merge."""
    return signing.dumps([draft.version, draft.key, draft.data], salt=f"draft-{draft.pk}", compress=True)


def save_from_editor(draft: Draft, data: QueryDict, uploads: list[UploadedFile], *, by: Member) -> Outcome:
    try:
        seen, base_key, stored = signing.loads(data.get("shown", ""), salt=f"draft-{draft.pk}")
    except signing.BadSignature:
        raise InputError("The page is out of date. Copy what you typed, and reload it.") from None
    base = load_case(stored)
    form = form_for(data, base_key, base)
    key, mine = form.edited()
    action, _, target = data.get("action", "").partition(":")
    outcome = Outcome(problems=form.all_problems(), rejected=form.rejected())
    # Only over the version that the curator was shown, or the choice was not an informed one.
    if action == "merge" and target == str(draft.version):
        key, mine, seen = (
            draft.key if key == base_key else key,
            merge(base, mine, draft.record),
            draft.version,
        )
    # After a job has added to the draft. With nothing typed meanwhile, there is nothing to overwrite.
    if action == "refresh" and (key, mine) == (base_key, base):
        key, mine = draft.key, draft.record
    try:
        drafts.save(draft, key, mine, by=by, seen=seen)
        _act(draft, action, target, data, uploads, by)
        outcome.redraw = action not in ("", "waive")
    except drafts.OvertakenError:
        outcome.theirs = [*differences(base, draft.record), *_renaming(base_key, draft.key)]
        outcome.overlap = clashes(base, mine, draft.record)
        if len({base_key, key, draft.key}) == 3:
            outcome.overlap.append("Case id: yours replaces theirs")
    except InputError as error:
        outcome.refusal = str(error)
        outcome.problems.append(outcome.refusal)
    return outcome


def _renaming(old: str, new: str) -> list[Change]:
    return [Change("Case id", old, new)] if old != new else []


def _act(
    draft: Draft, action: str, target: str, data: QueryDict, uploads: list[UploadedFile], by: Member
) -> None:
    record = draft.record
    match action:
        case "add-unit":
            target = drafts.next_unit_id(draft)
            # A laboratory result is not of the region that was last imaged.
            record = edits.with_changed_unit(edits.with_new_unit(record, target), target, region="")
        case "add-pictures":
            pictures = store_uploads(draft.project, uploads)
            if target not in record.keys:
                target = drafts.next_unit_id(draft)
                record = edits.with_new_unit(record, target)
            record = edits.with_pictures(record, target, pictures)
        case "remove-unit":
            record = edits.without_unit(record, target)
        case "remove-picture":
            unit, _, sha256 = target.partition(":")
            record = edits.without_picture(record, unit, sha256)
        case "accept":
            record = edits.with_changed_unit(record, target, proposed=False)
        case "key-image":
            record = image_actions.with_key_image(draft, target)
        case "black-out":
            record = image_actions.with_blackout(draft, target, by)
        case "confirm":
            return image_actions.confirm_stack(draft, target, by)
        case "template":
            record = edits.with_rubric_template(record)
        case "new-rubric":
            record = edits.with_new_rubric(record, target)
        case "redact":
            record = redact(record, target)
        case "waive":
            return waive(
                draft.project, draft.checked_as, target, by=by, reason=data.get(f"reason-{target}", "")
            )
        case "take-in":
            return drafts.take_in_revisions(draft, by=by)
        case "" | "merge" | "refresh":
            return None
        case _:
            record = form_for(None, draft.key, record).acted(
                record, action, target, drafts.next_number(draft)
            )
    return drafts.save(draft, draft.key, record, by=by, seen=draft.version)
