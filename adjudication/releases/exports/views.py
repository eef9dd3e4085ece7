"""The Exports page, and its downloads by link and through the API."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET, require_safe
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request

from adjudication.releases.exports.bundle import Bundle
from adjudication.releases.exports.cases import export_cases
from adjudication.releases.exports.choosing import exportable_cases, withheld_counts, withheld_sentence
from adjudication.releases.exports.training import REWARD_JUDGES, TRAINABLE, export_training
from adjudication.trajectories.runs import published_trajectories
from cases.formats.benchmark_formats import FORMATS
from cases.revisions import kind_of
from cases.text_search.gate import within_a_request
from projects.access import for_roles
from projects.api_base import ProjectAPIView
from projects.membership import MANAGERS
from projects.models import Member
from projects.zip_stream import zipped
from scoring.errors import InputError
from scoring.reward import Weights

_ZIP = {(200, "application/zip"): OpenApiTypes.BINARY}


class RewardForm(forms.Form):
    consistency_weight = forms.FloatField(required=False, initial=Weights.consistency, min_value=0)
    call_weight = forms.FloatField(required=False, initial=Weights.calls, min_value=0)
    judge = forms.ChoiceField(
        label="Rewards are judged by",
        required=False,
        choices=list(
            zip(REWARD_JUDGES, ("Readers, or else an automatic judge", "Readers alone"), strict=True)
        ),
    )


@for_roles(*MANAGERS)
@require_safe
def exports(request: HttpRequest, me: Member) -> HttpResponse:
    kind, cases = kind_of(me.project), exportable_cases(me.project)
    context = {
        "case_count": cases.count(),
        "withheld": withheld_sentence(withheld_counts(me.project)),
        "format": FORMATS[kind].title if kind in FORMATS else "DDx-TRACE",
        "form": RewardForm() if kind in TRAINABLE else None,
        "trajectory_count": published_trajectories(me.project).filter(case__in=cases).count(),
    }
    return render(request, "releases/exports.html", context)


@for_roles(*MANAGERS)
@require_GET
def download(request: HttpRequest, me: Member, what: str) -> HttpResponseBase:
    try:
        return _zip(me, what, request.GET)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("exports", me.project.slug)


class ExportCases(ProjectAPIView):
    @extend_schema(responses=_ZIP)
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        """The cases in their kind's own format, with settled gold and images, as `workup export_cases`."""
        return _zip(self.me, "cases", {})


class ExportTraining(ProjectAPIView):
    @extend_schema(
        parameters=[
            OpenApiParameter("consistency_weight", float, default=Weights.consistency),
            OpenApiParameter("call_weight", float, default=Weights.calls),
            OpenApiParameter("judge", str, enum=REWARD_JUDGES, default="best"),
        ],
        responses=_ZIP,
    )
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        """The sound trajectories as conversations, and every reward, as `workup export_training`."""
        return _zip(self.me, "training", request.query_params)


def _zip(me: Member, what: str, query: Any) -> StreamingHttpResponse:
    if what == "training":
        bundle = _training(me, RewardForm(query))
    else:
        bundle = export_cases(me.project, by=me, progress=within_a_request())
    name = f"{me.project.slug}-{what}"
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.zip") or ""}
    stream = zipped(bundle.files(name), timezone.now())
    return StreamingHttpResponse(stream, content_type="application/zip", headers=headers)


def _training(me: Member, form: RewardForm) -> Bundle:
    if not form.is_valid():
        raise InputError(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    given = form.cleaned_data
    weights = {"consistency": given["consistency_weight"], "calls": given["call_weight"]}
    chosen = Weights(**{name: weight for name, weight in weights.items() if weight is not None})
    return export_training(me.project, chosen, given["judge"] or "best", by=me, progress=within_a_request())


routes = [
    path("p/<slug:slug>/exports/", exports, name="exports"),
    path("p/<slug:slug>/exports/cases/", download, {"what": "cases"}, name="export-cases"),
    path("p/<slug:slug>/exports/training/", download, {"what": "training"}, name="export-training"),
    path("api/v1/projects/<slug:slug>/exports/cases/", ExportCases.as_view(), name="api-export-cases"),
    path(
        "api/v1/projects/<slug:slug>/exports/training/", ExportTraining.as_view(), name="api-export-training"
    ),
]
