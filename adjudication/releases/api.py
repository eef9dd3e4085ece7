"""The API for scores and releases."""

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.releases.judges import JUDGES
from adjudication.releases.models import Release
from adjudication.releases.results import project_scores
from adjudication.releases.views import start_freezing, zip_response
from adjudication.review.visibility import Of, reveal
from projects.api_base import JobSerializer, ProjectAPIView
from projects.models import Role


class ReleaseSerializer(serializers.ModelSerializer[Release]):
    class Meta:
        model = Release
        fields = ["version", "provisional", "case_count", "created_at", "withdrawn_at", "withdrawn_because"]


class FreezeSerializer(serializers.Serializer[None]):
    version = serializers.CharField(max_length=40)
    provisional = serializers.BooleanField(default=False)


class Scores(ProjectAPIView):
    @extend_schema(
        parameters=[OpenApiParameter("judge", enum=JUDGES, default="best")], responses=OpenApiTypes.OBJECT
    )
    def get(self, request: Request, slug: str) -> Response:
        """Every run's metrics, as `workup score --json` gives them."""
        scores = project_scores(self.me.project, request.query_params.get("judge", "best"))
        reveal(self.me, [Of.RUN_IDENTITY])
        return Response(scores)


class Releases(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses=ReleaseSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The frozen releases, oldest first."""
        return Response(
            ReleaseSerializer(self.me.project.releases.defer("files").order_by("pk"), many=True).data
        )

    @extend_schema(request=FreezeSerializer, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start freezing a release."""
        return self.accepted(start_freezing(self.me, **self.valid(FreezeSerializer)))


class Download(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, slug: str, version: str) -> StreamingHttpResponse | Response:
        """A release as a zip. One that was withdrawn answers 410."""
        release = get_object_or_404(self.me.project.releases, version=version)
        if release.withdrawn_at:
            return Response({"detail": release.withdrawal}, status=status.HTTP_410_GONE)
        return zip_response(self.me, release)
