"""To the OpenID Connect provider and back: to sign in, to join by invitation, or to connect an account."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from projects import invitations
from projects.access import signed_in
from projects.models import User
from projects.namesakes import NamesakeError
from projects.signing_in import oidc, sessions
from projects.views.accounts import NAMESAKES
from projects.views.team import full_address
from scoring.errors import InputError

_PURPOSE = "oidc_purpose"


@login_not_required
@never_cache
@require_POST
def start(request: HttpRequest) -> HttpResponse:
    if not settings.WORKUP_OIDC:
        raise Http404
    invitation = invitations.find_invitation(request.POST.get("invitation", ""))
    request.session[_PURPOSE] = {
        "next": sessions.destination(request),
        "invitation": invitation and invitation.pk,
        "connect": "connect" in request.POST,
        "is_someone_else": "is_someone_else" in request.POST,
    }
    try:
        address = oidc.address_at_provider(request, full_address(request, reverse("oidc-callback")))
    except InputError as error:
        return _refusal(request, error)
    # Not a redirect: browsers hold a form's redirects to `form-action`, and providers redirect anywhere.
    response = render(
        request, "projects/to_provider.html", {"address": address, "provider": settings.WORKUP_OIDC}
    )
    response["Refresh"] = f"0; url={address}"
    return response


@login_not_required
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    if not settings.WORKUP_OIDC:
        raise Http404
    purpose = request.session.pop(_PURPOSE, {"next": "/", "invitation": None, "connect": False})
    try:
        identity = oidc.identity_in(request)
        if purpose["connect"] and isinstance(request.user, User) and not request.user.is_demo:
            oidc.connect(request.user, identity)
            messages.success(request, f"You can now sign in with {settings.WORKUP_OIDC['name']}.")
            return redirect("account")
        user, then = identity.account(), purpose["next"]
        if not user and (invitation := invitations.pending().filter(pk=purpose["invitation"]).first()):
            user = oidc.join(invitation, identity, is_someone_else=purpose.get("is_someone_else", False))
            then = reverse("project", args=[invitation.project.slug]) if invitation.project else "/"
        if not user or not user.is_active:
            raise InputError(
                "No account here goes with that identity. Follow your invitation's link. "
                "If you have a password, sign in with it, and connect the identity on your account page."
            )
    except NamesakeError as error:
        request.session[NAMESAKES] = [each.pk for each in error.members]
        return redirect(purpose["next"])
    except InputError as error:
        return _refusal(request, error)
    return sessions.let_in(request, user, then)


@require_POST
def disconnect(request: HttpRequest) -> HttpResponse:
    try:
        oidc.disconnect(signed_in(request))
    except InputError as error:
        messages.error(request, str(error))
    return redirect("account")


def _refusal(request: HttpRequest, error: InputError) -> HttpResponse:
    messages.error(request, str(error))
    return redirect("account" if request.user.is_authenticated else "sign-in")
