"""The API for releases and exports."""

from dataclasses import asdict

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.releases.contents.manifest import window_in
from adjudication.releases.faces import (
    Says,
    faces_report,
    faces_version,
    head_volumes,
    state_faces,
    volumes_shown_to,
)
from adjudication.releases.freezing import preview_card
from adjudication.releases.models import Release
from adjudication.releases.placements import PARTS, check_window, place, placed_cases, placements_version
from adjudication.releases.readiness import readiness
from adjudication.releases.statements import LONGEST_TEXT, WEB_ADDRESS, save_statement, statement_of
from adjudication.releases.stored import window_of
from adjudication.releases.tasks import start_freezing, start_importing
from adjudication.releases.training import Weights
from adjudication.releases.training_export import REWARD_JUDGES
from adjudication.releases.views import export_response, release_response, run_response
from adjudication.review.blinding.stand_ins import StandIns
from projects.api_base import JobSerializer, ProjectAPIView, UploadSerializer, VersionedSerializer
from projects.models import Role
from projects.versions import version_of

_DATE = "As 2025-01-31, 2025-01 or 2025. Empty leaves that end open."


class WindowSerializer(serializers.Serializer[None]):
    published_from = serializers.CharField(default="", allow_blank=True, help_text=_DATE)
    published_to = serializers.CharField(default="", allow_blank=True, help_text=_DATE)


class ReleaseSerializer(serializers.ModelSerializer[Release]):
    public = serializers.BooleanField(source="is_public")
    window = serializers.SerializerMethodField()

    class Meta:
        model = Release
        fields = [
            *("version", "provisional", "public", "case_count", "held_out_count"),
            *("created_at", "withdrawn_at", "withdrawn_because", "window"),
        ]

    @extend_schema_field(WindowSerializer(allow_null=True))
    def get_window(self, release: Release) -> dict[str, str] | None:
        window = window_of(release)
        return {"published_from": window.start, "published_to": window.end} if window else None


class FreezeSerializer(WindowSerializer):
    version = serializers.CharField(max_length=40)
    provisional = serializers.BooleanField(default=False)
    public = serializers.BooleanField(default=False)
    dicom = serializers.BooleanField(default=False)


class CardSerializer(FreezeSerializer):
    version = serializers.CharField(max_length=40, default="", allow_blank=True)


class PlacingSerializer(VersionedSerializer):
    part = serializers.ChoiceField(list(PARTS))
    cases = serializers.ListField(child=serializers.CharField(), default=list)
    at_random = serializers.IntegerField(default=None, allow_null=True, help_text="In place of `cases`.")
    reason = serializers.CharField(default="", allow_blank=True)


class StatementSerializer(VersionedSerializer):
    description = serializers.CharField(required=False, allow_blank=True, max_length=LONGEST_TEXT)
    rationale = serializers.CharField(required=False, allow_blank=True, max_length=LONGEST_TEXT)
    ethics = serializers.CharField(required=False, allow_blank=True, max_length=LONGEST_TEXT)
    licence = serializers.CharField(required=False, allow_blank=True, max_length=200)
    creator = serializers.CharField(required=False, allow_blank=True, max_length=200)
    url = serializers.CharField(required=False, allow_blank=True, max_length=500, validators=[WEB_ADDRESS])


class _LeadView(ProjectAPIView):
    roles = (Role.LEAD,)


class Releases(_LeadView):
    @extend_schema(responses=ReleaseSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The frozen releases, oldest first."""
        releases = self.me.project.releases.defer("held_out_files").order_by("pk")
        return Response(ReleaseSerializer(releases, many=True).data)

    @extend_schema(request=FreezeSerializer, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start freezing a release."""
        given = self.valid(FreezeSerializer)
        check_window(self.me.project, window_in(given))
        return self.accepted(start_freezing(self.me, **given))


class Download(_LeadView):
    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, slug: str, version: str) -> StreamingHttpResponse | Response:
        """A release as a zip. One that was withdrawn answers 410."""
        release = get_object_or_404(self.me.project.releases, version=version)
        if release.withdrawn_at:
            return Response({"detail": release.withdrawal}, status=status.HTTP_410_GONE)
        return release_response(self.me, release)


class Readiness(_LeadView):
    @extend_schema(parameters=[WindowSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """What stands in the way of a release, of all cases or of those in a publication window."""
        found = readiness(self.me, window_in(request.query_params))
        return Response(found | {"obstacles": list(map(asdict, found["obstacles"]))})


class Card(_LeadView):
    @extend_schema(parameters=[CardSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The card that such a release would have now, as Markdown, with warnings. Nothing is frozen."""
        asked = CardSerializer(data=request.query_params.dict())
        asked.is_valid(raise_exception=True)
        return Response(preview_card(self.me, **asked.validated_data))


class Placements(_LeadView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The cases that are held out or left out."""
        placed, ids = placed_cases(self.me.project), StandIns(self.me)
        rows = [
            {"case_id": ids.of(case.key), "part": part, "reason": case.left_out_because}
            for part, case in placed
        ]
        return Response({"cases": rows, "version": placements_version(placed)})

    @extend_schema(request=PlacingSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Hold cases out, leave them out, or export them again."""
        given = self.valid(PlacingSerializer)
        return Response(place(self.me.project, by=self.me, seen=given.pop("version", None), **given))


class Statement(_LeadView):
    @extend_schema(responses=StatementSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """What the lead says in the card of the next release."""
        statement = statement_of(self.me.project)
        return Response(statement | {"version": version_of(statement)})

    @extend_schema(request=StatementSerializer, responses=StatementSerializer)
    def patch(self, request: Request, slug: str) -> Response:
        """Change the parts that are given."""
        given = self.valid(StatementSerializer)
        seen = given.pop("version", None)
        save_statement(given, by=self.me, seen=seen)
        return self.get(request, slug)


class ImportRelease(_LeadView):
    @extend_schema(request={"multipart/form-data": UploadSerializer}, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start importing a release's zip into this project, which must have no cases."""
        return self.accepted(start_importing(self.me, self.valid(UploadSerializer)["file"]))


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
        shown = volumes_shown_to(self.me, volumes)
        more = {"hidden": len(volumes) - len(shown), "version": faces_version(volumes)}
        return Response(faces_report(shown) | more)

    @extend_schema(request=FacesSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Make, change or withdraw a statement about the face."""
        given = self.valid(FacesSerializer)
        all_lacking, seen = given.pop("all"), given.pop("version", None)
        return Response(state_faces(self.me.project, all_lacking=all_lacking, by=self.me, seen=seen, **given))


_ZIP = {(200, "application/zip"): OpenApiTypes.BINARY}


class ExportCases(ProjectAPIView):
    @extend_schema(responses=_ZIP)
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        """The cases in their kind's own format, with settled gold and images, as `workup export_cases`."""
        return export_response(self.me, "cases", {})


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
        return export_response(self.me, "training", request.query_params)


class ExportRun(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str, number: int) -> HttpResponse:
        """The run in its kind's own format, as `workup export_run`."""
        return run_response(self.me, number)
