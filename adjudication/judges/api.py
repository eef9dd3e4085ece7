"""The API for the automatic judges."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.curation.imports.api import TextUploadSerializer
from adjudication.episodes.api import ChatOptionsSerializer
from adjudication.judges.audit import audit_judges
from adjudication.judges.panel import Panel, set_jury
from adjudication.judges.tasks import start_importing, start_judging
from adjudication.judges.trials import grade_answers
from adjudication.judges.withdrawals import withdraw_judge
from adjudication.review.blinding.visibility import EVERYTHING, reveal
from projects.api_base import JobSerializer, ProjectAPIView
from projects.models import Role


class AnswersSerializer(serializers.Serializer[None]):
    answers = serializers.ListField(
        child=serializers.DictField(),
        max_length=10_000,
        help_text="Each has `case_id`, and `diagnosis` or `location`.",
    )


class JudgeSerializer(ChatOptionsSerializer):
    endpoint = serializers.CharField(default="", help_text="Its name. Not needed if there is only one.")
    model = serializers.CharField(max_length=200)
    name = serializers.CharField(default="", allow_blank=True, help_text="Makes it the judge `llm:NAME`.")
    instructions = serializers.CharField(
        required=False, allow_blank=True, help_text="Your own. By default, those that this judge has."
    )


class GradesUploadSerializer(TextUploadSerializer):
    judge = serializers.CharField(help_text="It is scored as `imported:NAME`.")
    regraded = serializers.BooleanField(
        default=False, help_text="The judge has run again, against today's reference."
    )


class JurySerializer(serializers.Serializer[None]):
    members = serializers.ListField(
        child=serializers.CharField(), max_length=100, help_text="Empty for every `llm:NAME`."
    )
    version = serializers.IntegerField(default=None, help_text="The jury's `version`, as you saw it.")


class JudgeWithdrawalSerializer(serializers.Serializer[None]):
    judge = serializers.CharField(help_text="Such as `imported:theirs`.")
    reason = serializers.CharField()
    version = serializers.CharField(default=None, help_text="The judge's `version`, as you saw it.")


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


class ImportGrades(ProjectAPIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=GradesUploadSerializer, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start importing a spreadsheet of the grades of a judge that ran elsewhere."""
        return self.accepted(start_importing(self.me, **self.valid(GradesUploadSerializer)))


class JudgeList(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The language-model and imported judges, with their versions, and the jury."""
        return Response(Panel.of(self.me.project).described())


class WithdrawJudge(ProjectAPIView):
    @extend_schema(request=JudgeWithdrawalSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Take a judge out of results, the jury and later releases."""
        given = self.valid(JudgeWithdrawalSerializer)
        return Response(withdraw_judge(self.me.project, seen=given.pop("version"), by=self.me, **given))


class Jury(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(request=JurySerializer, responses=OpenApiTypes.OBJECT)
    def put(self, request: Request, slug: str) -> Response:
        """Choose the jury's members."""
        given = self.valid(JurySerializer)
        return Response(set_jury(self.me.project, given["members"], by=self.me, seen=given["version"]))


class JudgeAudit(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Each automatic judge against the grades that physicians have settled."""
        report = audit_judges(self.me.project)
        reveal(self.me, EVERYTHING)
        return Response(report)
