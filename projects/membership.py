"""Creating projects, and deciding who belongs to them."""

import re
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone
from django.utils.text import slugify

from projects import audit
from projects.authentication import resets
from projects.models import Invitation, Member, Project, Role, User
from projects.namesakes import goes_by
from projects.protocols import set_protocol
from projects.transactions import count_change, writing
from projects.versions import require_seen
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings
from scoring.wording import count_of

PEOPLE = (Role.LEAD, Role.CURATOR, Role.READER, Role.ADJUDICATOR)
MANAGERS = (Role.LEAD, Role.CURATOR)


def check_slug(slug: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", slug):
        raise InputError(f"“{slug}” cannot name a project. Use up to 60 letters, digits and hyphens.")


def slug_for(name: str) -> str:
    """One that no project of another name has. The same name gets the same, so a double click makes one."""
    slug = stem = slugify(name)[:60] or "project"
    names, number = {slug.lower(): name for slug, name in Project.objects.values_list("slug", "name")}, 1
    while names.get(slug, name) != name:
        number += 1
        slug = f"{stem[:54]}-{number}"
    return slug


def find_project(slug: str) -> Project:
    if project := Project.objects.filter(slug=slug).first():
        return project
    known = ", ".join(Project.objects.order_by("slug").values_list("slug", flat=True))
    remedy = f"The projects are: {known}." if known else "Create it with import_cases."
    raise InputError(f"There is no project “{slug}”. {remedy}")


def may_create_projects(user: User) -> bool:
    return user.is_owner or (not user.is_demo and any(member.leads for member in user.memberships.all()))


@transaction.atomic
def create_project(
    *, slug: str, name: str = "", lead: User | None, synthetic: bool = False, ask_lesion: bool = False
) -> Project:
    """Without a lead, as from a command, the site's owner leads the project."""
    check_slug(slug)
    if Project.objects.filter(slug__iexact=slug).exists():
        raise InputError(f"A project “{slug}” exists already. Choose another short name.")
    project = Project.objects.create(slug=slug, name=name or slug, is_synthetic=synthetic)
    leads = [lead] if lead else User.objects.filter(is_owner=True)
    members = [add_member(project, name=str(user), roles=[Role.LEAD], user=user) for user in leads]
    creator = members[0] if lead else None
    set_protocol(project, ProtocolSettings(ask_lesion=ask_lesion), by=creator)
    audit.record(project, creator, "project.created", "Created the project")
    return project


def add_member(project: Project, *, name: str, roles: Iterable[str], user: User | None = None) -> Member:
    with writing(project):
        number = (project.members.aggregate(last=Max("number"))["last"] or 0) + 1
        return project.members.create(user=user, name=name, number=number, roles=ordered(roles))


def require_unchanged(member: Member, seen: str | None) -> None:
    """Call this inside ``writing``. It reads the member again."""
    member.refresh_from_db(fields=["roles", "user", "same_as", "closed_accounts", "demoted_at"])
    now = f"is now {', '.join(member.roles)}" if member.roles else "has been removed"
    require_seen(seen, member.version, f"Nothing was changed: since you opened the page, {member} {now}.")


def set_roles(member: Member, roles: Iterable[str], *, by: Member, seen: str | None = None) -> None:
    """Change what someone may do. With no roles they are out of the project, and their work stays."""
    with writing(member.project):
        require_unchanged(member, seen)
        given = ordered(roles)
        if given == member.roles:
            return
        if given and member.same_as:
            raise InputError(f"{member.described} counts as {member.same_as.described}, who has the roles.")
        lost = set(member.roles).difference(given)
        others = member.project.members.exclude(pk=member.pk).filter(user__isnull=False)
        if Role.LEAD in lost and not any(other.leads for other in others):
            raise InputError("A project needs a lead. Make someone else a lead first.")
        member.roles, member.demoted_at = given, timezone.now() if lost else member.demoted_at
        member.save(update_fields=["roles", "demoted_at"])
        # So that the queue takes back what they held in a role that they have lost.
        count_change(member.project)
        summary = f"Made {member} {', '.join(member.roles)}" if member.roles else f"Removed {member}"
        if lost and (cancelled := _cancel_links(member, lost)):
            summary += f", and cancelled {count_of(cancelled, 'link')}"
        audit.record(member.project, by, "member.changed", summary)


def _cancel_links(member: Member, lost: set[str]) -> int:
    """Those through which they could take back what they have lost. Returns how many."""
    invitations = [
        each.pk
        for each in member.project.invitations.filter(used_at=None, expires_at__gt=timezone.now())
        if (each.issued_by == member and not member.leads)
        or (_is_for(each, member) and (not member.roles or lost.intersection(each.roles)))
    ]
    cancelled = Invitation.objects.filter(pk__in=invitations).update(expires_at=timezone.now())
    if not member.leads:
        cancelled += resets.cancel(member.resets.all())
    if not member.roles and (user := member.user):
        is_elsewhere = user.is_owner or any(each.roles for each in user.memberships.all())
        here = Q(issued_by__project=member.project) if is_elsewhere else Q()
        cancelled += resets.cancel(user.resets.filter(here))
    return cancelled


def _is_for(invitation: Invitation, member: Member) -> bool:
    return invitation.member == member if invitation.member else goes_by(member, [invitation.label])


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
