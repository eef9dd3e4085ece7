"""A page that shows a new secret answers a POST, so reloading it would make another secret.

Redirecting would mean storing the secret. The session keeps a hash of the submission instead.
Django masks the CSRF token afresh for each page, so a form filled in again has another hash.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.crypto import salted_hmac

from projects.models import Member

_ANSWERED = "answered_with_a_secret"
_MOST_KEPT = 50

_View = Callable[..., HttpResponse]


def remember_submission(request: HttpRequest) -> None:
    """Call it once the secret is made."""
    if found := _hash_of(request):
        request.session[_ANSWERED] = [*request.session.get(_ANSWERED, []), found][-_MOST_KEPT:]


def not_twice(route: str, message: str) -> Callable[[_View], _View]:
    """Sends a remembered submission to the page of that name, with the message."""

    def decorate(view: _View) -> _View:
        @wraps(view)
        def guarded(request: HttpRequest, *me: Member, **kwargs: Any) -> HttpResponse:
            if _hash_of(request) not in request.session.get(_ANSWERED, ()):
                return view(request, *me, **kwargs)
            messages.info(request, message)
            return redirect(route, *(each.project.slug for each in me))

        return guarded

    return decorate


def _hash_of(request: HttpRequest) -> str | None:
    if "csrfmiddlewaretoken" not in request.POST:
        return None
    return salted_hmac(
        _ANSWERED, f"{request.path}?{request.POST.urlencode()}", algorithm="sha256"
    ).hexdigest()
