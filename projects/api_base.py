"""What every API view shares."""

from typing import Any, ClassVar

from django.http import Http404, QueryDict
from rest_framework import serializers, status
from rest_framework.exceptions import MethodNotAllowed, NotAuthenticated, NotFound, UnsupportedMediaType
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse
from rest_framework.views import APIView, exception_handler

from projects.access import member_of
from projects.authentication.bearer import check_second_factor
from projects.membership import MANAGERS
from projects.models import Job, Member, Role
from projects.request_bodies import check_upload_size
from projects.versions import StaleError
from scoring.errors import InputError


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        code = status.HTTP_409_CONFLICT if isinstance(error, StaleError) else status.HTTP_400_BAD_REQUEST
        return Response({"detail": str(error)}, status=code)
    response = exception_handler(error, context)
    if response and (advice := _advice_on(error, context["view"])):
        response.data = {"detail": advice}
    return response


def _advice_on(error: Exception, view: APIView) -> str:
    """In place of the framework's own messages, which name no remedy."""
    if isinstance(error, NotAuthenticated):
        return "Send a token, in the header “Authorization: Bearer TOKEN”."
    if isinstance(error, MethodNotAllowed):
        methods = [method for method in view.allowed_methods if method not in ("HEAD", "OPTIONS")]
        return f"This route takes only {' and '.join(methods)}."
    if isinstance(error, UnsupportedMediaType):
        taken = " or ".join(parser.media_type for parser in view.get_parsers())
        return f"This route takes a body whose Content-Type is {taken}."
    if isinstance(error, Http404):
        return "The project has no such thing, or it is not yours. Check the number or id in the address."
    return ""


class VersionedSerializer(serializers.Serializer[Any]):
    version = serializers.CharField(
        required=False,
        max_length=64,
        help_text="Send back the one that you read. If there is newer work, nothing is stored: 409.",
    )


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
        try:
            super().initial(request, *args, **kwargs)
            self.me = member_of(request.user, kwargs["slug"], self.roles)
        except Http404:
            listing = reverse("api-projects")
            raise NotFound(f"You have no project of that name. GET {listing} lists yours.") from None
        check_second_factor(request, self.me)

    def valid(self, serializer: type[serializers.Serializer[None]]) -> dict[str, Any]:
        # Read as a form, it would be one unknown field, and its options would be lost without a word.
        if isinstance(self.request.data, QueryDict) and any(
            name.lstrip()[:1] == "{" for name in self.request.data
        ):
            raise InputError("Send JSON with the header “Content-Type: application/json”.")
        bound = serializer(data=self.request.data)
        bound.is_valid(raise_exception=True)
        return dict(bound.validated_data)

    def accepted(self, job: Job) -> Response:
        location = reverse("api-job", args=[self.me.project.slug, job.pk])
        return Response(
            JobSerializer(job).data, status=status.HTTP_202_ACCEPTED, headers={"Location": location}
        )
