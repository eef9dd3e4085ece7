"""The API for imports."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.curation.imports.ratings.mapping import parse_mapping
from adjudication.curation.imports.ratings.tasks import SENT_RATINGS, hold_files, start_ratings
from adjudication.curation.imports.tasks import start_import
from cases.formats.whole_table import column_choices
from projects.api_base import JobSerializer, ProjectAPIView, UploadSerializer
from projects.request_bodies import check_upload_size


class TextUploadSerializer(UploadSerializer):
    encoding = serializers.CharField(
        max_length=40,
        required=False,
        allow_blank=True,
        help_text="Such as windows-1250. By default, it is detected.",
    )


class SheetUploadSerializer(TextUploadSerializer):
    column = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="FIELD=HEADER, to correct a sheet's mapping."
    )


class CaseUploadSerializer(SheetUploadSerializer):
    published = serializers.CharField(
        max_length=10,
        required=False,
        allow_blank=True,
        help_text="The date of the cases for which the file gives none: 2024-05-31, 2024-05 or 2024.",
    )
    draft = serializers.BooleanField(default=False, help_text="Make every new case a draft, and open none.")
    dry_run = serializers.BooleanField(default=False)


class RunUploadSerializer(SheetUploadSerializer):
    answers = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="The models' columns of a wide sheet."
    )
    name = serializers.CharField(max_length=200, required=False, allow_blank=True)


class RatingsUploadSerializer(TextUploadSerializer):
    file = serializers.ListField(  # type: ignore[assignment]
        child=serializers.FileField(validators=[check_upload_size]), help_text="Once for each workbook."
    )
    mapping = serializers.CharField(required=False, help_text="JSON that corrects the proposed mapping.")
    dry_run = serializers.BooleanField(default=False)


class ImportCases(ProjectAPIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=CaseUploadSerializer, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start importing a zip of a case file with its images, a case file alone, or a spreadsheet."""
        given = self.valid(CaseUploadSerializer)
        columns = column_choices(given.pop("column", ()))
        drafting = "all" if given.pop("draft") else "none"
        return self.accepted(start_import(self.me, "cases", columns=columns, drafting=drafting, **given))


class ImportRuns(ProjectAPIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=RunUploadSerializer, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start importing a run's file, a zip of runs, or a spreadsheet, of the project's kind."""
        given = self.valid(RunUploadSerializer)
        columns, models = column_choices(given.pop("column", ())), given.pop("answers", [])
        return self.accepted(start_import(self.me, "runs", columns=columns, models=models, **given))


class ImportReads(ProjectAPIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=TextUploadSerializer, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start importing a spreadsheet of answers and rulings."""
        return self.accepted(start_import(self.me, "reads", **self.valid(TextUploadSerializer)))


class ImportRatings(ProjectAPIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=RatingsUploadSerializer, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start importing raters' workbooks, with the cases, runs and questions that the project lacks."""
        given = self.valid(RatingsUploadSerializer)
        mapping = parse_mapping(given.get("mapping") or {})
        uploads = hold_files(self.me, given["file"], given.get("encoding", ""), SENT_RATINGS)
        return self.accepted(start_ratings(self.me, uploads, mapping, dry_run=given["dry_run"]))
