"""The API for projects and jobs."""

from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from projects.access import signed_in
from projects.api_base import JobSerializer, ProjectAPIView
from projects.membership import create_project, may_create_projects
from projects.models import Member


class ProjectSerializer(serializers.Serializer[Member]):
    slug = serializers.SlugField(source="project.slug", max_length=60)
    name = serializers.CharField(source="project.name", max_length=150, required=False)
    synthetic = serializers.BooleanField(source="project.is_synthetic", read_only=True)
    roles = serializers.ListField(child=serializers.CharField(), read_only=True)


class Projects(APIView):
    @extend_schema(responses=ProjectSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The projects that you belong to, with your roles."""
        memberships = signed_in(request).memberships.select_related("project")
        return Response([ProjectSerializer(member).data for member in memberships if member.roles])

    @extend_schema(request=ProjectSerializer, responses={201: ProjectSerializer})
    def post(self, request: Request) -> Response:
        """Create a project, and lead it."""
        user = signed_in(request)
        if not may_create_projects(user):
            raise PermissionDenied("Only the site's owner and the leads of its projects can create one.")
        given = ProjectSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        project = create_project(**given.validated_data["project"], lead=user)
        return Response(ProjectSerializer(project.members.get()).data, status=status.HTTP_201_CREATED)


class JobDetail(ProjectAPIView):
    @extend_schema(responses=JobSerializer)
    def get(self, request: Request, slug: str, job_id: int) -> Response:
        """A job that you started. Poll until its state is `done` or `failed`."""
        return Response(
            JobSerializer(get_object_or_404(self.me.project.jobs, pk=job_id, started_by=self.me)).data
        )
