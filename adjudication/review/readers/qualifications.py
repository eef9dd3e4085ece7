"""Who the physicians are, as far as a release says."""

from typing import Any

from django import forms
from django.db.models import Exists, OuterRef

from adjudication.review.models import Answer, Purpose, Qualification, Ruling
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing


class QualificationForm(forms.Form):
    speciality = forms.CharField(max_length=100, required=False)
    level = forms.ChoiceField(choices=[("", "Not stated"), *Qualification.Level.choices], required=False)
    years = forms.IntegerField(label="Years of practice", min_value=0, max_value=70, required=False)


def record_qualification(
    member: Member, *, by: Member, speciality: str = "", level: str = "", years: int | None = None
) -> None:
    with writing(member.project):
        values = {"speciality": " ".join(speciality.split()), "level": level, "years": years}
        Qualification.objects.update_or_create(member=member, defaults=values)
        audit.record(member.project, by, "member.qualified", f"Recorded the qualifications of {member}")


def is_unasked(member: Member) -> bool:
    return (member.reads or member.adjudicates) and not Qualification.objects.filter(member=member).exists()


def stated(member: Member) -> dict[str, Any]:
    known = getattr(member, "qualification", None) or Qualification()
    return {"speciality": known.speciality or None, "level": known.level or None, "years": known.years}


def qualifications_by_pseudonym(project: Project) -> dict[str, dict[str, Any]]:
    """Of everyone whose answers or rulings can make gold, whether or not they have said."""
    own = {"member": OuterRef("pk"), "question__case__is_retired": False}
    contributed = Exists(Answer.objects.filter(purpose=Purpose.PRIMARY, **own)) | Exists(
        Ruling.objects.filter(**own)
    )
    members = project.members.filter(contributed).select_related("qualification")
    return {member.pseudonym: stated(member) for member in members}
