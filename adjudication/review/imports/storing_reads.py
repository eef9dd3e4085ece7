"""Writing the checked rows of a spreadsheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any

from adjudication.gold.case_data import QuestionKey
from adjudication.review.answers.judgements import source_in
from adjudication.review.caches.refreshing import new_question
from adjudication.review.imports.reads_sheet import SheetRow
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
from adjudication.review.visibility import ANSWERS_OF, record_handling
from cases.revisions import mark_changed
from projects.membership import add_member
from projects.models import Member, Project, Role
from projects.progress import in_batches, silent
from projects.protocols import current_protocol
from scoring.gold import Provenance
from scoring.text import normalise
from scoring.values import Value


@dataclass(frozen=True, slots=True)
class Planned:
    row: SheetRow
    case_id: int
    key: QuestionKey
    # None for someone whom the project does not know yet.
    member: Member | None
    value: Value | None
    flags: list[str]
    confirms: bool | None

    @property
    def account(self) -> str:
        """The row is stored under the name that it gives, so that two people can be told apart again."""
        return self.member.pseudonym if self.member else f"new:{normalise(self.row.person)}"

    @property
    def person(self) -> str:
        return self.member.same_as.pseudonym if self.member and self.member.same_as else self.account

    def says(self, value: Value | None, flags: Sequence[str]) -> bool:
        if self.value is None or value is None:
            return self.value is value
        same = self.row.kind.value_type.identity
        return same(self.value) == same(value) and set(self.flags) == set(flags)


def store_reads(sheet: ReadsImport, planned: list[Planned]) -> None:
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


def _store(sheet: ReadsImport, planned: list[Planned], members: dict[str, Member]) -> None:
    project, case_ids = sheet.project, {each.case_id for each in planned}
    questions = _questions(planned, case_ids)
    common = {
        "imported_in": sheet,
        "source": source_in(project, Provenance.IMPORTED),
        "protocol_version": current_protocol(project).version,
    }
    exposed = set(Exposure.objects.filter(case__in=case_ids).values_list("member", "case", "of"))
    answers = Answer.objects.filter(question__case__in=case_ids, purpose=Purpose.PRIMARY).order_by("pk")
    rulings = Ruling.objects.filter(question__case__in=case_ids).order_by("pk")
    latest: dict[tuple[int, int | None], int] = {
        (q, m): pk for q, m, pk in answers.values_list("question", "member", "pk")
    }
    latest |= {(question, None): pk for question, pk in rulings.values_list("question", "pk")}

    # Each round takes one link of every chain, since a correction needs the id of what it supersedes.
    waiting = planned
    while waiting:
        made: dict[tuple[int, int | None], Answer | Ruling] = {}
        later = []
        for each in waiting:
            question, member = questions[each.case_id, each.key], members[each.account]
            link = (question, None if each.row.is_ruling else member.pk)
            if link in made:
                later.append(each)
                continue
            fields: dict[str, Any] = {
                "question_id": question,
                "member": member,
                "supersedes_id": latest.get(link),
            }
            fields |= {"value": each.value, "flags": each.flags, **common}
            if each.row.is_ruling:
                made[link] = Ruling(reason=each.row.note or "The spreadsheet gives no reason.", **fields)
            elif link in latest:
                saw_others = (member.pk, each.case_id, ANSWERS_OF[Phase(each.row.kind.phase)]) in exposed
                reason = "Corrected in a spreadsheet."
                made[link] = Answer(
                    note=each.row.note,
                    confirms=each.confirms,
                    reason=reason,
                    independent=not saw_others,
                    **fields,
                )
            else:
                made[link] = Answer(note=each.row.note, confirms=each.confirms, **fields)
        Answer.objects.bulk_create(each for each in made.values() if isinstance(each, Answer))
        Ruling.objects.bulk_create(each for each in made.values() if isinstance(each, Ruling))
        latest |= {link: judgement.pk for link, judgement in made.items()}
        waiting = later

    # Whoever gave more than a first impression has seen the reference.
    saw = {(members[each.account].pk, each.case_id) for each in planned if each.row.kind.makes_gold}
    exposures = [
        Exposure(member_id=member, case_id=case, of=ExposureType.REFERENCE) for member, case in sorted(saw)
    ]
    Exposure.objects.bulk_create(exposures, ignore_conflicts=True)


def _members(project: Project, planned: list[Planned]) -> dict[str, Member]:
    members = {each.account: each.member for each in planned if each.member}
    for account in dict.fromkeys(each.account for each in planned if not each.member):
        rows = [each.row for each in planned if each.account == account]
        roles = {Role.ADJUDICATOR if row.is_ruling else Role.READER for row in rows}
        members[account] = add_member(project, name=rows[0].person, roles=roles)
    return members


def _questions(planned: list[Planned], case_ids: set[int]) -> dict[tuple[int, QuestionKey], int]:
    known = {
        (question.case_id, question.key): question.pk
        for question in Question.objects.filter(case__in=case_ids)
    }
    missing = {
        (each.case_id, each.key): each.row.kind.phase
        for each in planned
        if (each.case_id, each.key) not in known
    }
    created = Question.objects.bulk_create(new_question(*place, phase) for place, phase in missing.items())
    return known | {(question.case_id, question.key): question.pk for question in created}
