"""The one place where a request becomes a member of a project."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.cache import add_never_cache_headers

from projects.models import Member, Role, User
from projects.prepared import prepared

MemberView = Callable[Concatenate[HttpRequest, Member, ...], HttpResponseBase]


class SecondFactorNeededError(PermissionDenied):
    pass


def member_of(user: AbstractBaseUser | AnonymousUser, slug: str, roles: tuple[Role, ...]) -> Member:
    """Outsiders get 404, so that they cannot tell which projects exist."""
    member = None if user.pk is None else next(iter(_memberships(user.pk, slug)), None)
    if member is None or not member.roles:
        raise Http404
    if member.project.requires_second_factor and not (member.has(Role.AGENT) or _has_second_factor(user)):
        raise SecondFactorNeededError(
            "This project requires two-step sign-in. Set it up on your account page."
        )
    if not member.has(*roles):
        raise PermissionDenied(f"This needs the role of {' or '.join(roles)}. Ask the project's lead.")
    return member


@prepared
def _memberships(user_id: int, slug: str) -> QuerySet[Member]:
    return Member.objects.select_related("project").filter(project__slug=slug, user=user_id)


def _has_second_factor(user: AbstractBaseUser | AnonymousUser) -> bool:
    return isinstance(user, User) and user.has_second_factor


def for_roles(*roles: Role) -> Callable[[MemberView], Callable[..., HttpResponseBase]]:
    """Turn a view's ``slug`` into the requester's membership, which must hold one of the roles."""

    def decorate(view: MemberView) -> Callable[..., HttpResponseBase]:
        @wraps(view)
        def authorised(request: HttpRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
            try:
                member = member_of(request.user, slug, roles)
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
