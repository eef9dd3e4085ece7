"""A draft's life: started, saved many times, and then opened for reading or discarded."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count

from django.db import transaction

from cases.answers_seen import SAW_ANSWERS
from cases.benchmark_types import benchmark_type
from cases.formats.spreadsheet import plain_id
from cases.merging import Choices, merge
from cases.models import Case, Draft, Revision
from cases.pictures import delete_unused, images_in, with_clean_copies
from cases.project_checks import findings_for
from cases.proposing import after_edit
from cases.records import BaseCase, last_number
from cases.removed_images import RemovedImages
from cases.revisions import (
    benchmark_of,
    check_benchmark,
    discard_staged,
    mark_changed,
    published_cases,
    published_revisions,
    revise,
    settle_benchmark,
)
from cases.source_copies import in_step_with_edits
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from projects.versions import StaleError, require_seen
from scoring.errors import InputError
from scoring.text import normalise

_OVERTAKEN = "Someone else has changed this draft since you last saw it. Check it again."


class GoneError(StaleError):
    def __init__(self) -> None:
        super().__init__("The draft has been finished or discarded meanwhile. Open the case, and try again.")


def start_case(by: Member, kind: str | None = None) -> Draft:
    """Of the project's own kind, unless it has no case yet and another is given."""
    with writing(by.project):
        kind = kind or benchmark_of(by.project).name
        check_benchmark(by.project, kind)
        key = next(unused_keys(by.project))
        blank = benchmark_type(kind).case_record.blank()
        draft = by.project.drafts.create(
            key=key, data=blank.model_dump(mode="json"), last_unit=last_number([blank]), updated_by=by
        )
        draft.editors.add(by)
        return draft


def unused_keys(project: Project, besides: Iterable[str] = ()) -> Iterator[str]:
    """Ids for new cases that have none. Call this inside ``writing``."""
    held = (rows.values_list("key", flat=True) for rows in (project.cases, project.drafts))
    taken = {key.casefold() for key in chain(*held, besides)}
    return (key for number in count(len(taken) + 1) if (key := f"case-{number}") not in taken)


def start_change(case: Case, *, by: Member, back_to: Revision | None = None) -> Draft:
    """The case's one draft, perhaps holding an earlier revision as the way back to it."""
    with writing(case.project):
        case.refresh_from_db()
        # Again, since a purge may have rewritten it.
        back_to = back_to and case.revisions.get(pk=back_to.pk)
        defaults = {"key": case.key, "data": case.revision.data, "based_on": case.revision, "updated_by": by}
        draft, _ = case.project.drafts.get_or_create(case=case, defaults=defaults)
        untouched = draft.based_on is not None and draft.record == draft.based_on.record
        if back_to and not untouched:
            raise InputError("This case has a draft with changes. Save or discard that first.")
        if untouched and (back_to or is_stale(draft)):
            draft.based_on = case.revision
            _store(draft, case.key, (back_to or case.revision).record, by, is_edit=back_to is not None)
        return draft


def carry_on(draft_id: int, case: Case | None, kind: str, *, by: Member) -> Draft:
    """Where typing goes that was meant for a draft that has been finished or discarded."""
    if case:
        return start_change(case, by=by)
    with writing(by.project):
        if not (draft := by.project.drafts.filter(continues=draft_id).first()):
            draft = start_case(by, kind)
            draft.continues = draft_id
            draft.save(update_fields=["continues"])
        draft.editors.add(by)
        return draft


def refresh(draft: Draft) -> None:
    try:
        draft.refresh_from_db()
    except Draft.DoesNotExist:
        raise GoneError from None


def save(draft: Draft, key: str, record: BaseCase, *, by: Member | None, seen: int) -> None:
    """``seen`` is the version that the change was made to."""
    key, record = draft.case.key if draft.case else plain_id(key), record.tidied()
    with writing(draft.project):
        refresh(draft)
        if (key, record) == (draft.key, draft.record):
            return
        require_seen(seen, draft.version, _OVERTAKEN)
        _store(draft, key, after_edit(draft.project, draft.record, record), by)


def follow(draft: Draft, record: BaseCase, based_on: Revision | None) -> None:
    """Take in a change that was made to the whole project. Call this inside ``writing``."""
    if (record, based_on) != (draft.record, draft.based_on):
        draft.based_on = based_on
        _store(draft, draft.key, record, draft.updated_by, is_edit=False)


def is_stale(draft: Draft) -> bool:
    """Whether the case has had a revision, as from an import, since the draft was started."""
    return draft.case is not None and draft.case.current_id != draft.based_on_id


def take_in_revisions(draft: Draft, choices: Choices, *, by: Member) -> None:
    with writing(draft.project):
        refresh(draft)
        if draft.case and draft.based_on and is_stale(draft):
            merged, clashes = merge(
                draft.based_on.record, draft.record, draft.case.revision.record, choices.theirs
            )
            choices.require_for(clashes)
            draft.based_on = draft.case.revision
            _store(draft, draft.key, merged, by, is_edit=False)


def next_unit_id(draft: Draft) -> str:
    return f"u{next_number(draft)}"


def next_number(draft: Draft) -> int:
    """Answers and colleagues' open editors name a case's parts by id, so an id is never used twice."""
    earlier = published_revisions(draft.project).filter(case=draft.case) if draft.case else []
    return max(draft.last_unit, last_number(revision.record for revision in earlier)) + 1


