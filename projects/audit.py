"""The audit trail."""

from projects.models import AuditEvent, Member, Project

PURGED = "identifier.purged"


def purge_count(project: Project) -> int:
    """When this rises, whatever was read from revisions earlier may hold text that has since been purged."""
    return project.events.filter(action=PURGED).count()


def record(project: Project, actor: Member | None, action: str, summary: str) -> None:
    """Note who did what.

    A lead may also be a blind reader, so a summary never holds an answer, a grade, a diagnosis or
    a model's name. Runs go by number.
    """
    AuditEvent.objects.create(project=project, actor=actor, action=action, summary=summary)
