"""How the API takes a token, and keeps it to its scope."""

from typing import Any

from django.http import Http404
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from projects.models import ApiToken, Member, Project, Role, User
from projects.secrets import secret_hash


def only_project_of(request: Request) -> Project | None:
    return request.auth.project if isinstance(request.auth, ApiToken) else None


def check_second_factor(request: Request, member: Member) -> None:
    is_weak = isinstance(request.auth, ApiToken) and not request.auth.had_second_factor
    if is_weak and member.project.requires_second_factor and not member.has(Role.AGENT):
        raise PermissionDenied(
            "This project requires a token that was made with two-step sign-in. Create one."
        )


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate(self, request: Request) -> tuple[User, ApiToken] | None:
        if request.headers.get("Authorization", "").strip() == self.keyword:
            raise AuthenticationFailed("The token after “Bearer” is empty. Is its variable set?")
        found: tuple[User, ApiToken] | None = super().authenticate(request)
        if found:
            _check_scope(found[1], request)
        return found

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        live = ApiToken.objects.filter(revoked_at=None, user__is_active=True)
        token = live.select_related("user", "project").filter(secret_hash=secret_hash(key)).first()
        if not token:
            raise AuthenticationFailed(
                "This token is unknown or revoked. Create one on your account page, or an agent's under Runs."
            )
        if token.has_expired:
            raise AuthenticationFailed(f"This token expired on {token.expires_at:%Y-%m-%d}. Get a new one.")
        return token.user, token


def _check_scope(token: ApiToken, request: Request) -> None:
    slug = (request.parser_context or {}).get("kwargs", {}).get("slug")
    if token.project and slug and slug != token.project.slug:
        raise Http404
    if request.method in SAFE_METHODS:
        return
    if token.is_read_only:
        raise PermissionDenied("This token can only read. Create one that can make changes.")
    if token.project and not slug:
        raise PermissionDenied(f"This token can make changes only in the project {token.project.slug}.")


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
