"""The API for a project's template of rubrics."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.benchmarks.workup.rubrics import versions
from adjudication.benchmarks.workup.rubrics.template import DEFAULT
from projects.api_base import ProjectAPIView
from projects.membership import MANAGERS


class RubricTemplateSerializer(serializers.Serializer[None]):
    version = serializers.IntegerField(help_text="The version that you read.")
    dry_run = serializers.BooleanField(default=False, help_text="Only give the preview.")

    def get_fields(self) -> dict[str, Any]:
        texts = {name: serializers.CharField(required=False, allow_blank=True) for name in DEFAULT}
        return {**super().get_fields(), **texts}


class Template(ProjectAPIView):
    roles = MANAGERS

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The template's texts and version, and the rubrics that it makes for an invented case."""
        return Response(versions.described(self.me.project))

    @extend_schema(request=RubricTemplateSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Change the texts that are given."""
        project, changes = self.me.project, self.valid(RubricTemplateSerializer)
        seen, is_dry = changes.pop("version"), changes.pop("dry_run")
        if is_dry:
            return Response(
                {"preview": versions.preview(project, versions.current_template(project)[1] | changes)}
            )
        followed = versions.save_template(changes, by=self.me, seen=seen)
        return Response(versions.described(project) | {"drafts_changed": followed})
