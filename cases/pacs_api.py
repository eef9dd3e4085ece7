"""The API for the PACS. A search is a POST, so that no address holds an accession number."""

from django.utils.cache import add_never_cache_headers
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cases.intake.importing import find_target
from cases.pacs.studies import search
from cases.tasks import start_pull
from projects.api_base import JobSerializer, ProjectAPIView


class PacsSearchSerializer(serializers.Serializer[None]):
    accessions = serializers.ListField(child=serializers.CharField(), help_text="Up to 10, each in full.")


class PacsPullSerializer(PacsSearchSerializer):
    series = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Ids from the search. By default, those without `left_out`.",
    )
    case = serializers.CharField(
        required=False, help_text="The id of an open case, or of a new case's draft. By default, a new draft."
    )
    same_patient = serializers.BooleanField(
        default=False, help_text="The series and the case are of one person, though their headers differ."
    )


class PacsSeriesSerializer(serializers.Serializer[None]):
    id = serializers.CharField()
    number = serializers.IntegerField(allow_null=True)
    description = serializers.CharField()
    modality = serializers.CharField()
    images = serializers.IntegerField()
    left_out = serializers.CharField(help_text="Why it is not pulled unless it is chosen, or empty.")


class PacsStudySerializer(serializers.Serializer[None]):
    accession = serializers.CharField()
    date = serializers.DateField(allow_null=True)
    description = serializers.CharField()
    patient = serializers.CharField(help_text="Initials, sex, year of birth and the end of the ID.")
    series = PacsSeriesSerializer(many=True)


class PacsFoundSerializer(serializers.Serializer[None]):
    studies = PacsStudySerializer(many=True)
    two_patients = serializers.BooleanField()
    warnings = serializers.ListField(child=serializers.CharField())


class SearchPacs(ProjectAPIView):
    @extend_schema(request=PacsSearchSerializer, responses=PacsFoundSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """List the series that the PACS has under exactly these accession numbers."""
        found = search(self.me.project, self.valid(PacsSearchSerializer)["accessions"], by=self.me)
        add_never_cache_headers(response := Response(found.as_json()))
        return response


class ImportPacs(ProjectAPIView):
    @extend_schema(request=PacsPullSerializer, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start pulling series from the PACS. They are de-identified as an upload is."""
        given = self.valid(PacsPullSerializer)
        into = find_target(self.me.project, given["case"]) if "case" in given else None
        job = start_pull(
            given["accessions"],
            given.get("series"),
            into=into,
            by=self.me,
            same_patient=given["same_patient"],
        )
        return self.accepted(job)
