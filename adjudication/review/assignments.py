"""A lead's hand in the queue: assigning cases, taking them back, releasing leases, and recusals."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from adjudication.review import leases as held_ahead
from adjudication.review.blinding.visibility import blind_spots
from adjudication.review.eligibility import (
    avoids_references,
    barred_as,
    not_blind,
    questions_in_review,
    recusals_of,
    reserved_cases,
    still_to_read,
    without_anyone,
    written_by,
)
from adjudication.review.models import Assignment, ExposureType, Purpose, Question, Read, Recusal
from adjudication.review.refreshing import refresh_stale
from adjudication.review.worklist import kept_for_others, running_leases
from cases.models import BLIND_ID, Case, blind_id
from cases.revisions import published_cases
from projects import audit
from projects.models import Member, Project, Role
from projects.protocols import current_protocol
from projects.transactions import snapshot, writing
from scoring.errors import InputError
from scoring.wording import count_of

_MOST_NAMED = 5
# A reason for refusing an assignment, and the cases to which it applies.
Obstacle = tuple[str, Iterable[int]]
LONGEST_REASON = 500
_IN_HAND = (Read.State.DRAFT, Read.State.AHEAD)
Row = dict[str, Any]


def cases_called(project: Project, keys: Sequence[str]) -> list[int]:
    numbers = [int(called[1]) for key in keys if (called := BLIND_ID.fullmatch(key))]
    cases = list(
        published_cases(project).filter(Q(key__in=keys) | Q(pk__in=numbers)).values_list("key", "pk")
    )
    by_id = dict(cases) | {blind_id(key, pk): pk for key, pk in cases if pk in numbers}
    found = {key: by_id[key] for key in keys if key in by_id}
    if unknown := [key for key in keys if key not in found]:
        raise InputError(f"There is no {_named(unknown)}. Use the ids in the list of cases.")
    if not found:
        raise InputError("Give the id of at least one case.")
    return list(dict.fromkeys(found.values()))


def assign(member: Member, role: str, case_ids: Sequence[int], *, by: Member) -> int:
    """Assign all of these cases, or none. Returns how many were not theirs already."""
    project = member.project
    refresh_stale(project)
    with writing(project):
        member.refresh_from_db(fields=["roles"])
        if role not in (Role.READER, Role.ADJUDICATOR) or role not in member.roles:
            raise InputError(f"{member} does not have the role of {role}. Change that under Team.")
        if member.user_id is None:
            raise InputError(f"{member} cannot sign in. Invite them under Team first.")
        cases = published_cases(project).filter(pk__in=case_ids).exclude(pk__in=_assigned(member, role))
        keys = dict(cases.values_list("pk", "key"))
        shown = {pk: blind_id(key, pk) for pk, key in keys.items()} if avoids_references(by) else keys
        if refusals := _refusals(shown, _obstacles(member, role, cases)):
            raise InputError(f"Nothing was assigned to {member}. {' '.join(refusals)}")
        Assignment.objects.bulk_create(Assignment(member=member, role=role, case_id=pk) for pk in keys)
        if keys:
            # Or the read that their browser has fetched ahead would come before these.
            held_ahead.release_ahead(member)
            summary = f"Assigned {_named(keys.values())} to {member} as {role}"
            audit.record(project, by, "cases.assigned", summary)
    return len(keys)


def take_back(member: Member, role: str, case_ids: Sequence[int], *, by: Member) -> int:
    """A read that they have begun goes on, until its lease is released."""
    with writing(member.project):
        assignments = member.assignments.filter(role=role, case__in=case_ids)
        if keys := list(assignments.values_list("case__key", flat=True)):
            assignments.delete()
            summary = f"Took {_named(keys)} back from {member} as {role}"
            audit.record(member.project, by, "cases.unassigned", summary)
    return len(keys)


def release(member: Member, role: str, case_ids: Sequence[int], *, by: Member) -> int:
    """Give the member's open reads of these cases back to the queue. Their drafts are kept."""
    with writing(member.project):
        reads = member.reads.filter(role=role, case__in=case_ids, state=Read.State.DRAFT)
        if keys := set(reads.values_list("case__key", flat=True)):
            reads.update(state=Read.State.SET_ASIDE)
            audit.record(
                member.project, by, "lease.released", f"Ended {member}'s reservation of {_named(keys)}"
            )
    return len(keys)


def recuse(member: Member, case_ids: Sequence[int], reason: str, *, by: Member) -> int:
    """It is for good, and what they have submitted stays. Returns how many of the recusals are new."""
    reason = reason.replace("\x00", "").strip()
    if not reason or len(reason) > LONGEST_REASON:
        raise InputError(f"Give the reason for the recusal, in up to {LONGEST_REASON} characters.")
    project = member.project
    with writing(project):
        cases = list(published_cases(project).filter(pk__in=case_ids).exclude(recusals__member=member))
        for case in cases:
            member.recusals.create(case=case, reason=reason, recorded_by=by)
            # Without the reason, which may give the diagnosis away.
            audit.record(project, by, "case.recused", f"Recused {member} from case {case}")
        member.assignments.filter(case__in=cases).delete()
        member.reads.filter(case__in=cases, state__in=_IN_HAND).update(state=Read.State.SET_ASIDE)
    return len(cases)


def _refusals(keys: dict[int, str], obstacles: Iterable[Obstacle]) -> list[str]:
    """Each case is named once, under the first reason that applies."""
    left, refusals = dict(keys), []
    for reason, case_ids in obstacles:
        if refused := [left.pop(pk) for pk in set(case_ids) if pk in left]:
            refusals.append(f"For {_named(refused)}: {reason}.")
    return refusals


