"""Who the physicians are, as far as a release says."""

from typing import Any

from django.db.models import Exists, OuterRef

from adjudication.review.models import Answer, Purpose, Qualification, Ruling
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from projects.versions import require_seen, version_of


def record_qualification(
    member: Member,
    *,
    by: Member,
    speciality: str | None = None,
    level: str | None = None,
    years: int | None = None,
    seen: str | None = None,
) -> None:
    with writing(member.project):
        stale = "These qualifications have changed meanwhile. Read them again."
        require_seen(seen, version_of(stored_qualification(member)), stale)
        values = {"speciality": " ".join((speciality or "").split()), "level": level or "", "years": years}
        Qualification.objects.update_or_create(member=member, defaults=values)
        audit.record(member.project, by, "member.qualified", f"Recorded the qualifications of {member}")


def is_unasked(member: Member) -> bool:
    return (member.is_reader or member.adjudicates) and not Qualification.objects.filter(
        member=member
    ).exists()


def stated(member: Member) -> dict[str, Any]:
    known = getattr(member, "qualification", None) or Qualification()
    return {"speciality": known.speciality or None, "level": known.level or None, "years": known.years}


def stored_qualification(member: Member) -> dict[str, Any]:
    """As the database has it now, whatever the member's row has kept."""
    return stated(Member.objects.select_related("qualification").get(pk=member.pk))


def qualifications_by_pseudonym(project: Project) -> dict[str, dict[str, Any]]:
    """Of everyone whose answers or rulings can make gold, whether or not they have said."""
    own = {"member": OuterRef("pk"), "question__case__is_retired": False}
    contributed = Exists(Answer.objects.filter(purpose=Purpose.PRIMARY, **own)) | Exists(
        Ruling.objects.filter(**own)
    )
    people = {each.same_as_id or each.pk for each in project.members.filter(contributed)}
    members = project.members.select_related("qualification")
    found = {member.pk: (member.pseudonym, stated(member)) for member in members if member.pk in people}
    # What someone said under their other account holds, unless they have said it again.
    for closed in members:
        if closed.same_as_id in found and not any((known := found[closed.same_as_id][1]).values()):
            known |= stated(closed)
    return dict(found.values())
