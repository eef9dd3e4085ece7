"""The Faces page, and its route in the API."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.releases.publishing.faces import (
    HeadVolume,
    Says,
    faces_report,
    faces_version,
    head_volumes,
    state_faces,
)
from adjudication.releases.publishing.placements import LONGEST_REASON
from adjudication.review.allocation.reservations import avoids_references
from adjudication.review.visibility import references_shown
from cases.models import Case
from projects.access import for_roles
from projects.api_base import ProjectAPIView, VersionedSerializer
from projects.membership import MANAGERS
from projects.models import Member
from scoring.errors import InputError

PAGE_SIZE = 100


class FaceForm(forms.Form):
    statement = forms.ChoiceField(label="I state", choices=[("", "Choose…"), *Says.choices])
    reason = forms.CharField(
        label="How you know",
        required=False,
        max_length=LONGEST_REASON,
        widget=forms.TextInput({"placeholder": "Needed to change a statement. It is in no release"}),
    )


def _shown_to(me: Member, volumes: list[HeadVolume]) -> list[HeadVolume]:
    """Which series a case has is a hint to someone who may yet read it or work it up."""
    if not avoids_references(me):
        return volumes
    shown = references_shown(me, [Case(pk=each.case_pk) for each in volumes])
    return [each for each in volumes if each.case_pk in shown]


@for_roles(*MANAGERS)
def faces(request: HttpRequest, me: Member) -> HttpResponse:
    form, ticked = FaceForm(request.POST if request.method == "POST" else None), request.POST.getlist("stack")
    if form.is_valid():
        is_for_all, seen = "all" in request.POST, request.POST.get("seen", "")
        try:
            report = state_faces(
                me.project,
                stacks=() if is_for_all else ticked,
                all_lacking=is_for_all,
                by=me,
                seen=seen,
                **form.cleaned_data,
            )
        except InputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, report["summary"])
            return redirect("faces", me.project.slug)
    volumes = head_volumes(me.project)
    shown = sorted(_shown_to(me, volumes), key=lambda each: bool(each.statement))
    context = {
        "form": form,
        "ticked": ticked,
        "page": Paginator(shown, PAGE_SIZE).get_page(request.GET.get("page")),
        "lacking": sum(not each.statement for each in volumes),
        "hidden": len(volumes) - len(shown),
        "version": faces_version(volumes),
    }
    return render(request, "releases/faces.html", context)


class FacesSerializer(VersionedSerializer):
    statement = serializers.ChoiceField(Says.choices)
    stacks = serializers.ListField(child=serializers.CharField(), default=list, help_text="Their hashes.")
    cases = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="For every head volume of these cases."
    )
    all = serializers.BooleanField(default=False, help_text="For every head volume that lacks a statement.")
    reason = serializers.CharField(default="", allow_blank=True, help_text="Needed to change a statement.")


class Faces(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The volumes from which a face might be rendered, and what has been stated of each."""
        volumes = head_volumes(self.me.project)
        shown = _shown_to(self.me, volumes)
        more = {"hidden": len(volumes) - len(shown), "version": faces_version(volumes)}
        return Response(faces_report(shown) | more)

    @extend_schema(request=FacesSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Make, change or withdraw a statement about the face."""
        given = self.valid(FacesSerializer)
        all_lacking, seen = given.pop("all"), given.pop("version", None)
        return Response(state_faces(self.me.project, all_lacking=all_lacking, by=self.me, seen=seen, **given))
