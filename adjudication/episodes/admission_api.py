"""A lead admits an agent, or replaces its token, through the API."""

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.episodes.agents import admit_agent, agents_of, example_line, replace_token
from adjudication.episodes.models import Play
from adjudication.trajectories.records import SETTINGS
from projects.access import full_address
from projects.api_base import ProjectAPIView
from projects.models import Role


class AdmissionSerializer(serializers.Serializer[None]):
    model = serializers.CharField()
    name = serializers.CharField(default="", allow_blank=True)
    setting = serializers.ChoiceField(SETTINGS, default="official")
    seed = serializers.IntegerField(default=0)
    cases = serializers.ListField(child=serializers.CharField(), default=list, help_text="By default, all.")
    release = serializers.CharField(default="", allow_blank=True, help_text="Play its cases as it has them.")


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


routes = [
    path("agents/", Agents.as_view(), name="api-agents"),
    path("agents/<int:number>/token/", AgentToken.as_view(), name="api-agent-token"),
]
