"""One request from the editor: save what was typed, and do what a button asked."""

from dataclasses import dataclass, field

from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict

from adjudication.curation.editor import image_actions
from adjudication.curation.editor.choosing import form_for
from adjudication.curation.editor.pages import Page
from cases import drafts, edits
from cases.checks.redaction import redact
from cases.merging import CaseClash, Choices, ClashError
from cases.models import Draft
from cases.pictures import store_uploads
from cases.project_checks import waive
from cases.purged_cases import cleaned_case
from cases.records import BaseCase
from projects.models import Member
from projects.purged_text import purged_texts
from projects.transactions import writing
from projects.versions import StaleError
from scoring.errors import InputError

# These act on the draft as the page shows it, so that they meet what a colleague has put there since.
_DESTRUCTIVE = ("remove-unit", "remove-stage", "remove-diagnosis", "new-rubric")


@dataclass
class Outcome:
    # The page's draft, or the one that carries it on. None if it has ended, and the page has nothing to add.
    draft: Draft | None
    # The form as it was sent: the base of the next save, if the page is not drawn again.
    sent: Page
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    # The names of the fields whose typing could not be saved, and must stay on the page.
    rejected: list[str] = field(default_factory=list)
    # While there is one of these two, what was asked is not done.
    clashes: list[CaseClash] = field(default_factory=list)
    obstacle: str = ""
    # Whether the record differs from what the form shows, which must then be drawn again.
    redraw: bool = False
    # Why the button's action was not done. It is among the problems too.
    refusal: str = ""


def save_from_editor(page: Page, data: QueryDict, uploads: list[UploadedFile], *, by: Member) -> Outcome:
    form = form_for(data, page.key, page.record)
    key, mine = form.edited()
    sent = page._replace(key=key, record=mine.tidied(), version=0)
    action, _, target = data.get("action", "").partition(":")
    choices = Choices(data.getlist("keep-mine"), data.getlist("keep-theirs"))
    outcome = Outcome(None, sent, problems=form.all_problems(), rejected=form.rejected())
    with writing(by.project):
        # The page is not drawn again for this, since a name may be the start of a word that is being typed.
        purged = purged_texts(by.project)
        page, sent = (
            each._replace(key=purged.cleaned(each.key), record=cleaned_case(each.record, purged))
            for each in (page, sent)
        )
        outcome.sent, outcome.warnings, base = sent, purged.warnings, page
        if not (draft := by.project.drafts.filter(pk=page.draft).first()):
            case, base = page.after_its_draft(by.project)
            if not action and (sent.key, sent.record) == (base.key, base.record):
                return outcome
            draft = drafts.carry_on(page.draft, case, mine.kind, by=by)
            # Another page has already put back what the discarded draft held.
            base = page if draft.continues == page.draft and draft.version > 1 else base
            sent = sent._replace(record=image_actions.without_deleted_images(by.project, sent.record))
        outcome.draft, is_behind = draft, (draft.pk, draft.version) != (page.draft, page.version)
        try:
            base.save(sent, draft, choices, by=by)
        except ClashError as error:
            outcome.clashes = error.clashes
            return outcome
        except StaleError as error:
            outcome.obstacle = str(error)
            return outcome
        if base is not page:
            Draft.objects.filter(pk=draft.pk).update(continues=page.draft)
    now = Page.of(draft)
    outcome.sent = outcome.sent._replace(draft=draft.pk, case=now.case, based_on=now.based_on)
    outcome.redraw = is_behind or action not in ("", "waive")
    try:
        if action == "take-in":
            drafts.take_in_revisions(draft, choices, by=by)
        else:
            before = sent if action in _DESTRUCTIVE else now
            if record := _act(draft, before.record, action, target, data, uploads, by):
                before.save(before._replace(record=record), draft, Choices(), by=by)
    except InputError as error:
        if action == "take-in" and isinstance(error, ClashError):
            outcome.clashes = error.clashes
        outcome.refusal, outcome.redraw = str(error), is_behind
        outcome.problems.append(outcome.refusal)
    return outcome


def _act(
    draft: Draft,
    record: BaseCase,
    action: str,
    target: str,
    data: QueryDict,
    uploads: list[UploadedFile],
    by: Member,
) -> BaseCase | None:
    """The record that the button makes, if it makes one."""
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
        case "make-current":
            record = edits.with_current_study(record, target)
        case "key-image":
            record = image_actions.with_key_image(draft, target)
        case "black-out":
            image_actions.black_out_box(draft, target, by)
            return None
        case "confirm":
            image_actions.confirm_stack(draft, target, by)
            return None
        case "template":
            record = edits.with_rubric_template(record)
        case "new-rubric":
            record = edits.with_new_rubric(record, target)
        case "redact":
            record = redact(record, target)
        case "waive":
            waive(draft.project, draft.checked_as, target, by=by, reason=data.get(f"reason-{target}", ""))
            return None
        case "" | "refresh":
            return None
        case _:
            record = form_for(None, draft.key, record).acted(
                record, action, target, drafts.next_number(draft)
            )
    return record
