"""The API for gold, agreement, assignments, training, reminders and linked accounts."""

from dataclasses import asdict
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.review import assignments, reminders, same_person
from adjudication.review.assignments import holdings
from adjudication.review.blinding.visibility import ANSWERS, reveal
from adjudication.review.models import Qualification
from adjudication.review.qualifications import record_qualification, stored_qualification
from adjudication.review.reminders import reminder_overview
from adjudication.review.stored_gold import gold_rows, project_agreement
from adjudication.review.training import physician_rows, set_training_case
from cases.revisions import published_cases
from projects.access import find_person
from projects.api_base import ProjectAPIView, VersionedSerializer
from projects.declarations import LONGEST_REASON
from projects.models import Member, Role
from projects.versions import version_of
from scoring.errors import InputError


class Gold(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Every current question, as `workup gold --json` gives them."""
        labels = gold_rows(self.me.project)
        reveal(self.me, ANSWERS)
        return Response({"labels": labels})


class Agreement(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Agreement for each kind of question, as `workup agreement --json` gives it."""
        return Response({"questions": project_agreement(self.me.project)})


class MemberCasesSerializer(serializers.Serializer[None]):
    member = serializers.IntegerField(min_value=1, max_value=2**31 - 1, help_text="The member's number.")
    cases = serializers.ListField(child=serializers.CharField(), max_length=10_000, help_text="Cases' ids.")


class HoldingSerializer(MemberCasesSerializer):
    role = serializers.ChoiceField([Role.READER.value, Role.ADJUDICATOR.value], default=Role.READER.value)


class RecusalSerializer(MemberCasesSerializer):
    reason = serializers.CharField(max_length=assignments.LONGEST_REASON)


class LeadsView(ProjectAPIView):
    roles = (Role.LEAD,)

    def member_and_cases(self, given: dict[str, Any]) -> tuple[Member, list[int]]:
        member = get_object_or_404(self.me.project.members, number=given["member"])
        return member, assignments.cases_called(self.me.project, given["cases"])


class Assignments(LeadsView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The physicians, who holds what, and the cases for which nobody is left."""
        members = [
            {"member": each.number, "name": each.name, "roles": each.roles}
            for each in self.me.project.members.filter(user__isnull=False)
            if each.is_reader or each.adjudicates
        ]
        return Response({"members": members, **holdings(self.me)})

    @extend_schema(request=HoldingSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Assign all of these cases, or none."""
        given = self.valid(HoldingSerializer)
        member, cases = self.member_and_cases(given)
        return Response({"assigned": assignments.assign(member, given["role"], cases, by=self.me)})


class TakeBack(LeadsView):
    @extend_schema(request=HoldingSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Take assignments back."""
        given = self.valid(HoldingSerializer)
        member, cases = self.member_and_cases(given)
        return Response({"taken_back": assignments.take_back(member, given["role"], cases, by=self.me)})


class ReleaseLeases(LeadsView):
    @extend_schema(request=HoldingSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Give a member's open reads of these cases back to the queue."""
        given = self.valid(HoldingSerializer)
        member, cases = self.member_and_cases(given)
        return Response({"released": assignments.release(member, given["role"], cases, by=self.me)})


class Recusals(LeadsView):
    @extend_schema(request=RecusalSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Recuse a member from these cases, for good."""
        given = self.valid(RecusalSerializer)
        member, cases = self.member_and_cases(given)
        return Response({"recused": assignments.recuse(member, cases, given["reason"], by=self.me)})


class TrainingCaseSerializer(serializers.Serializer[None]):
    case_id = serializers.CharField()
    remove = serializers.BooleanField(default=False)


class QualificationSerializer(VersionedSerializer):
    speciality = serializers.CharField(max_length=100, allow_blank=True, default="")
    level = serializers.ChoiceField(Qualification.Level.choices, allow_blank=True, default="")
    years = serializers.IntegerField(min_value=0, max_value=70, allow_null=True, default=None)


class Training(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The training cases, and each physician's result, acknowledged instructions and qualifications."""
        cases = published_cases(self.me.project).filter(training__isnull=False).order_by("key")
        return Response(
            {"cases": [case.key for case in cases], "physicians": physician_rows(self.me.project)}
        )

    @extend_schema(request=TrainingCaseSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Add a settled case to the training set, or take one out."""
        given = self.valid(TrainingCaseSerializer)
        case = published_cases(self.me.project).filter(key=given["case_id"]).first()
        if not case:
            raise InputError(f"The project has no case “{given['case_id']}”. Give the id of a settled case.")
        set_training_case(case, not given["remove"], by=self.me)
        return self.get(request, slug)


class Qualifications(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str, number: int) -> Response:
        """A member's qualifications."""
        known = stored_qualification(get_object_or_404(self.me.project.members, number=number))
        return Response(known | {"version": version_of(known)})

    @extend_schema(request=QualificationSerializer, responses=OpenApiTypes.OBJECT)
    def put(self, request: Request, slug: str, number: int) -> Response:
        """Replace a member's qualifications."""
        member = get_object_or_404(self.me.project.members, number=number)
        given = self.valid(QualificationSerializer)
        record_qualification(member, by=self.me, seen=given.pop("version", None), **given)
        return self.get(request, slug, number)


class ScheduleSerializer(VersionedSerializer):
    every_days = serializers.IntegerField(min_value=0, max_value=reminders.MAX_DAYS)


class Reminders(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The schedule, and who can be reminded."""
        return Response(reminder_overview(self.me.project))

    @extend_schema(request=ScheduleSerializer, responses=OpenApiTypes.OBJECT)
    def put(self, request: Request, slug: str) -> Response:
        """Remind the idle every so many days. 0 switches that off."""
        given = self.valid(ScheduleSerializer)
        reminders.set_schedule(self.me, given["every_days"], seen=given.get("version"))
        return Response(reminder_overview(self.me.project))

    @extend_schema(request=None, responses={200: OpenApiTypes.OBJECT, 503: OpenApiTypes.OBJECT})
    def post(self, request: Request, slug: str) -> Response:
        """Remind everyone for whom work waits."""
        try:
            return Response(asdict(reminders.remind_now(self.me)))
        except reminders.MailServerError as error:
            return Response({"detail": str(error)}, status=status.HTTP_503_SERVICE_UNAVAILABLE)


class DeclarationSerializer(serializers.Serializer[None]):
    other = serializers.IntegerField(help_text="The number of the account to close.")
    same = serializers.BooleanField(default=True, help_text="False undoes it, or says that namesakes differ.")
    reason = serializers.CharField(max_length=LONGEST_REASON, default="", help_text="Needed to declare.")
    dry_run = serializers.BooleanField(default=False, help_text="Only count.")
    version = serializers.CharField(
        default=None, help_text="From a dry run, to refuse if its counts have changed."
    )


class EffectSerializer(serializers.Serializer[None]):
    reopened = serializers.IntegerField(help_text="Labels that stop being settled.")
    changed = serializers.IntegerField(help_text="Labels that stay settled, with another value.")
    settled = serializers.IntegerField(help_text="Labels that become settled.")
    cases_left_out = serializers.IntegerField(
        help_text="Cases not fully counted, as you may still read them."
    )
    version = serializers.CharField()


class SamePerson(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(request=DeclarationSerializer, responses=EffectSerializer)
    def post(self, request: Request, slug: str, number: int) -> Response:
        """Declare that another account is this member's too, or that it is not."""
        given = self.valid(DeclarationSerializer)
        pair = find_person(self.me, number), find_person(self.me, given["other"])
        if given["dry_run"]:
            return Response(same_person.preview(*pair, is_same=given["same"], by=self.me).figures())
        effect = same_person.declare(
            *pair, is_same=given["same"], reason=given["reason"], by=self.me, seen=given["version"]
        )
        return Response(effect.figures())
