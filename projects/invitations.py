"""One-time links, which are the only way to get an account."""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from projects import audit
from projects.membership import add_member, ordered
from projects.models import Invitation, Member, Project, Role, User
from projects.secrets import new_secret, secret_hash
from projects.transactions import lock, writing
from scoring.errors import InputError
from scoring.text import normalise

VALID_FOR = timedelta(days=14)


def pending() -> QuerySet[Invitation]:
    return Invitation.objects.filter(used_at=None, expires_at__gt=timezone.now())


def find_invitation(secret: str) -> Invitation | None:
    return pending().filter(secret_hash=secret_hash(secret)).first()


@transaction.atomic
def invite(*, by: Member, roles: Iterable[str], label: str = "", member: Member | None = None) -> str:
    """Return the link's path. It cannot be shown again."""
    given = ordered(roles)
    if not member and (namesake := _namesake(by.project, label)):
        raise InputError(
            f"{namesake} is in the project already, from a spreadsheet. Press Invite in their row, so that "
            "they do not count as two readers. If this is someone else, tell them apart by name."
        )
    label = member.name if member else label
    audit.record(by.project, by, "member.invited", f"Invited {label or 'someone'} as {', '.join(given)}")
    return _issue(by=by, roles=given, label=label, member=member)


def withdraw(invitation: Invitation, *, by: Member) -> None:
    with writing(by.project):
        Invitation.objects.filter(pk=invitation.pk).update(expires_at=timezone.now())
        audit.record(by.project, by, "invitation.withdrawn", f"Withdrew the invitation for {invitation}")


@transaction.atomic
def first_account_path() -> str | None:
    """A link that creates the site's owner, for as long as there is none."""
    if User.objects.filter(is_owner=True).exists():
        return None
    Invitation.objects.filter(project=None).delete()
    return _issue(by=None, roles=[Role.LEAD], label="", member=None)


def _issue(*, by: Member | None, roles: list[str], label: str, member: Member | None) -> str:
    secret = new_secret()
    Invitation.objects.create(
        project=by.project if by else None,
        issued_by=by,
        roles=roles,
        label=label,
        member=member,
        secret_hash=secret_hash(secret),
        expires_at=timezone.now() + VALID_FOR,
    )
    return reverse("join", args=[secret])


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Use the link up. ``user`` may be unsaved, so that a spent link creates no account."""
    if invitation.project:
        lock(invitation.project)
    if not pending().filter(pk=invitation.pk).update(used_at=timezone.now()):
        raise InputError("This link has been used or has expired. Ask the project's lead for a new one.")
    user.is_owner |= invitation.project is None
    user.save()
    if invitation.project:
        _join(invitation.project, user, invitation.roles, invitation.member)
        return
    for project in Project.objects.order_by("pk"):
        if not any(member.leads for member in project.members.filter(user__is_demo=False)):
            _join(project, user, invitation.roles, None)


def _join(project: Project, user: User, roles: list[str], claimed: Member | None) -> None:
    existing = project.members.filter(user=user).first()
    if claimed and (existing or claimed.user_id):
        raise InputError(f"This link is for {claimed}, and cannot be joined to another member's account.")
    if (
        not (existing or claimed)
        and (namesake := _namesake(project, str(user), user.username))
        and Role.READER in roles
    ):
        raise InputError(
            f"This project has answers by {namesake}, from a spreadsheet. If that is you, ask the lead "
            "for the link that hands them over. If not, give a name that tells you apart."
        )
    member = existing or claimed or add_member(project, name=str(user), roles=[], user=user)
    member.user, member.roles = user, ordered([*member.roles, *roles])
    member.save(update_fields=["user", "roles"])
    audit.record(project, member, "member.joined", f"Joined as {', '.join(member.roles)}")


def _namesake(project: Project, *names: str) -> Member | None:
    """A member without an account who goes by one of these names, and may be the same person."""
    given = set(map(normalise, names))
    return next(
        (member for member in project.members.filter(user=None) if normalise(member.name) in given), None
    )
