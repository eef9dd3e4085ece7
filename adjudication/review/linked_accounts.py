"""Which answers and rulings count, where a lead has declared several accounts one person.

Nothing stored changes. A case's data, and so a release, reads as if the person had always had one account.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Min, QuerySet
from django.db.models.functions import Coalesce

from adjudication.gold.case_data import AnswerData
from adjudication.review.eligibility import UNBLINDING, drawn_kinds
from adjudication.review.models import Answer, Exposure, ExposureType, Phase, Purpose, Recusal, Ruling
from cases.models import Case, Revision
from cases.revisions import benchmark_of
from projects.models import Project

# The number under which the member of an answer or a read is shown.
PERSON_NUMBER = Coalesce("member__same_as__number", "member__number")
_AGAIN = "Answered again, from another account of the same person."
_RECUSED, _WROTE = "recused", "wrote"
_Cases = QuerySet[Case] | Sequence[int]


@dataclass
class Discounts:
    """By primary key. One account would have been refused these, or had them marked."""

    answers: set[int] = field(default_factory=set)
    rulings: set[int] = field(default_factory=set)
    not_independent: set[int] = field(default_factory=set)

    def counting_answers(self, entries: Iterable[tuple[int, AnswerData]]) -> Iterator[tuple[int, AnswerData]]:
        """Each with its case, oldest first. A person's later answer supersedes their earlier one."""
        latest: dict[object, int] = {}
        for case, entry in entries:
            if entry.id in self.answers:
                continue
            if entry.id in self.not_independent:
                entry = entry._replace(independent=False)
            if entry.purpose == Purpose.PRIMARY:
                link = case, entry.question, entry.person
                if (earlier := latest.get(link)) != entry.supersedes:
                    entry = entry._replace(supersedes=earlier, reason=entry.reason or _AGAIN)
                latest[link] = entry.id
            yield case, entry

    def counting_rulings(self, entries: Iterable[tuple[int, AnswerData]]) -> Iterator[tuple[int, AnswerData]]:
        latest: dict[object, int] = {}
        for case, entry in entries:
            if entry.id not in self.rulings:
                yield case, entry._replace(supersedes=latest.get((case, entry.question)))
                latest[case, entry.question] = entry.id


def closed_accounts(project: Project) -> dict[int, int]:
    """Each with the member that it counts as."""
    return {pk: kept for pk, kept in project.members.values_list("pk", "same_as") if kept}


def discounts(project: Project, cases: _Cases, counted_as: Mapping[int, int] | None = None) -> Discounts:
    counted_as = closed_accounts(project) if counted_as is None else counted_as
    found = Discounts()
    if not counted_as:
        return found
    person = {**counted_as, **{kept: kept for kept in counted_as.values()}}
    protocols = {each.version: each.settings for each in project.protocols.all()}
    known, blind = _knowledge(person, cases), benchmark_of(project).blind_questions
    drawn = drawn_kinds(project)

    def knew(row: Any, *what: str) -> bool:
        """Whether another account of its author had by then met any of these. A sheet's rows have no time."""
        return any(
            account != row.member and at < row.created_at and (run is None or run >= row.question__first_run)
            for of in what
            if not row.imported_in or of == _WROTE
            for account, run, at in known.get((person[row.member], row.question__case, of), ())
        )

    readers: dict[tuple[int, int], set[int]] = defaultdict(set)
    is_first_void: dict[tuple[int, int], bool] = {}
    for row in _rows(Answer.objects.filter(purpose=Purpose.PRIMARY), person, cases):
        readers[row.question, person[row.member]].add(row.member)
        bars = [*_bars_in_any_role(row), *UNBLINDING[row.question__phase]]
        bars += [] if protocols[row.protocol_version].authors_may_read else [_WROTE]
        bars += [ExposureType.REFERENCE, ExposureType.EPISODE] if row.question__kind in blind else []
        bars += [ExposureType.POINTS] if row.question__kind in drawn else []
        is_barred = knew(row, *bars)
        # An amendment stands or falls with the answer that it corrects.
        if is_first_void.setdefault((row.question, row.member), is_barred):
            found.answers.add(row.pk)
        elif is_barred:
            found.not_independent.add(row.pk)
    for row in _rows(Ruling.objects.all(), person, cases):
        has_read = readers[row.question, person[row.member]] - {row.member}
        is_own = has_read and not protocols[row.protocol_version].readers_may_rule
        if is_own or knew(row, *_bars_in_any_role(row)):
            found.rulings.add(row.pk)
    return found


def _bars_in_any_role(row: Any) -> list[str]:
    return [_RECUSED, ExposureType.EPISODE] if row.question__phase == Phase.TRAJECTORY else [_RECUSED]


def _rows(judgements: QuerySet[Any], accounts: Iterable[int], cases: _Cases) -> Iterable[Any]:
    own = ("pk", "member", "question", "created_at", "protocol_version", "imported_in")
    of_question = (f"question__{name}" for name in ("case", "kind", "phase", "first_run"))
    chosen = judgements.filter(member__in=list(accounts), question__case__in=cases)
    return chosen.order_by("pk").values_list(*own, *of_question, named=True)


def _knowledge(
    person: Mapping[int, int], cases: _Cases
) -> dict[tuple[int, int, str], list[tuple[int, int | None, datetime]]]:
    """By person, case and what they met: through which account, up to which run, and when."""
    known = defaultdict(list)
    theirs = {"member__in": list(person), "case__in": cases}
    for each in Exposure.objects.filter(**theirs):
        run = None if each.of == ExposureType.EPISODE else each.through_run
        known[person[each.member_id], each.case_id, each.of].append((each.member_id, run, each.created_at))
    for member, case, at in Recusal.objects.filter(**theirs).values_list("member", "case", "created_at"):
        known[person[member], case, _RECUSED].append((member, None, at))
    edits = Revision.objects.filter(case__in=cases, author__isnull=False)
    first_edit = dict(edits.values_list("case").annotate(Min("created_at")))
    own_edit = {
        (by, case): at for by, case, at in edits.values_list("author", "case").annotate(Min("created_at"))
    }
    for member, case in Case.authors.through.objects.filter(**theirs).values_list("member", "case"):
        # Someone who only typed in a colleague's draft has no revision of their own.
        if written := own_edit.get((member, case), first_edit.get(case)):
            known[person[member], case, _WROTE].append((member, None, written))
    return known


def latest_by_person(case: Case, answers: QuerySet[Answer]) -> dict[tuple[int, int], Answer]:
    """Of these answers on the case, each person's latest that counts, by question and person."""
    void = discounts(case.project, [case.pk]).answers
    primary = answers.filter(purpose=Purpose.PRIMARY).exclude(pk__in=void).annotate(person=PERSON_NUMBER)
    return {(answer.question_id, answer.person): answer for answer in primary.order_by("pk")}
