"""One-time links that set a new password. Whoever holds one can become its person, hence the limits."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from projects import audit
from projects.authentication.attempts import lift_lockout
from projects.authentication.usernames import account_named
from projects.models import Member, PasswordReset, Project, Role, User
from projects.secrets import new_secret, secret_hash
from scoring.errors import InputError

VALID_FOR = timedelta(hours=24)
# Commands print these links, and `reverse` would load every page's code for that.
RESET_PATH = "reset"
_OPERATOR = "Ask the site's operator to run “workup reset_password {}”."


def why_not(member: Member, by: Member, *, only_here: bool = False) -> str:
    """Why this lead may not have a link for this member. ``only_here`` is for a token of limited reach."""
    user, lead = member.user, by.user
    if not user or not member.roles or member.has(Role.AGENT) or not user.is_active:
        return f"{member} cannot sign in to this project, and so needs no password."
    if not lead or not by.leads or lead.is_demo or user.is_demo:
        return "A demo account is shared, so it takes no part in resetting passwords."
    if user == lead:
        return "Change your own password on your account page."
    operator = _OPERATOR.format(user.username)
    if user.is_owner:
        return f"{member} owns the site. {operator}"
    if not user.has_usable_password():
        return f"{member} signs in through the provider, which a password would get round. {operator}"
    led = {
        each.project_id
        for each in ([by] if only_here else lead.memberships.select_related("project"))
        if each.leads and (lead.has_second_factor or not each.project.requires_second_factor)
    }
    # Even where they were removed, since that project's lead can bring them back.
    if user.memberships.exclude(project__in=led).exists():
        beyond = "that this token does not reach" if only_here else "that you do not lead"
        return f"{member}'s account also belongs to a project {beyond}. {operator}"
    reads_in = [each.project_id for each in lead.memberships.all() if each.is_reader]
    if any(each.has(Role.READER, Role.ADJUDICATOR) for each in user.memberships.filter(project__in=reads_in)):
        return f"You read beside {member}, and a link would open their answers to you. {operator}"
    return ""


@transaction.atomic
def issue_for_member(member: Member, *, by: Member, only_here: bool = False) -> str:
    """Return the link's path. It cannot be shown again."""
    if refusal := why_not(member, by, only_here=only_here):
        raise InputError(refusal)
    assert member.user
    return _issue(member.user, by)


@transaction.atomic
def issue_by_command(username: str) -> str:
    user = account_named(username)
    is_agent = user and any(member.has(Role.AGENT) for member in user.memberships.all())
    if not user or not user.is_active or user.is_demo or is_agent:
        raise InputError(f"Nobody has the username “{username}”. The Team page shows each member's.")
    return _issue(user, None)


def _issue(user: User, by: Member | None) -> str:
    _record(user, by.user if by else None, "password.link_made", f"Made a password reset link for {user}")
    cancel(user.resets.all())
    secret = new_secret()
    user.resets.create(issued_by=by, secret_hash=secret_hash(secret), expires_at=timezone.now() + VALID_FOR)
    return f"/{RESET_PATH}/{secret}/"


def pending() -> QuerySet[PasswordReset]:
    return PasswordReset.objects.filter(used_at=None, expires_at__gt=timezone.now(), user__is_active=True)


def find_reset(secret: str) -> PasswordReset | None:
    """The lead's limits are checked again, since the account may have joined another project."""
    reset = pending().filter(secret_hash=secret_hash(secret)).first()
    if reset and (by := reset.issued_by) and why_not(by.project.members.get(user=reset.user), by):
        return None
    return reset


def cancel(resets: QuerySet[PasswordReset]) -> int:
    return pending().filter(pk__in=resets).update(expires_at=timezone.now())


@transaction.atomic
def withdraw(reset: PasswordReset, *, by: Member) -> None:
    if not cancel(PasswordReset.objects.filter(pk=reset.pk)):
        raise InputError(f"The link for {reset.user} has been used or has expired. See the audit trail.")
    _record(reset.user, by.user, "password.link_withdrawn", f"Withdrew the reset link for {reset.user}")


@transaction.atomic
def use(reset: PasswordReset, password: str) -> None:
    """The new password ends every session. Tokens go too, as whoever had the account could make one."""
    user, now = reset.user, timezone.now()
    summary = f"The password of {user} was set with a link from {reset.issuer}"
    # The member is named as the actor, so that this comes before what their account does next.
    _record(user, user, "password.reset", summary)
    if not pending().filter(pk=reset.pk).update(used_at=now):
        raise InputError("This link has been used or has expired. Ask for a new one.")
    user.set_password(password)
    user.save(update_fields=["password"])
    user.tokens.filter(revoked_at=None).update(revoked_at=now)
    lift_lockout(user)


def last_used(user: User) -> PasswordReset | None:
    return user.resets.exclude(used_at=None).order_by("used_at").last()


def periods_on_a_leads_link(project: Project) -> Iterator[tuple[Member, datetime, datetime]]:
    """Only the operator's link ends one, since whoever used the lead's can change the password too."""
    used = PasswordReset.objects.filter(user__memberships__project=project).exclude(used_at=None)
    ends: dict[int, datetime] = {}
    for reset in used.order_by("-used_at"):
        assert reset.used_at
        if reset.issued_by_id:
            member = project.members.get(user=reset.user_id)
            yield member, reset.used_at, ends.get(reset.user_id, timezone.now())
        else:
            ends[reset.user_id] = reset.used_at


def _record(user: User, actor: User | None, action: str, summary: str) -> None:
    """In each project of the account. It takes their locks, in order."""
    for member in user.memberships.select_related("project").order_by("project"):
        by = member.project.members.filter(user=actor).first() if actor else None
        audit.record(member.project, by, action, summary)
