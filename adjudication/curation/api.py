"""The API for a project's checks, its burned-in text, and what physicians have flagged."""

from collections.abc import Callable
from typing import Any

from django.core.paginator import Paginator
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.curation import contact_sheet
from adjudication.curation.check_reports import findings_open_to, record_showing, report
from adjudication.curation.concerns import Inbox, ShownConcern, close_concern, inbox
from adjudication.review.models import Concern
from cases.blackouts import MOST_BOXES
from cases.text_search.searching import search_progress
from projects.api_base import ProjectAPIView, VersionedSerializer

_IMAGES_A_PAGE = 100


class Checks(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """What `workup check_cases --json` gives, less the `hidden_cases` that you may yet read blind."""
        rows, hidden = findings_open_to(self.me)
        record_showing(self.me, rows)
        pending = search_progress(self.me.project)["pending"]
        return Response(report(rows) | {"hidden_cases": hidden, "unsearched_images": pending})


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
    unknown_words = serializers.BooleanField(
        default=False, help_text="Instead, waive its `unknown_words` in every picture of the project."
    )


class UndoSerializer(serializers.Serializer[None]):
    undo = serializers.CharField(help_text="As the blackout or the waiver gave it.")


# What the contact sheet's own page can send.
IMAGE_ACTIONS: dict[str, tuple[type[serializers.Serializer[Any]], Callable[..., dict[str, Any]]]] = {
    "black-out": (BlackoutSerializer, contact_sheet.black_out_image),
    "waive": (TextWaiverSerializer, contact_sheet.waive_image),
    "undo": (UndoSerializer, contact_sheet.undo_action),
}


class BurnedInText(ProjectAPIView):
    @extend_schema(parameters=[OpenApiParameter("page", int)], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The pictures and stacks with open findings, worst first, with their boxes and words."""
        sheet = contact_sheet.sheet_for(self.me)
        page = Paginator(sheet.entries, _IMAGES_A_PAGE).get_page(request.query_params.get("page"))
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


class ConcernSerializer(serializers.Serializer[ShownConcern]):
    id = serializers.IntegerField()
    case_id = serializers.CharField(source="case.key")
    about = serializers.ChoiceField(Concern.About.choices)
    question = serializers.CharField()
    raised_by = serializers.CharField()
    text = serializers.CharField()
    is_open = serializers.BooleanField()


class InboxSerializer(serializers.Serializer[Inbox]):
    concerns = ConcernSerializer(many=True)
    hidden = serializers.IntegerField(help_text="How many more are on cases that you may yet read blind.")


class Concerns(ProjectAPIView):
    @extend_schema(responses=InboxSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """What physicians have flagged, open and closed. Only a lead gets flags on the instructions."""
        return Response(InboxSerializer(inbox(self.me, closed_too=True)).data)


class CloseConcern(ProjectAPIView):
    @extend_schema(request=None, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str, concern_id: int) -> Response:
        """Take a flag out of the inbox. It stays on the case's page."""
        return Response({"closed": close_concern(self.me, concern_id).pk})
