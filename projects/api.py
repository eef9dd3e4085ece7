"""The API for projects, and for their jobs and members."""

from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from projects import jobs
from projects.access import find_person, full_address, signed_in
from projects.api_base import JobSerializer, ProjectAPIView
from projects.authentication import resets
from projects.authentication.bearer import only_project_of
from projects.membership import create_project, may_create_projects
from projects.models import ApiToken, Job, Member, Role
from projects.namesakes import namesake_pairs, people_in


class ProjectSerializer(serializers.Serializer[Member]):
    slug = serializers.SlugField(source="project.slug", max_length=60)
    name = serializers.CharField(source="project.name", max_length=150, required=False)
    synthetic = serializers.BooleanField(source="project.is_synthetic", read_only=True)
    roles = serializers.ListField(child=serializers.CharField(), read_only=True)


class ListedJobSerializer(serializers.ModelSerializer[Job]):
    started_by = serializers.CharField(source="started_by.name")
    can_be_retried = serializers.BooleanField()

    class Meta:
        model = Job
        fields = ["id", "title", "started_by", "state", "is_cancelled", "can_be_retried", "created_at"]


class Projects(APIView):
    @extend_schema(responses=ProjectSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The projects that you belong to, with your roles."""
        memberships = signed_in(request).memberships.select_related("project").order_by("project")
        if only := only_project_of(request):
            memberships = memberships.filter(project=only)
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


class Jobs(ProjectAPIView):
    @extend_schema(operation_id="projects_jobs_list", responses=ListedJobSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """Your latest 200 jobs or, for a lead, the project's."""
        return Response(ListedJobSerializer(jobs.jobs_for(self.me)[:200], many=True).data)


class CancelJob(ProjectAPIView):
    @extend_schema(request=None, responses=ListedJobSerializer)
    def post(self, request: Request, slug: str, job_id: int) -> Response:
        """Stop a job. It ends as `failed`, unless its work has taken effect already."""
        jobs.cancel(job := get_object_or_404(jobs.jobs_for(self.me), pk=job_id), by=self.me)
        return Response(ListedJobSerializer(job).data)


class RetryJob(ProjectAPIView):
    @extend_schema(request=None, responses=ListedJobSerializer)
    def post(self, request: Request, slug: str, job_id: int) -> Response:
        """Queue a job again that was cancelled, or that failed through no fault of its input."""
        jobs.retry(job := get_object_or_404(jobs.jobs_for(self.me), pk=job_id), by=self.me)
        return Response(ListedJobSerializer(job).data)


class MemberSerializer(serializers.Serializer[object]):
    member = serializers.IntegerField()
    name = serializers.CharField()
    username = serializers.CharField(allow_null=True, help_text="Null for someone from a spreadsheet.")
    roles = serializers.ListField(child=serializers.CharField())
    same_as = serializers.IntegerField(allow_null=True, help_text="The member who is the same person.")
    namesakes = serializers.ListField(child=serializers.IntegerField(), help_text="Members who may be.")


class ResetLinkSerializer(serializers.Serializer[object]):
    link = serializers.URLField(help_text="It works once, for 24 hours, and is given only now.")


class Members(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses=MemberSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The project's people, with those who were removed."""
        people = people_in(self.me.project)
        pairs = namesake_pairs(self.me.project, people)
        return Response(
            [
                {
                    "member": each.number,
                    "name": each.name,
                    "username": each.user and each.user.username,
                    "roles": each.roles,
                    "same_as": each.same_as and each.same_as.number,
                    "namesakes": [(b if a == each else a).number for a, b in pairs if each in (a, b)],
                }
                for each in people
            ]
        )


class ResetLink(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(request=None, responses=ResetLinkSerializer)
    def post(self, request: Request, slug: str, number: int) -> Response:
        """A link with which the member sets a new password. It replaces any earlier one."""
        # Such a token must not reach, through the member's account, a project that it cannot open itself.
        token = request.auth if isinstance(request.auth, ApiToken) else None
        is_limited = bool(
            token and (token.project or token.had_second_factor != token.user.has_second_factor)
        )
        path = resets.issue_for_member(find_person(self.me, number), by=self.me, only_here=is_limited)
        return Response({"link": full_address(request, path)})
