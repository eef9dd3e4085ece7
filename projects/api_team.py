"""The API for a project's members."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from projects.api_base import ProjectAPIView
from projects.models import ApiToken, Role
from projects.namesakes import namesake_pairs, people_in
from projects.signing_in import resets
from projects.views.team import find_person, full_address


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
