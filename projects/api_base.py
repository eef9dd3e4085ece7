"""What every API view shares."""

from typing import Any, ClassVar

from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse
from rest_framework.views import APIView, exception_handler

from projects.access import member_of
from projects.forms import check_upload_size
from projects.membership import MANAGERS
from projects.models import Job, Member, Role
from projects.tokens import check_second_factor
from scoring.errors import InputError


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        return Response({"detail": str(error)}, status=status.HTTP_400_BAD_REQUEST)
    return exception_handler(error, context)


class UploadSerializer(serializers.Serializer[None]):
    file = serializers.FileField(validators=[check_upload_size])


class JobSerializer(serializers.ModelSerializer[Job]):
    class Meta:
        model = Job
        fields = ["id", "title", "state", "stage", "done", "total", "result", "error", "created_at"]


class ProjectAPIView(APIView):
    roles: ClassVar[tuple[Role, ...]] = MANAGERS
    me: Member

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.me = member_of(request.user, kwargs["slug"], self.roles)
        check_second_factor(request, self.me)

    def valid(self, serializer: type[serializers.Serializer[None]]) -> dict[str, Any]:
        bound = serializer(data=self.request.data)
        bound.is_valid(raise_exception=True)
        return dict(bound.validated_data)

    def accepted(self, job: Job) -> Response:
        location = reverse("api-job", args=[self.me.project.slug, job.pk])
        return Response(
            JobSerializer(job).data, status=status.HTTP_202_ACCEPTED, headers={"Location": location}
        )
