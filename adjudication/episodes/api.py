"""The API for those who manage runs: a model's, an agent's or a doctor's, and trying the matcher."""

from collections.abc import Callable
from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.episodes.agents import admit_agent, agents_of, example_line, replace_token
from adjudication.episodes.baselines import BASELINES, doctors_of, enrol, unseen_cases
from adjudication.episodes.chat.options import IMAGE_DETAILS, REASONING_EFFORTS
from adjudication.episodes.matching import match_requests
from adjudication.episodes.model_runs import RunOptions
from adjudication.episodes.models import Play
from adjudication.episodes.player import POINTS_HELP, REVEAL_HELP, choices_of_option
from adjudication.episodes.reports import may_see_names, report_for, run_report
from adjudication.episodes.runs import require_engine
from adjudication.episodes.tasks import ACTIONS, act_on, start_run
from adjudication.episodes.withdrawals import NAME_HELP, apply_to_run, restore, withdraw
from adjudication.trajectories.models import Run
from adjudication.trajectories.records import SETTINGS
from adjudication.trajectories.runs import published_runs, recorded_runs, withdrawn_runs
from projects.access import full_address
from projects.api_base import ProjectAPIView, VersionedSerializer
from projects.models import Role
from scoring.protocol import REVEAL_RULES

_NAMES = OpenApiParameter("names", bool, description="Show a reader the models' names. This unblinds them.")


def _reveal_field() -> serializers.ChoiceField:
    return serializers.ChoiceField(list(REVEAL_RULES), required=False, help_text=REVEAL_HELP)


class ChatOptionsSerializer(serializers.Serializer[None]):
    temperature = serializers.FloatField(required=False)
    max_tokens = serializers.IntegerField(required=False)
    reasoning_effort = serializers.ChoiceField(REASONING_EFFORTS, required=False)
    extra_fields = serializers.JSONField(required=False, help_text="An object, added to each request.")


class ModelRunSerializer(ChatOptionsSerializer):
    model = serializers.CharField()
    endpoint = serializers.CharField(required=False, help_text="Its name. Needed if there are several.")
    name = serializers.CharField(required=False)
    cases = serializers.ListField(child=serializers.CharField(), required=False)
    release = serializers.CharField(required=False, help_text="Use the cases of this release.")
    limit = serializers.IntegerField(required=False)
    seed = serializers.IntegerField(required=False)
    concurrency = serializers.IntegerField(required=False)
    image_detail = serializers.ChoiceField(IMAGE_DETAILS, required=False)
    points = serializers.BooleanField(default=False, help_text=POINTS_HELP)
    reveal = _reveal_field()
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


class WithdrawalSerializer(VersionedSerializer):
    reason = serializers.CharField()


class RestorationSerializer(WithdrawalSerializer):
    reason = serializers.CharField(required=False, allow_blank=True)
    name = serializers.CharField(required=False, allow_blank=True, help_text=NAME_HELP)


class _ActionView(ProjectAPIView):
    def answer(self, action: Callable[..., str], number: int, fields: type[WithdrawalSerializer]) -> Response:
        get_object_or_404(recorded_runs(self.me.project), number=number)
        summary = apply_to_run(action, self.me, number, self.valid(fields))
        return Response(report_for(self.me, number) | {"summary": summary})


class WithdrawRun(_ActionView):
    @extend_schema(request=WithdrawalSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str, number: int) -> Response:
        """Take the run out of the queue, results and later releases, and free its name."""
        return self.answer(withdraw, number, WithdrawalSerializer)


class RestoreRun(_ActionView):
    @extend_schema(request=RestorationSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str, number: int) -> Response:
        """Bring a withdrawn run back, with its answers."""
        return self.answer(restore, number, RestorationSerializer)


