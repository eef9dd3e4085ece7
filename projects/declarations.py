"""A lead's word that two members are one person, or are not. `review` works out what follows for labels.

The person goes on with one account. The other is closed in this project, and what it did counts as theirs.
"""

from projects import audit
from projects.membership import set_roles
from projects.models import Declaration, Member, Project, Role
from scoring.errors import InputError

LONGEST_REASON = 500


def in_force(project: Project) -> dict[int, Declaration]:
    """The declarations that close an account, by that account."""
    latest = {(each.member_id, each.other_id): each for each in project.declarations.order_by("pk")}
    return {each.other_id: each for each in latest.values() if each.is_same}


def counted_as_after(member: Member, other: Member, *, is_same: bool) -> dict[int, int]:
    """Each closed account with the account that it would count as, once this is declared."""
    if member == other or member.has(Role.AGENT) or other.has(Role.AGENT):
        raise InputError("Choose two different people.")
    links = {pk: each.member_id for pk, each in in_force(member.project).items()}
    if is_same:
        _check_joining(member, other)
        links[other.pk] = member.pk
    elif links.get(other.pk) == member.pk:
        del links[other.pk]
    elif (member.same_as or member) == (other.same_as or other):
        raise InputError("These count as one person by another declaration. Undo that one, under Team.")

    def kept(pk: int) -> int:
        return kept(links[pk]) if pk in links else pk

    return {pk: kept(pk) for pk in links}


def _check_joining(member: Member, other: Member) -> None:
    for each in (member, other):
        if each.same_as:
            raise InputError(f"{each.described} counts as {each.same_as.described} already.")
    if other.user and not member.user:
        raise InputError(f"{member} cannot sign in. Keep {other.described} instead.")


def record(member: Member, other: Member, *, is_same: bool, reason: str, by: Member) -> None:
    """Call this inside ``writing``, with members that were read there."""
    reason = reason.strip()
    if not reason or len(reason) > LONGEST_REASON or "\0" in reason:
        raise InputError(f"Say how you know, in up to {LONGEST_REASON} characters.")
    project, undone = member.project, in_force(member.project).get(other.pk)
    counted_as = counted_as_after(member, other, is_same=is_same)
    # A spreadsheet's roles only say what its rows were.
    gained = [role for role in other.roles if is_same and other.user and role not in member.roles]
    project.declarations.create(
        member=member, other=other, is_same=is_same, reason=reason, roles=other.roles, gained=gained, by=by
    )
    verdict = "one person" if is_same else "two people"
    summary = f"Declared {member.described} and {other.described} {verdict}: {reason}"
    audit.record(project, by, "member.same_person" if is_same else "member.different_people", summary)
    kept = other.same_as
    for each in project.members.all():
        same_as, closed = (
            counted_as.get(each.pk),
            sorted(pk for pk in counted_as if counted_as[pk] == each.pk),
        )
        if (each.same_as_id, each.closed_accounts) != (same_as, closed):
            project.members.filter(pk=each.pk).update(same_as=same_as, closed_accounts=closed)
    if is_same:
        set_roles(member, [*member.roles, *gained], by=by)
        set_roles(other, [], by=by)
    elif undone and kept and undone.member == member:
        # Not a role that the person has lost since.
        set_roles(other, [role for role in undone.roles if role in kept.roles or not other.user], by=by)
        set_roles(kept, [role for role in kept.roles if role not in undone.gained], by=by)
