"""The API for the automatic judges."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.episodes.api import ChatOptionsSerializer
from adjudication.judges.audit import audit_judges
from adjudication.judges.tasks import start_judging
from adjudication.judges.trials import grade_answers
from adjudication.review.blinding.visibility import EVERYTHING, reveal
from projects.api_base import JobSerializer, ProjectAPIView


class AnswersSerializer(serializers.Serializer[None]):
    answers = serializers.ListField(
        child=serializers.DictField(),
        max_length=10_000,
        help_text="Each has `case_id`, and `diagnosis` or `location`.",
    )


class JudgeSerializer(ChatOptionsSerializer):
    endpoint = serializers.CharField(default="", help_text="Its name. Not needed if there is only one.")
    model = serializers.CharField(max_length=200)


class Grade(ProjectAPIView):
    @extend_schema(request=AnswersSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Grade answers with the rule judge, as `workup grade --json` does."""
        answers = enumerate(self.valid(AnswersSerializer)["answers"], 1)
        return Response(
            grade_answers(self.me.project, ((f"Answer {n}", each) for n, each in answers), self.me)
        )


class Judge(ProjectAPIView):
    @extend_schema(request=JudgeSerializer, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start asking a language model for the grades that it has not given yet."""
        return self.accepted(start_judging(self.me, **self.valid(JudgeSerializer)))


class JudgeAudit(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Each automatic judge against the grades that physicians have settled."""
        report = audit_judges(self.me.project)
        reveal(self.me, EVERYTHING)
        return Response(report)
