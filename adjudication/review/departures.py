"""Taking back what people held in a role that they no longer have."""

from adjudication.review.models import Assignment, Read
from projects.models import Project, Role
from projects.transactions import writing

IN_HAND = (Read.State.DRAFT, Read.State.AHEAD)


def release_departed(project: Project) -> None:
    """Answers stay. So do drafts, which return with their questions should the person come back."""
    with writing(project):
        members = list(project.members.all())
        for role in (Role.READER, Role.ADJUDICATOR):
            gone = [member for member in members if not member.has(role)]
            Assignment.objects.filter(member__in=gone, role=role).delete()
            open_reads = Read.objects.filter(member__in=gone, role=role, state__in=IN_HAND)
            open_reads.update(state=Read.State.SET_ASIDE)
