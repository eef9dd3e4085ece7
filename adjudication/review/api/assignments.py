"""The API for assignments, leases and recusals."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.review.allocation import assigning, recusing
from adjudication.review.allocation.holdings import holdings
from projects.api_base import ProjectAPIView
from projects.models import Member, Role


class MemberCasesSerializer(serializers.Serializer[None]):
    member = serializers.IntegerField(min_value=1, max_value=2**31 - 1, help_text="The member's number.")
    cases = serializers.ListField(child=serializers.CharField(), max_length=10_000, help_text="Cases' ids.")


class HoldingSerializer(MemberCasesSerializer):
    role = serializers.ChoiceField([Role.READER.value, Role.ADJUDICATOR.value], default=Role.READER.value)


class RecusalSerializer(MemberCasesSerializer):
    reason = serializers.CharField(max_length=recusing.LONGEST_REASON)


class LeadsView(ProjectAPIView):
    roles = (Role.LEAD,)

    def member_and_cases(self, given: dict[str, Any]) -> tuple[Member, list[int]]:
        member = get_object_or_404(self.me.project.members, number=given["member"])
        return member, assigning.cases_called(self.me.project, given["cases"])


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
        return Response({"assigned": assigning.assign(member, given["role"], cases, by=self.me)})


class TakeBack(LeadsView):
    @extend_schema(request=HoldingSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Take assignments back."""
        given = self.valid(HoldingSerializer)
        member, cases = self.member_and_cases(given)
        return Response({"taken_back": assigning.take_back(member, given["role"], cases, by=self.me)})


class ReleaseLeases(LeadsView):
    @extend_schema(request=HoldingSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Give a member's open reads of these cases back to the queue."""
        given = self.valid(HoldingSerializer)
        member, cases = self.member_and_cases(given)
        return Response({"released": assigning.release(member, given["role"], cases, by=self.me)})


class Recusals(LeadsView):
    @extend_schema(request=RecusalSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Recuse a member from these cases, for good."""
        given = self.valid(RecusalSerializer)
        member, cases = self.member_and_cases(given)
        return Response({"recused": recusing.recuse(member, cases, given["reason"], by=self.me)})