def _obstacles(member: Member, role: str, cases: QuerySet[Case]) -> Iterator[Obstacle]:
    """No reason gives away an answer, since the lead may be a blind reader."""
    protocol = current_protocol(member.project).settings
    questions = questions_in_review(member.project).filter(case__in=cases)
    yield "a retired case is not read", cases.filter(is_retired=True).values_list("pk", flat=True)
    yield "they are recused", recusals_of(member)
    yield "they are still to work it up as a doctor", reserved_cases(member).values_list("pk", flat=True)
    if not protocol.readers_may_rule:
        other = Role.READER if role == Role.ADJUDICATOR else Role.ADJUDICATOR
        yield f"they are its {other}, and nobody rules on what they read", _assigned(member, other)
    if role == Role.ADJUDICATOR:
        unsettled = questions.exclude(state__in=("agreed", "ruled"))
        barred = barred_as(member, role, protocol)
        may_rule = _cases_of(unsettled.exclude(barred))
        yield "they read it or worked it up, so cannot rule", _cases_of(questions.filter(barred)) - may_rule
        rivals = Assignment.objects.filter(role=role, case__in=cases).values_list("case", flat=True)
        yield "another adjudicator is assigned, so take that back first", rivals
        leases = running_leases(member.project).filter(role=role).exclude(member=member)
        yield (
            "another adjudicator has it open, so end that reservation first",
            leases.values_list("case", flat=True),
        )
        return
    if not protocol.authors_may_read:
        yield "they wrote it", written_by(member)
    to_read = still_to_read(member).filter(case__in=cases)
    nothing_left = set(cases.values_list("pk", flat=True)) - _cases_of(to_read)
    unblinded = _cases_of(questions.filter(not_blind(member, protocol)))
    yield "they have seen its answers or worked it up, so are not blind", nothing_left & unblinded
    yield "nothing is left for them to read", nothing_left
    full = _cases_of(to_read) - _cases_of(_with_a_free_place(member, to_read))
    yield "others have reserved every read, so take back an assignment or end a reservation first", full


def _with_a_free_place(member: Member, questions: QuerySet[Question]) -> QuerySet[Question]:
    leases = running_leases(member.project).exclude(member=member)
    leases = leases.filter(questions=OuterRef("pk"), role=Role.READER, purpose=Purpose.PRIMARY)
    leased = Coalesce(Subquery(leases.values("role").annotate(count=Count("pk")).values("count")), 0)
    return questions.alias(held=leased + kept_for_others(member, Role.READER)).filter(held__lt=F("wanted"))


def _assigned(member: Member, role: str) -> QuerySet[Assignment, int]:
    return member.assignments.filter(role=role).values_list("case", flat=True)


def _cases_of(questions: QuerySet[Question]) -> set[int]:
    return set(questions.values_list("case", flat=True).distinct())


def _named(keys: Iterable[str]) -> str:
    names = sorted(keys)
    more = f" and {count_of(len(names) - _MOST_NAMED, 'other')}" if len(names) > _MOST_NAMED else ""
    return f"case{'s' if len(names) > 1 else ''} {', '.join(names[:_MOST_NAMED])}{more}"


# Who holds what, as a lead may see it. A repeat is listed as any other read.


def holdings(lead: Member) -> dict[str, list[Row]]:
    project = lead.project
    refresh_stale(project)
    with snapshot():
        held = {
            "leases": _rows(running_leases(project), "role", "phase", "started_at", "lease_until"),
            "assignments": _assignments(project),
            "recusals": _recusals(lead),
            "stranded": stranded_cases(project),
        }
        if avoids_references(lead):
            seen = lead.exposures.filter(of=ExposureType.REFERENCE).values("case")
            unseen = published_cases(project).exclude(pk__in=seen).values_list("key", "pk")
            ids = {key: blind_id(key, pk) for key, pk in unseen}
            for row in chain.from_iterable(held.values()):
                row["case"] = ids.get(row["case"], row["case"])
        return held


def stranded_cases(project: Project) -> list[Row]:
    """Cases with questions that nobody on the team may read or rule on."""
    counts = without_anyone(project).values_list("case__key").annotate(Count("pk")).order_by("case__key")
    return [{"case": key, "questions": count} for key, count in counts]


def _assignments(project: Project) -> list[Row]:
    submitted = Read.objects.filter(
        member=OuterRef("member"), role=OuterRef("role"), case=OuterRef("case"), state=Read.State.SUBMITTED
    )
    assignments = Assignment.objects.filter(member__project=project, case__is_retired=False)
    return _rows(assignments.annotate(has_submitted=Exists(submitted)), "role", "has_submitted")


def _recusals(lead: Member) -> list[Row]:
    blind = {case_id for case_id, _ in blind_spots(lead)}
    recusals = Recusal.objects.filter(member__project=lead.project).annotate(by=F("recorded_by__name"))
    rows = _rows(recusals, "reason", "by", "created_at", "case_id", "recorded_by")
    for row in rows:
        case_id, author = row.pop("case_id"), row.pop("recorded_by")
        # A reason may say what the case is.
        if case_id in blind and author != lead.pk:
            row["reason"] = None
    return rows


def _rows(held: QuerySet[Any], *fields: str) -> list[Row]:
    found = held.order_by("member__number", "case__key")
    return [
        dict(zip(("member", "name", "case", *fields), row, strict=True))
        for row in found.values_list("member__number", "member__name", "case__key", *fields)
    ]
