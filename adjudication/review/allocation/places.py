"""The places on a question that assignments hold, and the order that they give a queue."""

from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from adjudication.review.eligibility import barred_as
from adjudication.review.models import Assignment, Read
from projects.models import Member, Project, Role
from projects.protocols import current_protocol
from scoring.gold import State


def running_leases(project: Project) -> QuerySet[Read]:
    return Read.objects.filter(
        member__project=project, state=Read.State.DRAFT, lease_until__gt=timezone.now()
    )


def kept_for_others(member: Member, role: str) -> models.Expression:
    """How many of a question's places wait for other assignees. One that is leased counts as a lease."""
    project = member.project
    assigned = Assignment.objects.filter(role=role)
    others = list(
        project.members.filter(Exists(assigned.filter(member=OuterRef("pk")))).exclude(pk=member.pk)
    )
    if not others:
        return models.Value(0)
    protocol = current_protocol(project).settings
    kept: models.Expression = models.Value(0)
    for other in others:
        leased = running_leases(project).filter(member=other, role=role, questions=OuterRef("pk"))
        waits = _assigned_to(other, role) & ~barred_as(other, role, protocol) & ~Exists(leased)
        kept += models.Case(models.When(waits, then=1), default=0)
    # Assignees never wait for each other, or fewer places than assignees would stop them all.
    return models.Case(models.When(_assigned_to(member, role), then=0), default=kept)


def first_for(member: Member, role: str) -> set[int]:
    """The member's assigned cases, less those that they have since skipped or passed over."""
    since = member.reads.filter(role=role, case=OuterRef("case"), started_at__gt=OuterRef("created_at"))
    passed_over = Q(
        role=Role.ADJUDICATOR,
        state=Read.State.SUBMITTED,
        questions__is_live=True,
        questions__state__in=(State.OPEN, State.DISPUTED),
    )
    skipped = since.filter(Q(state=Read.State.SET_ASIDE) | passed_over)
    return set(member.assignments.filter(role=role).exclude(Exists(skipped)).values_list("case", flat=True))


def _assigned_to(member: Member, role: str) -> Q:
    return Q(case__in=member.assignments.filter(role=role).values("case"))
