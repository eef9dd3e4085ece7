"""The one place where a request becomes a member of a project."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.crypto import constant_time_compare

from projects.models import Member, Role, User
from projects.prepared import prepared

MemberView = Callable[Concatenate[HttpRequest, Member, ...], HttpResponseBase]


class SecondFactorNeededError(PermissionDenied):
    pass


class MembershipMiddleware(AuthenticationMiddleware):
    """On a project's pages, one query finds the user, the member and the project.

    Anything but a member with a sound session is left to Django, which also ends a session that is outdated.
    """

    def process_view(self, request: HttpRequest, view: object, args: object, kwargs: dict[str, Any]) -> None:
        if "slug" not in kwargs or not (user_id := request.session.get(auth.SESSION_KEY)):
            return
        member, signed = (
            _membership(int(user_id), kwargs["slug"]),
            request.session.get(auth.HASH_SESSION_KEY, ""),
        )
        user = member.user if member else None
        if user and user.is_active and constant_time_compare(signed, user.get_session_auth_hash()):
            vars(request).update(user=user, membership=member)


def member_of(
    user: AbstractBaseUser | AnonymousUser, slug: str, roles: tuple[Role, ...], found: Member | None = None
) -> Member:
    """Outsiders get 404, so that they cannot tell which projects exist."""
    member = found or (None if user.pk is None else _membership(user.pk, slug))
    if member is None or not member.roles:
        raise Http404
    if member.project.requires_second_factor and not (member.has(Role.AGENT) or _has_second_factor(user)):
        raise SecondFactorNeededError(
            "This project requires two-step sign-in. Set it up on your account page."
        )
    if not member.has(*roles):
        raise PermissionDenied(f"This needs the role of {' or '.join(roles)}. Ask the project's lead.")
    return member


def _membership(user_id: int, slug: str) -> Member | None:
    return next(iter(_memberships(user_id, slug)), None)


@prepared
def _memberships(user_id: int, slug: str) -> QuerySet[Member]:
    return Member.objects.select_related("project", "user").filter(project__slug=slug, user=user_id)


def _has_second_factor(user: AbstractBaseUser | AnonymousUser) -> bool:
    return isinstance(user, User) and user.has_second_factor


def for_roles(*roles: Role) -> Callable[[MemberView], Callable[..., HttpResponseBase]]:
    """Turn a view's ``slug`` into the requester's membership, which must hold one of the roles."""

    def decorate(view: MemberView) -> Callable[..., HttpResponseBase]:
        @wraps(view)
        def authorised(request: HttpRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
            try:
                # Just once, since a view that has waited starts again, and the member may have changed.
                member = member_of(request.user, slug, roles, vars(request).pop("membership", None))
            except SecondFactorNeededError:
                return redirect(reverse("two-step", query={"next": reverse("project", args=[slug])}))
            request.member = member  # type: ignore[attr-defined]
            response = view(request, member, **kwargs)
            if "Cache-Control" not in response:
                add_never_cache_headers(response)
            return response

        return authorised

    return decorate


def signed_in(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def current_member(request: HttpRequest) -> dict[str, object]:
    member = getattr(request, "member", None)
    return {"me": member, "project": member.project} if member else {}


def full_address(request: HttpRequest, path: str) -> str:
    return settings.WORKUP_URL + path if settings.WORKUP_URL else request.build_absolute_uri(path)


def find_person(me: Member, number: int) -> Member:
    member = get_object_or_404(me.project.members, number=number)
    # An agent's token must never gain a person's rights.
    if member.has(Role.AGENT):
        raise Http404
    return member
