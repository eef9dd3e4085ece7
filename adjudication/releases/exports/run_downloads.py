"""Downloading a run, by link and through the API."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from adjudication.benchmarks.workup.formats.ddx_trace_runs import FULL
from adjudication.releases.exports.runs import export_run
from adjudication.trajectories.runs import published_runs
from projects.access import for_roles
from projects.api_base import ProjectAPIView
from projects.membership import MANAGERS
from projects.models import Member
from scoring.errors import InputError


def _attachment(me: Member, number: int) -> HttpResponse:
    data, *_ = export_run(get_object_or_404(published_runs(me.project), number=number), by=me)
    headers = {"Content-Disposition": content_disposition_header(True, FULL) or ""}
    return HttpResponse(data, content_type="application/json", headers=headers)


@for_roles(*MANAGERS)
def download_run(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    try:
        return _attachment(me, number)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("runs", me.project.slug)


class ExportRun(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str, number: int) -> HttpResponse:
        """The run as DDx-TRACE's `benchmark_full.json`."""
        return _attachment(self.me, number)


routes = [
    path("p/<slug:slug>/runs/<int:number>/export/", download_run, name="export-run"),
    path("api/v1/projects/<slug:slug>/runs/<int:number>/export/", ExportRun.as_view(), name="api-export-run"),
]
