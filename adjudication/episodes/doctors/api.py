from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.episodes.doctors.baselines import BASELINES, doctors_of, enrol, unseen_cases
from adjudication.episodes.runs import require_engine
from adjudication.trajectories.records import SETTINGS
from projects.api_base import ProjectAPIView


class DoctorSerializer(serializers.Serializer[object]):
    member = serializers.IntegerField()
    name = serializers.CharField()
    unseen_cases = serializers.IntegerField()


class EnrolmentSerializer(serializers.Serializer[None]):
    member = serializers.IntegerField(min_value=1, max_value=2**31 - 1)
    setting = serializers.ChoiceField(SETTINGS, default="official")
    cases = serializers.IntegerField(min_value=1, default=None, allow_null=True)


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
