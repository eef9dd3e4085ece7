"""The API for importing images."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from cases.intake.importing import find_target
from cases.tasks import start_image_import
from projects.api_base import JobSerializer, ProjectAPIView


class ImageUploadSerializer(serializers.Serializer[None]):
    case = serializers.CharField(help_text="The id of an open case, or of a new case's draft.")
    file = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),
        allow_empty=False,
        help_text="Up to 100 files. Send more in a zip.",
    )
    same_patient = serializers.BooleanField(
        default=False, help_text="The files and the case are of one person, though their headers differ."
    )


class ImageJobSerializer(JobSerializer):
    files = serializers.ListField(
        child=serializers.CharField(),
        help_text="The files' names, in the order of their numbers. Not stored.",
    )

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "files"]


class ImportImages(ProjectAPIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=ImageUploadSerializer, responses={202: ImageJobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start importing DICOM, NIfTI or pictures into a case, as one unit of evidence for each stack."""
        given = self.valid(ImageUploadSerializer)
        target, files = find_target(self.me.project, given["case"]), given["file"]
        chunks = (chunk for file in files for chunk in file.chunks())
        sizes = [file.size for file in files]
        job, places = start_image_import(
            target,
            chunks,
            sizes,
            by=self.me,
            same_patient=given["same_patient"],
            names=[file.name for file in files],
        )
        response = self.accepted(job)
        response.data["files"] = [f"{files[place].name}/{entry}".rstrip("/") for place, entry in places]
        return response
