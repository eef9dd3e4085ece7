"""One-time links, which are the only way to get an account."""

import uuid
from collections.abc import Iterable
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from projects import audit
from projects.authentication.oidc import Identity, connect
from projects.membership import add_member, ordered, require_unchanged
from projects.models import Invitation, Member, Project, Role, User
from projects.namesakes import NamesakeError, goes_by, namesakes_of
from projects.secrets import new_secret, secret_hash
from projects.transactions import lock, writing
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.wording import count_of

VALID_FOR = timedelta(days=14)
# Commands print these links, and `reverse` would load every page's code for that.
JOIN_PATH = "join"


def pending() -> QuerySet[Invitation]:
    return Invitation.objects.filter(used_at=None, expires_at__gt=timezone.now())


def find_invitation(secret: str) -> Invitation | None:
    return pending().filter(secret_hash=secret_hash(secret)).first()


def invite(*, by: Member, roles: Iterable[str], label: str = "", is_someone_else: bool = False) -> str:
    """Return the link's path. It cannot be shown again."""
    with writing(by.project):
        _check_leads(by)
        if (namesakes := namesakes_of(by.project, label)) and not is_someone_else:
            raise NamesakeError(namesakes)
        given = ordered(roles)
        summary = f"Invited {label or 'someone'} as {', '.join(given)}{_said_not_to_be(namesakes)}"
        audit.record(by.project, by, "member.invited", summary)
        return _issue(by=by, roles=given, label=label, member=None)


def invite_member(member: Member, *, by: Member, seen: str | None = None) -> str:
    """A link that hands someone the answers that a spreadsheet has under their name."""
    with writing(by.project):
        _check_leads(by)
        require_unchanged(member, seen)
        if member.user or member.same_as:
            raise InputError(f"{member} has an account already.")
        roles = member.roles or [Role.READER]
        audit.record(by.project, by, "member.invited", f"Invited {member} as {', '.join(roles)}")
        return _issue(by=by, roles=roles, label=member.name, member=member)


def _check_leads(by: Member) -> None:
    """Under the lock, or a link could be made just after its maker's others were cancelled."""
    if not Member.objects.get(pk=by.pk).leads:
        raise PermissionDenied("You no longer lead this project.")


def _said_not_to_be(namesakes: list[Member]) -> str:
    return f", said not to be {' or '.join(each.described for each in namesakes)}" if namesakes else ""


def withdraw(invitation: Invitation, *, by: Member) -> None:
    with writing(by.project):
        if Invitation.objects.filter(pk=invitation.pk).exclude(used_at=None).exists():
            raise StaleError(
                "That link has been used meanwhile. To remove whoever joined, clear their roles."
            )
        if pending().filter(pk=invitation.pk).update(expires_at=timezone.now()):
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
    return f"/{JOIN_PATH}/{secret}/"


@transaction.atomic
def accept(invitation: Invitation, user: User, *, is_someone_else: bool = False) -> None:
    """Use the link up. ``user`` may be unsaved, so that a spent link creates no account."""
    if invitation.project:
        lock(invitation.project)
    if not pending().filter(pk=invitation.pk).update(used_at=timezone.now()):
        raise InputError("This link has been used or has expired. Ask the project's lead for a new one.")
    user.is_owner |= invitation.project is None
    user.save()
    if invitation.project:
        _join(invitation.project, user, invitation, is_someone_else)
        return
    for project in Project.objects.order_by("pk"):
        if not any(member.leads for member in project.members.filter(user__is_demo=False)):
            _join(project, user, invitation, is_someone_else)


def _join(project: Project, user: User, invitation: Invitation, is_someone_else: bool) -> None:
    existing = project.members.filter(user=user).first()
    claimed = project.members.filter(pk=invitation.member_id).first() if invitation.member_id else None
    if claimed and (existing or claimed.user_id):
        raise InputError(f"This link is for {claimed}, and cannot be joined to another member's account.")
    if existing and existing.same_as:
        raise InputError(f"In this project you are {existing.same_as.described}. Sign in with that account.")
    if existing and existing.demoted_at and existing.demoted_at > invitation.expires_at - VALID_FOR:
        raise InputError("Your roles were changed after this link was made. Ask the lead for a new one.")
    namesakes = [] if existing or not invitation.project else namesakes_of(project, str(user), user.username)
    namesakes = [each for each in namesakes if each != claimed]
    if namesakes and not is_someone_else:
        raise NamesakeError(namesakes)
    member = existing or claimed or add_member(project, name=str(user), roles=[], user=user)
    member.user, member.roles = user, ordered([*member.roles, *invitation.roles])
    member.save(update_fields=["user", "roles"])
    summary = f"Joined as {', '.join(member.roles)}{_said_not_to_be(namesakes)}"
    if spare := _cancel_spare_links(invitation, member):
        summary += f", which cancelled {count_of(spare, 'other link')} in that name"
    audit.record(project, member, "member.joined", summary)


def _cancel_spare_links(used: Invitation, member: Member) -> int:
    """A lost or repeated link would let a second account in, and questions would wait for that reader."""
    if not goes_by(member, [used.label]):
        return 0
    alike = pending().filter(project=member.project, label__iexact=used.label, member=used.member_id)
    spare = [each.pk for each in alike if set(each.roles) <= set(member.roles)]
    return Invitation.objects.filter(pk__in=spare).update(expires_at=timezone.now())


@transaction.atomic
def join_with_identity(invitation: Invitation, identity: Identity, *, is_someone_else: bool) -> User:
    """A new account, without a password."""
    username = f"sso-{uuid.uuid4().hex[:12]}"
    user = User(username=username, name=identity.name or invitation.label, password=make_password(None))
    accept(invitation, user, is_someone_else=is_someone_else)
    connect(user, identity)
    return user
