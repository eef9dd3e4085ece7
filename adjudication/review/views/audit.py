"""The audit trail's page and API routes. Its entries name cases by id, so they pass through blinding."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.review.blinding.stand_ins import StandIns
from adjudication.review.blinding.visibility import reveal
from adjudication.review.models import ExposureType
from projects import audit
from projects.access import for_roles
from projects.api_base import ProjectAPIView
from projects.downloads import saved_as
from projects.forms import AuditFilterForm
from projects.models import AuditEvent, Member, Role
from scoring.errors import InputError
from scoring.wording import count_of


def _found(me: Member, ids: StandIns, *, text: str = "", **filters: Any) -> QuerySet[AuditEvent]:
    found = audit.events(me.project, text=ids.key_of(text), **filters)
    if not (ids and text):
        return found
    # Or a search for "gbm" would tell which cases have that in their ids.
    summaries = found.values_list("pk", "summary")
    return found.exclude(
        pk__in=[pk for pk, said in summaries if text.lower() not in ids.in_text(said).lower()]
    )


def _exported(me: Member, ending: str, **filters: Any) -> Iterator[bytes]:
    # An export's hashes cover its very words, so it cannot have stand-ins.
    if StandIns(me):
        reveal(me, [ExposureType.REFERENCE])
    return audit.exported(audit.events(me.project, **filters), ending)


@for_roles(Role.LEAD)
def audit_trail(request: HttpRequest, me: Member) -> HttpResponseBase:
    if request.method == "POST":
        return _verify(request, me)
    form = AuditFilterForm(me.project, request.GET)
    if form.is_valid() and (ending := request.GET.get("export", "")) in audit.MEDIA_TYPES:
        return StreamingHttpResponse(
            _exported(me, ending, **form.cleaned_data),
            content_type=audit.MEDIA_TYPES[ending],
            headers=saved_as(f"{me.project.slug}-audit.{ending}"),
        )
    ids = StandIns(me)
    found = _found(me, ids, **form.cleaned_data) if form.is_valid() else me.project.events.none()
    page = Paginator(found.order_by("-number"), 100).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "entries": [(event, ids.in_text(event.summary)) for event in page],
        "has_stand_ins": bool(ids),
        "form": form,
        "head": audit.head_of(me.project),
    }
    return render(request, "review/audit.html", context)


def _verify(request: HttpRequest, me: Member) -> HttpResponseBase:
    try:
        head = audit.verify_project(me.project)
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"The chain is whole, with {count_of(head.number, 'entry', 'entries')}.")
    return redirect("audit", me.project.slug)


class AuditFilterSerializer(serializers.Serializer[None]):
    member = serializers.IntegerField(min_value=0, required=False, help_text="A number, or 0 for commands.")
    action = serializers.CharField(max_length=40, required=False)
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False)
    text = serializers.CharField(max_length=200, required=False)
    export = serializers.ChoiceField(list(audit.MEDIA_TYPES), default="jsonl")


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
        return StreamingHttpResponse(
            _exported(self.me, ending, **filters), content_type=audit.MEDIA_TYPES[ending]
        )


class VerifyAudit(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(parameters=[NotedHashSerializer], responses=AuditHeadSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """Check the hash chain, and give its last entry. A broken chain is a 400 that names the entry."""
        (given := NotedHashSerializer(data=request.query_params)).is_valid(raise_exception=True)
        head = audit.verify_project(self.me.project, must_hold=given.validated_data["holds"])
        return Response(asdict(head))
