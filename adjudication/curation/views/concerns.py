"""Physicians' flags: closing one in the browser, and the API."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from django.views.decorators.http import require_POST
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.curation.concern_inbox import Inbox, ShownConcern, addressed_to, close_concern, inbox
from adjudication.review.blinding.visibility import withheld_cases
from adjudication.review.models import Concern
from projects.access import for_roles
from projects.api_base import ProjectAPIView
from projects.membership import MANAGERS
from projects.models import Member


def _close(me: Member, concern_id: int) -> Concern:
    concern = get_object_or_404(addressed_to(me), pk=concern_id)
    if concern.case_id in withheld_cases(me):
        raise Http404
    close_concern(me, concern)
    return concern


@for_roles(*MANAGERS)
@require_POST
def close(request: HttpRequest, me: Member, concern_id: int) -> HttpResponse:
    concern = _close(me, concern_id)
    if "on_case" in request.POST:
        return redirect("case", me.project.slug, concern.case_id)
    return redirect("project", me.project.slug)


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
        return Response({"closed": _close(self.me, concern_id).pk})


routes = [path("concerns/<int:concern_id>/close/", close, name="close-concern")]
endpoints = [
    path("concerns/", Concerns.as_view(), name="api-concerns"),
    path("concerns/<int:concern_id>/close/", CloseConcern.as_view(), name="api-close-concern"),
]