class AdmissionSerializer(serializers.Serializer[None]):
    model = serializers.CharField()
    name = serializers.CharField(default="", allow_blank=True)
    setting = serializers.ChoiceField(SETTINGS, default="official")
    seed = serializers.IntegerField(default=0)
    cases = serializers.ListField(child=serializers.CharField(), default=list, help_text="By default, all.")
    release = serializers.CharField(default="", allow_blank=True, help_text="Use the cases of this release.")
    points = serializers.BooleanField(default=False, help_text=POINTS_HELP)
    reveal = _reveal_field()


class AgentTokenSerializer(serializers.Serializer[object]):
    run = serializers.IntegerField()
    token = serializers.CharField(help_text="It is shown only now.")
    example = serializers.CharField(help_text="The line that runs the example client.")


class _LeadView(ProjectAPIView):
    roles = (Role.LEAD,)

    def issued(self, play: Play, token: str, code: int) -> Response:
        example = example_line(play, token, full_address(self.request, "/"))
        document = AgentTokenSerializer({"run": play.run.number, "token": token, "example": example}).data
        return Response(document, status=code, headers={"Cache-Control": "no-store"})


class Agents(_LeadView):
    @extend_schema(request=AdmissionSerializer, responses={201: AgentTokenSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start a run, and get the token that plays it."""
        play, token = admit_agent(self.me.project, by=self.me, **self.valid(AdmissionSerializer))
        return self.issued(play, token, status.HTTP_201_CREATED)


class AgentToken(_LeadView):
    @extend_schema(request=None, responses=AgentTokenSerializer)
    def post(self, request: Request, slug: str, number: int) -> Response:
        """Revoke the run's token, and get a new one."""
        play = get_object_or_404(agents_of(self.me.project), run__number=number)
        return self.issued(play, replace_token(play, by=self.me), status.HTTP_200_OK)


class DoctorSerializer(serializers.Serializer[object]):
    member = serializers.IntegerField()
    name = serializers.CharField()
    unseen_cases = serializers.IntegerField()


class EnrolmentSerializer(serializers.Serializer[None]):
    member = serializers.IntegerField(min_value=1, max_value=2**31 - 1)
    setting = serializers.ChoiceField(SETTINGS, default="official")
    cases = serializers.IntegerField(min_value=1, default=None, allow_null=True)
    points = serializers.BooleanField(default=False, help_text=POINTS_HELP)
    reveal = _reveal_field()


class BaselineSerializer(serializers.Serializer[object]):
    run = serializers.IntegerField()
    cases = serializers.IntegerField()


class Baselines(ProjectAPIView):
    @extend_schema(responses=DoctorSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """Who can be enrolled."""
        require_engine(self.me.project, BASELINES)
        rows = [
            {"member": each.number, "name": each.name, "unseen_cases": unseen_cases(each).count()}
            for each in doctors_of(self.me.project)
        ]
        return Response(DoctorSerializer(rows, many=True).data)

    @extend_schema(request=EnrolmentSerializer, responses={201: BaselineSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Enrol a doctor, on this many cases drawn at random or on all that they have not seen."""
        given = self.valid(EnrolmentSerializer)
        doctor = get_object_or_404(self.me.project.members, number=given.pop("member"))
        play = enrol(doctor, by=self.me, **given)
        baseline = {"run": play.run.number, "cases": play.episodes.count()}
        return Response(BaselineSerializer(baseline).data, status=status.HTTP_201_CREATED)


class RequestsSerializer(serializers.Serializer[None]):
    requests = serializers.ListField(
        child=serializers.DictField(),
        max_length=2000,
        help_text="Each has `case_id`, `request`, and perhaps `revealed`, a list of evidence keys.",
    )
    reveal = _reveal_field()


class MatchRequests(ProjectAPIView):
    @extend_schema(request=RequestsSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Say which unit each request would reveal, as `workup match --json` does."""
        given = self.valid(RequestsSerializer)
        entries = ((f"Request {n}", entry) for n, entry in enumerate(given["requests"], 1))
        return Response(match_requests(self.me.project, entries, self.me, rule=given.get("reveal", "")))
