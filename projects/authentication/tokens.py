"""API tokens. A token acts as its owner, with the roles that they hold at the time, within its scope."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from projects import audit
from projects.models import ApiToken, Project, User
from projects.secrets import new_secret, secret_hash

USUAL_DAYS = 90


@transaction.atomic
def create_token(
    user: User, name: str, *, project: Project | None = None, read_only: bool = False, days: int = USUAL_DAYS
) -> str:
    secret = f"wk_{new_secret()}"
    token = user.tokens.create(
        name=name,
        secret_hash=secret_hash(secret),
        project=project,
        is_read_only=read_only,
        had_second_factor=user.has_second_factor,
        expires_at=timezone.now() + timedelta(days=days),
    )
    _record(token, "token.created", f"Created the API token “{name}”")
    return secret


@transaction.atomic
def revoke_token(token: ApiToken) -> None:
    token.revoked_at = timezone.now()
    token.save(update_fields=["revoked_at"])
    _record(token, "token.revoked", f"Revoked the API token “{token}”")


def _record(token: ApiToken, action: str, summary: str) -> None:
    if token.project:
        audit.record(token.project, token.project.members.get(user=token.user), action, summary)
    else:
        audit.record_in_projects_of(token.user, action, summary)


def curl_line(secret: str, address: str) -> str:
    return f'curl -H "Authorization: Bearer {secret}" {address}'
