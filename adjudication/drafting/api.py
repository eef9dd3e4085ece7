"""The API for drafting a case from a report."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.drafting.model_drafts import Drafter
from adjudication.drafting.pasting import paste, pasted_pictures
from adjudication.drafting.tasks import start_drafting
from adjudication.episodes.api import ChatOptionsSerializer
from projects.api_base import JobSerializer, ProjectAPIView


class ReportSerializer(ChatOptionsSerializer):
    text = serializers.CharField(help_text="The report, with its captions.")
    picture = serializers.ListField(
        child=serializers.FileField(), default=list, help_text="Once for each picture."
    )
    figure = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        default=list,
        help_text="Each picture's, such as 2b. By default, from its file name or its order.",
    )
    redact = serializers.BooleanField(default=False, help_text="Redact likely identifiers, and go on.")
    keep = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        help_text="Once for each flagged wording that identifies nobody.",
    )
    endpoint = serializers.CharField(default="", help_text="Its name. Not needed if there is only one.")
    model = serializers.CharField(default="", help_text="Without one, rules alone make the draft.")
    send_pictures = serializers.BooleanField(default=False, help_text="The model gets the pictures too.")


class ImportReport(ProjectAPIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=ReportSerializer, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Draft a case from a report and its figures, as `workup draft_case` does."""
        given, project = self.valid(ReportSerializer), self.me.project
        drafter = Drafter.taken_from(project, given)
        pictures = pasted_pictures(given["picture"], given["figure"])
        pasted = paste(
            project, given["text"], pictures, redact=given["redact"], keep=given["keep"], by=self.me
        )
        return self.accepted(start_drafting(self.me, pasted, drafter))
