"""Taking back what people held in a role that they no longer have."""

from django.utils import timezone

from adjudication.review.models import Assignment, Read
from projects.models import Project, Role
from projects.transactions import writing


def release_departed(project: Project) -> None:
    """Answers stay. So do drafts, which return with their questions should the person come back."""
    with writing(project):
        members, now = list(project.members.all()), timezone.now()
        for role in (Role.READER, Role.ADJUDICATOR):
            gone = [member for member in members if not member.has(role)]
            Assignment.objects.filter(member__in=gone, role=role).delete()
            reads = Read.objects.filter(member__in=gone, role=role)
            reads.filter(state=Read.State.AHEAD).update(state=Read.State.SET_ASIDE)
            # Only the lease ends. An open read keeps its owner blind, so dropping the role is no way round.
            reads.filter(state=Read.State.DRAFT, lease_until__gt=now).update(lease_until=now)
