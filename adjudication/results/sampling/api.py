"""The API for reading plans."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.results.sampling.planning import choose_plan, plan_rows
from adjudication.review.models import ReadingPlan
from projects.api_base import ProjectAPIView, VersionedSerializer
from projects.models import Role


class ReadingPlanSerializer(VersionedSerializer):
    run = serializers.IntegerField(min_value=1, max_value=2**31 - 1, help_text="The run's number.")
    kind = serializers.ChoiceField(ReadingPlan.Kind.choices)
    size = serializers.IntegerField(default=None, allow_null=True, help_text="For `sample`.")
    half_width = serializers.FloatField(default=None, allow_null=True, help_text="For `until_narrow`.")


class Plans(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Each run's reading plan, by the run's number."""
        return Response({"plans": plan_rows(self.me.project)})

    @extend_schema(request=ReadingPlanSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Choose how much of one run is read."""
        chosen = self.valid(ReadingPlanSerializer)
        choose_plan(self.me, chosen.pop("run"), seen=chosen.pop("version", None), **chosen)
        return self.get(request, slug)
