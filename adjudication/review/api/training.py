"""The API for the training set and for qualifications."""

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.review.models import Qualification
from adjudication.review.readers.qualifications import record_qualification, stored_qualification
from adjudication.review.readers.training import set_training_case
from adjudication.review.readers.training_results import physician_rows
from cases.revisions import published_cases
from projects.api_base import ProjectAPIView, VersionedSerializer
from projects.models import Role
from projects.versions import version_of
from scoring.errors import InputError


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


endpoints = [
    path("training/", Training.as_view(), name="api-training"),
    path("qualifications/<int:number>/", Qualifications.as_view(), name="api-qualifications"),
]
