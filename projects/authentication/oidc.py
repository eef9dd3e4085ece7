"""Signing in through the operator's OpenID Connect provider. It proves who someone is, and invites nobody."""

import logging
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest

from projects import audit
from projects.models import OutsideIdentity, User
from scoring.errors import InputError

logger = logging.getLogger(__name__)
_ERROR_CODE = re.compile(r"[A-Za-z0-9_.-]{1,64}")


@dataclass(frozen=True)
class Identity:
    issuer: str
    subject: str
    name: str

    def account(self) -> User | None:
        return User.objects.filter(identities__issuer=self.issuer, identities__subject=self.subject).first()


@cache
def _client(issuer: str, client_id: str, secret: str) -> Any:
    # Imported late, since most sites have no provider.
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid profile", "code_challenge_method": "S256", "default_timeout": 10},
    )


def _provider() -> Any:
    return _client(*(settings.WORKUP_OIDC[name] for name in ("issuer", "client_id", "client_secret")))


def address_at_provider(request: HttpRequest, back_to: str) -> str:
    try:
        return str(_provider().authorize_redirect(request, back_to).url)
    except Exception as error:
        raise _failure(error) from None


def identity_in(request: HttpRequest) -> Identity:
    """From the provider's answer. Authlib checks the state, the signature, the nonce and the token's age."""
    provider = _provider()
    try:
        issuer = provider.load_server_metadata()["issuer"]
        expected = {
            "iss": {"essential": True, "value": issuer},
            "aud": {"essential": True, "value": provider.client_id},
        }
        claims = provider.authorize_access_token(request, claims_options=expected)["userinfo"]
        subject = claims["sub"]
        if not (subject.isprintable() and 0 < len(subject) <= 255):
            raise ValueError(subject)
    except Exception as error:
        raise _failure(error) from None
    name = "".join(filter(str.isprintable, str(claims.get("name") or claims.get("preferred_username") or "")))
    return Identity(issuer, subject, name.strip()[:150])


def _code_of(error: Exception) -> str:
    """Anyone can put any text in the callback's address, and a provider's description may name the person."""
    if code := getattr(error, "error", None):
        return code if isinstance(code, str) and _ERROR_CODE.fullmatch(code) else "a malformed code"
    status = getattr(getattr(error, "response", None), "status_code", None)
    return f"HTTP {status}" if status else "no code"


def _failure(error: Exception) -> InputError:
    """The libraries have no common error, and all end the same way."""
    logger.warning("Signing in through the provider failed: %s", _code_of(error), exc_info=error)
    return InputError(
        f"Signing in with {settings.WORKUP_OIDC['name']} did not succeed. Try again, or tell the operator."
    )


@transaction.atomic
def connect(user: User, identity: Identity) -> None:
    fields = {"issuer": identity.issuer, "subject": identity.subject}
    stored, is_new = OutsideIdentity.objects.get_or_create(**fields, defaults={"user": user})
    if stored.user_id != user.pk:
        raise InputError("That identity already signs in to another account here.")
    if is_new:
        audit.record_in_projects_of(user, "sign_in.changed", "Connected an outside identity")


@transaction.atomic
def disconnect(user: User) -> None:
    if not user.has_usable_password():
        raise InputError("You have no password, so this is your only way to sign in.")
    if user.identities.all().delete()[0]:
        audit.record_in_projects_of(user, "sign_in.changed", "Disconnected an outside identity")
