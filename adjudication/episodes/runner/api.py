"""The API for runs: listing them, and starting, cancelling and resuming a model's."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.episodes.chat.arguments import ChatOptionsSerializer
from adjudication.episodes.chat.options import IMAGE_DETAILS
from adjudication.episodes.player import (
    choices_of_option,
)
from adjudication.episodes.runner.jobs import ACTIONS, act_on, start_run
from adjudication.episodes.runner.reports import run_report
from adjudication.episodes.runner.starting import RunOptions
from adjudication.episodes.runner.views import may_see_names
from adjudication.trajectories.models import Run
from adjudication.trajectories.runs import published_runs, recorded_runs, withdrawn_runs
from projects.api_base import ProjectAPIView

_NAMES = OpenApiParameter("names", bool, description="A reader asks for the models' names, on the record.")


class ModelRunSerializer(ChatOptionsSerializer):
    model = serializers.CharField()
    endpoint = serializers.CharField(required=False, help_text="Its name. Needed if there are several.")
    name = serializers.CharField(required=False)
    cases = serializers.ListField(child=serializers.CharField(), required=False)
    release = serializers.CharField(required=False, help_text="Play its cases as it has them.")
    limit = serializers.IntegerField(required=False)
    seed = serializers.IntegerField(required=False)
    concurrency = serializers.IntegerField(required=False)
    image_detail = serializers.ChoiceField(IMAGE_DETAILS, required=False)
    retry_failed = serializers.BooleanField(default=False)

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        """These two take their choices from the kinds of benchmark, which are loaded late."""
        (settings, of_settings), (strategies, of_strategies) = map(choices_of_option, ("setting", "strategy"))
        return super().get_fields() | {
            "setting": serializers.ChoiceField(settings, default="official", help_text=of_settings),
            "strategy": serializers.ChoiceField(strategies, required=False, help_text=of_strategies),
        }


class RunActionSerializer(serializers.Serializer[None]):
    action = serializers.ChoiceField(ACTIONS)
    max_tokens = serializers.IntegerField(required=False, help_text="A new limit to go on with.")


class _RunView(ProjectAPIView):
    def named(self) -> bool:
        return may_see_names(
            self.me, asked=self.request.query_params.get("names", "").lower() in ("true", "1")
        )

    def under_way(self, run: Run) -> Response:
        location = reverse("api-run", args=[self.me.project.slug, run.number])
        report = run_report(recorded_runs(self.me.project).get(pk=run.pk), named=not self.me.is_reader)
        return Response(report, status=status.HTTP_202_ACCEPTED, headers={"Location": location})


class Runs(_RunView):
    @extend_schema(operation_id="projects_runs_list", parameters=[_NAMES], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Every run, with how it was made and how far it is. Withdrawn ones are listed apart."""
        named, project = self.named(), self.me.project
        lists = {"runs": published_runs(project), "withdrawn": withdrawn_runs(project)}
        return Response({key: [run_report(run, named=named) for run in runs] for key, runs in lists.items()})

    @extend_schema(request=ModelRunSerializer, responses={202: OpenApiTypes.OBJECT})
    def post(self, request: Request, slug: str) -> Response:
        """Start a model's run, or resume the one of that name."""
        return self.under_way(start_run(RunOptions.of(**self.valid(ModelRunSerializer)), by=self.me).run)


class OneRun(_RunView):
    @extend_schema(parameters=[_NAMES], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str, number: int) -> Response:
        """Its state, counts, tokens and failures."""
        run = get_object_or_404(recorded_runs(self.me.project), number=number)
        return Response(run_report(run, named=self.named()))

    @extend_schema(
        operation_id="projects_runs_act", request=RunActionSerializer, responses={202: OpenApiTypes.OBJECT}
    )
    def post(self, request: Request, slug: str, number: int) -> Response:
        """Cancel it, resume all that is missing, or retry the model's own failures as well."""
        run = get_object_or_404(recorded_runs(self.me.project), number=number)
        act_on(run, by=self.me, **self.valid(RunActionSerializer))
        return self.under_way(run)
