"""The API for purging."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.purge.images import waiting_images
from adjudication.purge.purging import forget_text, preview, purge
from projects.api_base import ProjectAPIView
from projects.models import Role


class PurgeSerializer(serializers.Serializer[None]):
    text = serializers.CharField(default="", help_text="A name or a number.")
    image = serializers.CharField(default="", help_text="The hash of a picture or a stack, or `owed`.")
    reason = serializers.CharField(default="")
    confirm = serializers.BooleanField(default=False, help_text="Without it, nothing changes.")
    forget = serializers.BooleanField(default=False, help_text="Allow a purged `text` to be stored again.")


class Purge(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The pictures and stacks that wait to be purged."""
        return Response({"images": waiting_images(self.me.project)})

    @extend_schema(request=PurgeSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Preview the purge of a text or an image or, with `confirm`, carry it out."""
        given = self.valid(PurgeSerializer)
        reason = given.pop("reason")
        if given.pop("forget"):
            return Response(forget_text(self.me.project, given["text"], by=self.me))
        if given.pop("confirm"):
            return Response(purge(self.me.project, **given, reason=reason, by=self.me))
        return Response(preview(self.me.project, **given, by=self.me))
