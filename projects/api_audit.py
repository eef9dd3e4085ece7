"""The API for the audit trail."""

from dataclasses import asdict

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from projects import audit_reading
from projects.api_base import ProjectAPIView
from projects.models import Role


class AuditFilterSerializer(serializers.Serializer[None]):
    member = serializers.IntegerField(min_value=0, required=False, help_text="A number, or 0 for commands.")
    action = serializers.CharField(max_length=40, required=False)
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False)
    text = serializers.CharField(max_length=200, required=False)
    export = serializers.ChoiceField(list(audit_reading.MEDIA_TYPES), default="jsonl")


class NotedHashSerializer(serializers.Serializer[None]):
    holds = serializers.CharField(max_length=64, default="", help_text="A hash that you noted earlier.")


class AuditHeadSerializer(serializers.Serializer[None]):
    number = serializers.IntegerField()
    hash = serializers.CharField()


class AuditTrail(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(
        parameters=[AuditFilterSerializer],
        responses={(200, "application/jsonl"): OpenApiTypes.BINARY, (200, "text/csv"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        """The audit trail, oldest first."""
        (given := AuditFilterSerializer(data=request.query_params)).is_valid(raise_exception=True)
        filters = dict(given.validated_data)
        ending = filters.pop("export")
        found = audit_reading.events(self.me.project, **filters)
        return StreamingHttpResponse(
            audit_reading.exported(found, ending), content_type=audit_reading.MEDIA_TYPES[ending]
        )


class VerifyAudit(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(parameters=[NotedHashSerializer], responses=AuditHeadSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """Check the hash chain, and give its last entry. A broken chain is a 400 that names the entry."""
        (given := NotedHashSerializer(data=request.query_params)).is_valid(raise_exception=True)
        head = audit_reading.verify_project(self.me.project, must_hold=given.validated_data["holds"])
        return Response(asdict(head))
