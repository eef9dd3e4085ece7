"""The API for trying requests."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.episodes.requests.trials import match_requests
from projects.api_base import ProjectAPIView


class RequestsSerializer(serializers.Serializer[None]):
    requests = serializers.ListField(
        child=serializers.DictField(),
        max_length=2000,
        help_text="Each has `case_id`, `request`, and perhaps `revealed`, a list of evidence keys.",
    )


class MatchRequests(ProjectAPIView):
    @extend_schema(request=RequestsSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Say which unit each request would reveal, as `workup match --json` does."""
        entries = enumerate(self.valid(RequestsSerializer)["requests"], 1)
        return Response(match_requests(self.me.project, ((f"Request {n}", e) for n, e in entries), self.me))
