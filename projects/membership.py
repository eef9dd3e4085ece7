"""Creating projects, and deciding who belongs to them."""

import re
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from projects import audit
from projects.models import Member, Project, Role, User
from projects.protocols import set_protocol
from projects.transactions import count_change, writing
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings

PEOPLE = (Role.LEAD, Role.CURATOR, Role.READER, Role.ADJUDICATOR)
MANAGERS = (Role.LEAD, Role.CURATOR)


def check_slug(slug: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", slug):
        raise InputError(f"“{slug}” cannot name a project. Use up to 60 letters, digits and hyphens.")


def find_project(slug: str) -> Project:
    if project := Project.objects.filter(slug=slug).first():
        return project
    known = ", ".join(Project.objects.order_by("slug").values_list("slug", flat=True))
    remedy = f"The projects are: {known}." if known else "Create it with import_cases."
    raise InputError(f"There is no project “{slug}”. {remedy}")


def may_create_projects(user: User) -> bool:
    return user.is_owner or (not user.is_demo and any(member.leads for member in user.memberships.all()))


@transaction.atomic
def create_project(*, slug: str, name: str = "", lead: User | None, synthetic: bool = False) -> Project:
    """Without a lead, as from a command, the site's owner leads the project."""
    check_slug(slug)
    if Project.objects.filter(slug__iexact=slug).exists():
        raise InputError(f"A project “{slug}” exists already. Choose another short name.")
    project = Project.objects.create(slug=slug, name=name or slug, is_synthetic=synthetic)
    leads = [lead] if lead else User.objects.filter(is_owner=True)
    members = [add_member(project, name=str(user), roles=[Role.LEAD], user=user) for user in leads]
    creator = members[0] if lead else None
    set_protocol(project, ProtocolSettings(), by=creator)
    audit.record(project, creator, "project.created", "Created the project")
    return project


def add_member(project: Project, *, name: str, roles: Iterable[str], user: User | None = None) -> Member:
    with writing(project):
        number = (project.members.aggregate(last=Max("number"))["last"] or 0) + 1
        return project.members.create(user=user, name=name, number=number, roles=ordered(roles))


def set_roles(member: Member, roles: Iterable[str], *, by: Member) -> None:
    """Change what someone may do. With no roles they are out of the project, and their work stays."""
    with writing(member.project):
        member.roles = ordered(roles)
        others = member.project.members.exclude(pk=member.pk).filter(user__isnull=False)
        if not member.leads and not any(other.leads for other in others):
            raise InputError("A project needs a lead. Make someone else a lead first.")
        member.save(update_fields=["roles"])
        # So that the queue takes back what they held in a role that they have lost.
        count_change(member.project)
        if not member.leads:
            # Or they could come back through a link of their own.
            member.invitations.filter(used_at=None).update(expires_at=timezone.now())
        summary = f"Made {member} {', '.join(member.roles)}" if member.roles else f"Removed {member}"
        audit.record(member.project, by, "member.changed", summary)


def require_second_factor(project: Project, is_required: bool, *, by: Member) -> None:
    if is_required and not (by.user and by.user.has_second_factor):
        raise InputError("Set up two-step sign-in on your own account page first.")
    with writing(project):
        changed = Project.objects.filter(pk=project.pk, requires_second_factor=not is_required)
        if changed.update(requires_second_factor=is_required):
            summary = f"Made two-step sign-in {'required' if is_required else 'optional'}"
            audit.record(project, by, "sign_in.changed", summary)
    project.requires_second_factor = is_required


def ordered(roles: Iterable[str]) -> list[str]:
    given = set(roles)
    return [role for role in Role.values if role in given]
