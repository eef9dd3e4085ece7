"""Inserting the answers and rulings that a spreadsheet adds."""

from itertools import chain, groupby
from typing import Any

from django.db.models import Model

from adjudication.review.blinding.visibility import ANSWERS_OF, record_handling
from adjudication.review.models import (
    Answer,
    Exposure,
    ExposureType,
    Phase,
    Purpose,
    Question,
    ReadsImport,
    Ruling,
)
from adjudication.review.reads_plan import PlannedRow
from adjudication.review.refresh_plan import new_question
from cases.revisions import mark_changed
from projects.bulk_rows import insert_copies
from projects.membership import add_member
from projects.models import Member, Project, Role
from projects.progress import in_batches, silent
from projects.protocols import current_protocol
from scoring.gold import Provenance


def store_reads(sheet: ReadsImport, planned: list[PlannedRow]) -> None:
    """Call this inside ``writing``. The questions' cached states catch up afterwards."""
    members = _members(sheet.project, planned)
    by_case = [list(rows) for _, rows in groupby(planned, key=lambda each: each.case_id)]
    # A few cases at a time, which bounds the memory.
    for some in in_batches(by_case, 50, "", silent):
        _store(sheet, list(chain.from_iterable(some)), members)
    if uploader := sheet.imported_by:
        others = {(each.case_id, Phase(each.row.kind.phase)) for each in planned if each.member != uploader}
        record_handling(uploader, others)
    mark_changed(sheet.project, {each.case_id for each in planned})


def _store(sheet: ReadsImport, planned: list[PlannedRow], members: dict[str, Member]) -> None:
    project, case_ids = sheet.project, {each.case_id for each in planned}
    questions = _questions(planned, case_ids)
    common = {
        "imported_in": sheet,
        "source": Answer.source_in(project, Provenance.IMPORTED),
        "protocol_version": current_protocol(project).version,
    }
    exposed = set(Exposure.objects.filter(case__in=case_ids).values_list("member", "case", "of"))
    # Rows that say the same share one instance.
    instances: dict[tuple[object, ...], Answer | Ruling] = {}

    def judgement(each: PlannedRow, member: Member, *, corrects: bool) -> Answer | Ruling:
        row = each.row
        saw_others = corrects and (member.pk, each.case_id, ANSWERS_OF[Phase(row.kind.phase)]) in exposed
        # Whoever corrects an answer may have seen the proposal since.
        is_hidden = row.proposal_hidden and not corrects
        said = (
            repr(each.value),
            is_hidden,
            row.note,
            row.is_ruling,
            each.confirms,
            each.placement,
            *each.flags,
        )
        if (made := instances.get(same := (each.account, corrects, saw_others, *said))) is None:
            fields: dict[str, Any] = {"member": member, "value": each.value, "flags": each.flags, **common}
            fields["placement"] = each.placement and each.placement.model_dump(mode="json")
            if row.is_ruling:
                made = Ruling(reason=row.note or "The spreadsheet gives no reason.", **fields)
            else:
                fields |= {"reason": "Corrected in a spreadsheet." if corrects else ""}
                fields |= {"confirms": None if is_hidden else each.confirms, "proposal_hidden": is_hidden}
                made = Answer(note=row.note, independent=not saw_others, **fields)
            instances[same] = made
        return made

    # Each round takes one link of every chain, since a correction needs the id of what it supersedes.
    waiting = planned
    while waiting:
        latest, later = _latest({each.case_id for each in waiting}), []
        taken: set[tuple[int, int | None]] = set()
        rows: dict[type[Model], list[tuple[Model, tuple[int, int | None]]]] = {Answer: [], Ruling: []}
        for each in waiting:
            question, member = questions[each.case_id, each.key], members[each.account]
            link = (question, None if each.row.is_ruling else member.pk)
            if link in taken:
                later.append(each)
                continue
            taken.add(link)
            made = judgement(each, member, corrects=link in latest)
            rows[type(made)].append((made, (question, latest.get(link))))
        for model, copies in rows.items():
            insert_copies(model, ("question", "supersedes"), copies)
        waiting = later

    # Whoever gave more than a first impression has seen the reference.
    read = {(each.account, each.case_id) for each in planned if not each.row.kind.is_blind}
    saw = {(members[account].pk, case) for account, case in read}
    exposures = [
        Exposure(member_id=member, case_id=case, of=ExposureType.REFERENCE) for member, case in sorted(saw)
    ]
    Exposure.objects.bulk_create(exposures, ignore_conflicts=True)


def _latest(case_ids: set[int]) -> dict[tuple[int, int | None], int]:
    """The ids of each member's last answer on a question, and of its last ruling."""
    answers = Answer.objects.filter(question__case__in=case_ids, purpose=Purpose.PRIMARY).order_by("pk")
    rulings = Ruling.objects.filter(question__case__in=case_ids).order_by("pk")
    latest: dict[tuple[int, int | None], int] = {
        (q, m): pk for q, m, pk in answers.values_list("question", "member", "pk")
    }
    return latest | {(question, None): pk for question, pk in rulings.values_list("question", "pk")}


def _members(project: Project, planned: list[PlannedRow]) -> dict[str, Member]:
    members = {each.account: each.member for each in planned if each.member}
    for account in dict.fromkeys(each.account for each in planned if not each.member):
        rows = [each.row for each in planned if each.account == account]
        roles = {Role.ADJUDICATOR if row.is_ruling else Role.READER for row in rows}
        members[account] = add_member(project, name=rows[0].person, roles=roles)
    return members


def _questions(planned: list[PlannedRow], case_ids: set[int]) -> dict[tuple[int, tuple[str, ...]], int]:
    stored = Question.objects.filter(case__in=case_ids).values_list("pk", "case", "kind", "subject", "basis")
    known: dict[tuple[int, tuple[str, ...]], int] = {(row[1], row[2:]): row[0] for row in stored}
    missing = {
        (each.case_id, each.key): each.row.kind.phase
        for each in planned
        if (each.case_id, each.key) not in known
    }
    created = Question.objects.bulk_create(new_question(*place, phase) for place, phase in missing.items())
    return known | {(question.case_id, question.key): question.pk for question in created}