def lacks(draft: Draft) -> dict[str, str]:
    """What no case can do without, by the place where it is put right."""
    record = draft.record
    found = {} if draft.key else {"key": "The case needs an id."}
    found |= {
        name: f"The case needs {what}." for name, what in record.required.items() if not getattr(record, name)
    }
    if not draft.case and published_cases(draft.project).filter(key__iexact=draft.key).exists():
        found["key"] = f"Another case has the id “{draft.key}”."
    labels = Counter(normalise(unit.key) for unit in record.evidence)
    for label, unit in {normalise(unit.key): unit for unit in record.evidence}.items():
        if labels[label] > 1:
            found[f"{unit.id}.key"] = f"Two pieces of evidence are labelled “{unit.key}”."
    return found


def obstacles(draft: Draft) -> list[str]:
    """What must be put right before the draft goes to readers."""
    record = draft.record
    found = list(lacks(draft).values())
    try:
        check_benchmark(draft.project, record.kind)
    except InputError as error:
        found.append(str(error))
    if is_stale(draft):
        found.append(
            "The case has changed since this draft was started. Add those changes to your draft first."
        )
    # A fault that the open case has already must not block the correction of another.
    standing = findings_for(draft.project, draft.checked_as, draft.based_on.record) if draft.based_on else []
    known = {finding.fingerprint for finding in standing}
    blocking = (
        each
        for each in findings_for(draft.project, draft.checked_as, record)
        if each.blocks and not each.waived
    )
    return found + [finding.message for finding in blocking if finding.fingerprint not in known]


def publish(draft: Draft, *, by: Member, seen: int, reason: str, check_cost: Callable[[], None]) -> Case:
    """Open a new case for reading, or make the next revision of an open one.

    ``check_cost`` is called when no more answers can arrive, and raises if the cost is not as shown.
    """
    if draft.case and not reason.strip():
        raise InputError("Say why the case is changed. The reason stays with the revision.")
    require_seen(seen, draft.version, _OVERTAKEN)
    # Checked outside the lock, which takes time; the version shows that it is still this draft.
    if found := obstacles(draft):
        raise InputError(" ".join(found))
    with writing(draft.project):
        refresh(draft)
        require_seen(seen, draft.version, _OVERTAKEN)
        check_cost()
        if draft.case and draft.based_on:
            case, record = draft.case, in_step_with_edits(draft.based_on.record, draft.record)
            # An earlier revision comes back exactly as it was.
            if any(revision.record == draft.record for revision in case.revisions.all()):
                record = draft.record
            revise(
                case,
                record,
                based_on=draft.based_on.number,
                by=by,
                reason=reason.strip(),
                from_draft=draft.pk,
            )
        else:
            case = _create_case(draft, by)
            pass_on_exposures(draft, case)
            draft.project.draft_sources.filter(draft=draft).update(draft=None, case=case)
        if case.current != draft.based_on:
            case.authors.add(by, *draft.editors.all())
        draft.delete()
        return case


def pass_on_exposures(draft: Draft, case: Case) -> None:
    """Who saw a draft's answers in its file has seen the case's. Call this inside ``writing``."""
    for source in draft.project.draft_sources.filter(draft=draft):
        for member in source.answers_seen_by.all():
            for record in SAW_ANSWERS:
                record(member, case)


def discard(draft: Draft, *, by: Member, seen: int) -> None:
    with writing(draft.project):
        refresh(draft)
        require_seen(seen, draft.version, _OVERTAKEN)
        Draft.objects.filter(pk=draft.pk).delete()
        audit.record(draft.project, by, "draft.discarded", f"Discarded the draft of case {draft}")
        let_go(draft.project, images_in(draft.record))


def _store(draft: Draft, key: str, record: BaseCase, by: Member | None, *, is_edit: bool = True) -> None:
    # It may come from an earlier revision, or from a page that was opened before a blackout.
    record = with_clean_copies(record, RemovedImages(draft.project))
    let_go(draft.project, images_in(draft.record) - images_in(record))
    draft.key, draft.data, draft.updated_by = key, record.model_dump(mode="json"), by
    draft.version += 1
    draft.last_unit = max(draft.last_unit, last_number([record]))
    draft.save()
    if is_edit and by:
        draft.editors.add(by)


def let_go(project: Project, hashes: set[str]) -> None:
    if hashes:
        transaction.on_commit(lambda: delete_unused(project, hashes), robust=True)


def _create_case(draft: Draft, by: Member) -> Case:
    settle_benchmark(draft.project, draft.record.kind)
    discard_staged(draft.project)
    case, created = draft.project.cases.get_or_create(key=draft.key)
    if not created:
        raise InputError(f"Another case has the id “{draft.key}”.")
    # Opening it is accepting what was proposed.
    data = draft.record.unmarked(*draft.record.proposed).model_dump(mode="json")
    case.current = case.revisions.create(
        number=1, kind=draft.record.kind, data=data, author=by, from_draft=draft.pk
    )
    case.save(update_fields=["current"])
    for waiver in draft.project.waivers.filter(case_key=draft.checked_as).order_by("pk"):
        draft.project.waivers.create(
            case_key=case.key, fingerprint=waiver.fingerprint, reason=waiver.reason, member=waiver.member
        )
    mark_changed(draft.project, [case.pk])
    audit.record(draft.project, by, "case.opened", f"Opened case {case} for reading")
    return case
