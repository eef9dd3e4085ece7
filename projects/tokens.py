"""API tokens. A token acts as its owner, with the roles that they hold at the time."""

from typing import Any

from django.db import transaction
from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from projects import audit
from projects.models import ApiToken, User
from projects.secrets import new_secret, secret_hash


@transaction.atomic
def create_token(user: User, name: str) -> str:
    secret = f"wk_{new_secret()}"
    user.tokens.create(name=name, secret_hash=secret_hash(secret))
    _record(user, "token.created", f"Created the API token “{name}”")
    return secret


@transaction.atomic
def revoke_token(token: ApiToken) -> None:
    token.revoked_at = timezone.now()
    token.save(update_fields=["revoked_at"])
    _record(token.user, "token.revoked", f"Revoked the API token “{token}”")


def _record(user: User, action: str, summary: str) -> None:
    for member in user.memberships.select_related("project"):
        if member.roles:
            audit.record(member.project, member, action, summary)


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        live = ApiToken.objects.filter(revoked_at=None, user__is_active=True).select_related("user")
        if token := live.filter(secret_hash=secret_hash(key)).first():
            return token.user, token
        raise AuthenticationFailed("This token is unknown or revoked. Create one on your account page.")


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
