"""Starting a session, by whichever way someone has come in, and ending one that is idle."""

import logging
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme

from projects.models import User
from projects.prepared import prepared

logger = logging.getLogger(__name__)

_AWAITED, _LAST_ACTIVE = "awaiting_code", "last_active"
_SECONDS_FOR_A_CODE = 600
# So that most requests write nothing.
_NOTE_EVERY_SECONDS = 30


class SessionStore(db.SessionStore):
    """Django's own, with the query that every request makes prepared. Its name is part of the signature."""

    def load(self) -> dict[str, Any]:
        if stored := _session_data(self.session_key or "", timezone.now()):
            return self.decode(stored[0])
        return super().load()


@prepared
def _session_data(key: str, now: datetime) -> QuerySet[Session, str]:
    return Session.objects.filter(pk=key, expire_date__gt=now).values_list("session_data", flat=True)


def destination(request: HttpRequest, otherwise: str = "/") -> str:
    """Where `next` points, if that is on this site."""
    wanted = request.POST.get("next") or request.GET.get("next", "")
    return wanted if wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None) else otherwise


def let_in(request: HttpRequest, user: User, then: str) -> HttpResponse:
    """After the first step. Someone with a second factor is not signed in until they give it."""
    if not user.has_second_factor:
        start_session(request, user)
        return redirect(then)
    auth.logout(request)
    request.session[_AWAITED] = [user.pk, user.get_session_auth_hash(), time.time() + _SECONDS_FOR_A_CODE]
    return redirect(reverse("sign-in-code", query={"next": then}))


def awaiting_code(request: HttpRequest) -> User | None:
    pk, credentials, until = request.session.get(_AWAITED, (None, "", 0))
    user = User.objects.filter(pk=pk, is_active=True).first() if time.time() < until else None
    return user if user and user.get_session_auth_hash() == credentials else None


def start_session(request: HttpRequest, user: User) -> None:
    auth.login(request, user)
    request.session.pop(_AWAITED, None)
    request.session[_LAST_ACTIVE] = time.time()
    logger.info("User %s signed in", user.pk)


class IdleTimeoutMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if auth.SESSION_KEY in request.session:
            now, minutes = time.time(), settings.WORKUP_IDLE_MINUTES
            last = request.session.get(_LAST_ACTIVE, 0)
            if last and now - last > 60 * minutes:
                auth.logout(request)
                messages.info(
                    request, f"You were signed out after {minutes} idle minutes. Your work is kept."
                )
            # What a page asks by itself, again and again, is no sign of a person.
            elif not last or (now - last > _NOTE_EVERY_SECONDS and "X-Unattended" not in request.headers):
                request.session[_LAST_ACTIVE] = now
        response = self.get_response(request)
        if "Location" not in response or not response["Location"].startswith(f"{reverse('sign-in')}?next="):
            return response
        # htmx would put the sign-in page inside the page that asked.
        if "HX-Request" in request.headers:
            return HttpResponse(headers={"HX-Refresh": "true"})
        # A form's address cannot be opened, so signing in leads back to the page that had the form.
        if request.method != "GET" and not request.path.startswith(reverse("sign-in")):
            came_from = request.headers.get("Referer", "")
            is_ours = url_has_allowed_host_and_scheme(came_from, {request.get_host()})
            page = urlsplit(came_from)._replace(scheme="", netloc="").geturl() if is_ours else "/"
            response["Location"] = reverse("sign-in", query={"next": page})
        return response
