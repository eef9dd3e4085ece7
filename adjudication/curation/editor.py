"""One request from the editor: save what was typed beside colleagues' work, and do what a button asked.

Each save carries a signed copy of the draft as that browser had it. That is the base for a three-way merge,
so the server keeps no history of drafts. The browser never merges: if keys were pressed while a save was on
its way, it is not drawn again, and what it sent is the next base.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict
from pydantic import TypeAdapter, ValidationError

from adjudication.curation.contact_sheet import FlaggedImage
from adjudication.curation.forms import form_for
from adjudication.review.blinding.visibility import is_blind_to
from cases import draft_queue, drafts, edits, series_edits
from cases.blackouts import black_out
from cases.checks.redaction import redact
from cases.evidence import Evidence, KeyImage, Picture, Reformat
from cases.imaging.painting import Box
from cases.intake.timeline import with_time_point
from cases.merging import CaseClash, Choices, ClashError, merge
from cases.models import Case, Draft, Stack
from cases.pictures import images_in, middle_key_image, store_key_image, store_uploads
from cases.project_checks import waive, waive_everywhere
from cases.proposing import context_of
from cases.purged_cases import cleaned_case
from cases.records import BaseCase, load_case
from cases.reformats import store_reformat
from cases.revisions import published_revisions
from cases.stacks import stored_stack
from cases.terms.thesaurus import thesaurus_of
from cases.text_search.findings import TextFinding, text_findings_of
from cases.text_search.places import images_of
from projects import audit
from projects.models import Member, Project
from projects.purged_text import purged_texts
from projects.transactions import writing
from projects.versions import StaleError, seal, unseal
from scoring.errors import InputError

_OUT_OF_DATE = "That image is no longer in the draft as you saw it. Open it again."


class EditorPage(NamedTuple):
    """What an open editor shows. It comes back sealed with each save, as the base for a merge."""

    draft: int
    version: int
    # The ids of the draft's case and of the revision that it started from. A new case has neither.
    case: int | None
    based_on: int | None
    key: str
    record: BaseCase

    @classmethod
    def of(cls, draft: Draft) -> "EditorPage":
        return cls(draft.pk, draft.version, draft.case_id, draft.based_on_id, draft.key, draft.record)

    def sealed(self, project: Project) -> str:
        # A seal hides nothing. The merge keeps what the page does not know of.
        data = self.record.without_own_answers().model_dump(mode="json")
        return seal([*self[:-1], data], of=f"editor-{project.pk}")

    @classmethod
    def unsealed(cls, sealed: str, project: Project, *, sent_to: int) -> "EditorPage":
        *facts, data = unseal(sealed, of=f"editor-{project.pk}")
        page = cls._make([*facts, load_case(data)])
        if page.draft != sent_to and project.drafts.filter(pk=page.draft).exists():
            raise StaleError("The page is out of date. Copy what you typed, and reload it.")
        return page

    def after_its_draft(self, project: Project) -> tuple[Case | None, "EditorPage"]:
        """The case of a draft that has ended, and the base against which this page has something to add.

        After a discard that is where the draft began, since what the page had saved has gone too.
        """
        revisions = published_revisions(project)
        if finished := revisions.filter(from_draft=self.draft).first():
            return finished.case, self
        if start := revisions.filter(pk=self.based_on or 0).first():
            return start.case, self._replace(record=start.record.without_own_answers())
        return None, self._replace(key="", record=self.record.blank())

    def save(self, mine: "EditorPage", draft: Draft, choices: Choices, *, by: Member) -> None:
        """Store in the draft what ``mine`` changes in this page, beside whatever others have changed."""
        with writing(draft.project):
            drafts.refresh(draft)
            record, clashes = merge(self.record, mine.record, draft.record, choices.theirs)
            key = draft.key if mine.key == self.key else mine.key
            if self.key and not draft.case and len({self.key, mine.key, draft.key}) == 3:
                clashes = [*clashes, CaseClash.over("Case id", mine.key, draft.key)]
                key = draft.key if clashes[-1].id in choices.theirs else key
            choices.require_for(clashes)
            drafts.save(draft, key, record, by=by, seen=draft.version)


@dataclass
class SaveResult:
    # The page's draft, or the one that carries it on. None if it has ended, and the page has nothing to add.
    draft: Draft | None
    # The form as it was sent: the base of the next save, if the page is not drawn again.
    sent: EditorPage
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
    # Whether the draft holds a colleague's change that the page did not show.
    overtaken: bool = False


def save_from_editor(
    page: EditorPage, data: QueryDict, uploads: list[UploadedFile], *, by: Member
) -> SaveResult:
    form = form_for(data, page.key, page.record)
    key, mine = form.edited()
    sent = page._replace(key=key, record=mine.tidied(), version=0)
    action, _, target = data.get("action", "").partition(":")
    choices = Choices(data.getlist("keep-mine"), data.getlist("keep-theirs"))
    outcome = SaveResult(None, sent, problems=form.all_problems(), rejected=form.rejected())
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
            sent = sent._replace(record=_without_deleted_images(by.project, sent.record))
        outcome.draft, is_behind = draft, (draft.pk, draft.version) != (page.draft, page.version)
        outcome.overtaken = is_behind and draft.updated_by != by and draft.record != page.record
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
    now = EditorPage.of(draft)
    outcome.sent = outcome.sent._replace(draft=draft.pk, case=now.case, based_on=now.based_on)
    # A form that kept a rubric from before it followed the diagnosis would send that back as an edit.
    has_followed = bool(sent.record.proposed) and _as_shown(sent.record) != _as_shown(draft.record)
    outcome.redraw = is_behind or has_followed or action not in ("", "waive")
    try:
        if action == "take-in":
            drafts.take_in_revisions(draft, choices, by=by)
        elif action in form.answering_actions and draft.case and is_blind_to(by, draft.case):
            raise InputError("You may still be asked to read this case blind, so leave that to a colleague.")
        else:
            # These act on the draft as the page shows it, so as to meet what a colleague has added since.
            before = sent if action in ("remove-unit", "accept-proposals", *form.destructive_actions) else now
            if record := _act(draft, before.record, action, target, data, uploads, by):
                before.save(before._replace(record=record), draft, Choices(), by=by)
    except InputError as error:
        if action == "take-in" and isinstance(error, ClashError):
            outcome.clashes = error.clashes
        outcome.refusal, outcome.redraw = str(error), is_behind or has_followed
        outcome.problems.append(outcome.refusal)
    return outcome


def _as_shown(record: BaseCase) -> BaseCase:
    return record.without_own_answers().unmarked(*record.proposed)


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
            named = zip(pictures, (upload.name or "" for upload in uploads), strict=True)
            record = series_edits.with_dropped(record, target, list(named), drafts.next_number(draft))
        case "remove-unit":
            record = edits.without_unit(record, target)
        case "remove-picture":
            unit, _, sha256 = target.partition(":")
            record = edits.without_picture(record, unit, sha256)
        case "earlier" | "later":
            record = series_edits.moved(record, target, is_earlier=action == "earlier")
        case "group":
            record = series_edits.grouped(record, *target.partition(":")[::2])
        case "merge":
            record = series_edits.merged(record, *target.partition(":")[::2])
        case "split":
            unit, _, sha256 = target.partition(":")
            record = series_edits.split(record, unit, sha256, drafts.next_unit_id(draft))
        case "file-batch":
            draft_queue.file_batch(draft, by=by)
            return None
        case "black-out-text":
            _black_out_text(draft, target, by)
            return None
        case "waive-everywhere":
            reason = data.get(f"reason-{target}", "")
            waive_everywhere(draft.project, _text_finding(draft, target), by=by, reason=reason)
            return None
        case "accept":
            record = edits.with_changed_unit(record, target, proposed=False)
        case "accept-proposals":
            record = record.accepted()
        case "make-current":
            record = edits.with_current_study(record, target)
        case "time-point":
            unit, _, when = target.partition(":")
            record = with_time_point(draft.project, record, unit, when)
        case "key-image":
            record = _with_key_image(draft, target, _rendered)
        case "reformat":
            record = _with_key_image(draft, target, partial(_resampled, uploads))
        case "black-out":
            _black_out_box(draft, target, by)
            return None
        case "confirm":
            _confirm_stack(draft, target, by)
            return None
        case "redact":
            record = redact(record, target, thesaurus_of(draft.project).diseases)
        case "waive":
            waive(draft.project, draft.checked_as, target, by=by, reason=data.get(f"reason-{target}", ""))
            return None
        case "" | "refresh":
            return None
        case _:
            form = form_for(None, draft.key, record)
            if action in form.proposing_actions:
                record = form.proposing(record, action, target, context_of(draft.project))
            else:
                record = form.acted(record, action, target, drafts.next_number(draft))
    return record


def _with_key_image(draft: Draft, target: str, store: Callable[[Stack, str], Picture]) -> BaseCase:
    """The first one that a curator picks replaces the automatic one."""
    unit_id, _, described = target.partition(":")
    unit, stack = _stack_unit(draft, unit_id)
    if unit.unconfirmed:
        raise InputError(f"Confirm first that {unit.key} shows no identifier.")
    try:
        added = store(stack, described)
    except ValidationError:
        raise InputError(_OUT_OF_DATE) from None
    picked = tuple(picture for picture in unit.pictures if not (picture.key and picture.key.automatic))
    record = edits.with_changed_unit(draft.record, unit.id, pictures=picked)
    return edits.with_pictures(record, unit.id, [added])


def _rendered(stack: Stack, described: str) -> Picture:
    key = KeyImage.model_validate_json(described)
    if key.frame >= len(stack.manifest.frames):
        raise InputError(_OUT_OF_DATE)
    return store_key_image(stack, key)


def _resampled(uploads: list[UploadedFile], stack: Stack, described: str) -> Picture:
    reformat = Reformat.model_validate_json(described)
    # The browser may have resampled the stack as it was before a blackout.
    if reformat.stack != stack.sha256:
        raise InputError(_OUT_OF_DATE)
    return store_reformat(stack, reformat, uploads)


def _confirm_stack(draft: Draft, unit_id: str, by: Member) -> None:
    unit, stack = _stack_unit(draft, unit_id)
    pictures = unit.pictures or (middle_key_image(stack),)
    record = edits.with_changed_unit(draft.record, unit.id, unconfirmed="", pictures=pictures)
    with writing(draft.project):
        drafts.save(draft, draft.key, record, by=by, seen=draft.version)
        summary = f"Confirmed that {unit.key} of case {draft} shows no identifier"
        audit.record(draft.project, by, "images.confirmed", summary)


def _black_out_box(draft: Draft, target: str, by: Member) -> None:
    original, _, described = target.partition(":")
    try:
        box = TypeAdapter(Box).validate_json(described)
    except ValidationError:
        raise InputError(_OUT_OF_DATE) from None
    if original not in images_in(draft.record):
        raise InputError(_OUT_OF_DATE)
    black_out(original, [box], by=by)
    drafts.refresh(draft)


def _black_out_text(draft: Draft, fingerprint: str, by: Member) -> None:
    image = FlaggedImage.of(_text_finding(draft, fingerprint), draft)
    black_out(image.source.sha256, [line.box for line in image.lines()], by=by)
    drafts.refresh(draft)


def _text_finding(draft: Draft, fingerprint: str) -> TextFinding:
    for found in text_findings_of(draft.project, draft.record):
        if found.fingerprint == fingerprint:
            return found
    raise InputError("That image no longer has this finding, so nothing was done.")


def _without_deleted_images(project: Project, record: BaseCase) -> BaseCase:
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
