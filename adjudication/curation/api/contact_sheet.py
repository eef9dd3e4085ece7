"""The API for burned-in text: what was found, blacking it out, and waiving it."""

from django.core.paginator import Paginator
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.curation import contact_sheet
from cases.blackouts import MOST_BOXES
from cases.text_search.searching import search_progress
from projects.api_base import ProjectAPIView, VersionedSerializer

PAGE_SIZE = 100


class _AboutAnImage(VersionedSerializer):
    image = serializers.RegexField(r"^[0-9a-f]{64}\Z", help_text="The hash of a picture or a stack.")


class BlackoutSerializer(_AboutAnImage):
    boxes = serializers.ListField(
        child=serializers.ListField(child=serializers.FloatField(), min_length=4, max_length=4),
        required=False,
        max_length=MOST_BOXES,
        help_text="Each is left, top, width and height, in pixels. By default, all that are proposed.",
    )


class TextWaiverSerializer(_AboutAnImage):
    reason = serializers.CharField(allow_blank=True)
    findings = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Fingerprints. By default, all that are open.",
    )
    everywhere = serializers.BooleanField(
        default=False, help_text="Waive its watermarks and credit lines in every picture of the project."
    )


class UndoSerializer(serializers.Serializer[None]):
    undo = serializers.CharField(help_text="As the blackout or the waiver gave it.")


class BurnedInText(ProjectAPIView):
    @extend_schema(parameters=[OpenApiParameter("page", int)], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The pictures and stacks with open findings, worst first, with their boxes and words."""
        sheet = contact_sheet.sheet_for(self.me)
        page = Paginator(sheet.entries, PAGE_SIZE).get_page(request.query_params.get("page"))
        return Response(
            {
                "images": sheet.shown(list(page), self.me),
                "count": len(sheet.entries),
                "pages": page.paginator.num_pages,
                "hidden_cases": sheet.hidden_cases,
                "search": search_progress(self.me.project),
                "recent_blackouts": contact_sheet.recent_blackouts(self.me),
            }
        )


class BlackOut(ProjectAPIView):
    @extend_schema(request=BlackoutSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Black out boxes in a picture, or in every frame of a stack, for the whole project."""
        return Response(contact_sheet.black_out_image(self.me, **self.valid(BlackoutSerializer)))


class WaiveText(ProjectAPIView):
    @extend_schema(request=TextWaiverSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Waive an image's findings."""
        return Response(contact_sheet.waive_image(self.me, **self.valid(TextWaiverSerializer)))


class Undo(ProjectAPIView):
    @extend_schema(request=UndoSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Undo a blackout whose original is still stored, or withdraw a waiver."""
        return Response(contact_sheet.undo_action(self.me, **self.valid(UndoSerializer)))


endpoints = [
    path("burned-in-text/", BurnedInText.as_view(), name="api-burned-in-text"),
    path("burned-in-text/black-out/", BlackOut.as_view(), name="api-black-out"),
    path("burned-in-text/waive/", WaiveText.as_view(), name="api-waive-text"),
    path("burned-in-text/undo/", Undo.as_view(), name="api-undo-text"),
]
