"""Every way in: by password and code, through the OpenID Connect provider, or by a one-time link."""

from collections.abc import Callable
from http import HTTPStatus

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from projects import invitations
from projects.access import full_address, signed_in
from projects.authentication import oidc, resets, sessions
from projects.authentication.attempts import TooManyAttemptsError, attempt, password_of
from projects.authentication.second_factor import spend_code
from projects.authentication.usernames import username_meant
from projects.forms import AccountForm, CodeForm, ResetForm, SignInForm
from projects.models import Member, User
from projects.namesakes import NamesakeError
from scoring.errors import InputError

WRONG_CODE = "That code is wrong, or has been used. Wait for the app's next one."
KEY_CHANGED = (
    "Your app's codes cannot be checked, since the site's secret key has changed. Type a recovery code that "
    "you have not used, or ask the operator to bring the earlier key back or reset your two-step sign-in."
)

_PURPOSE = "oidc_purpose"


def _limited(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @never_cache
    def answer(request: HttpRequest, **arguments: str) -> HttpResponse:
        try:
            return view(request, **arguments)
        except TooManyAttemptsError as error:
            context = {"title": "Too many attempts", "message": str(error)}
            return render(request, "refusal.html", context, status=HTTPStatus.TOO_MANY_REQUESTS)

    return answer


def _is_right_password(request: HttpRequest, username: str, is_right: Callable[[], bool]) -> bool:
    try:
        return attempt(request, password_of(username), is_right)
    except TooManyAttemptsError as error:
        remedy = (
            "If you forgot your password, ask your project's lead for a reset link, which ends this wait."
        )
        raise TooManyAttemptsError(f"{error} {remedy}") from None


def is_right_code(request: HttpRequest, user: User, form: forms.Form) -> bool:
    if not form.is_valid():
        return False
    if not attempt(request, f"code of {user.pk}", lambda: spend_code(user, form.cleaned_data["code"])):
        form.add_error("code", WRONG_CODE if user.totp_key else KEY_CHANGED)
    return not form.errors


@login_not_required
@_limited
def sign_in(request: HttpRequest) -> HttpResponse:
    form = SignInForm(request, request.POST if request.method == "POST" else None)
    # As the form will read it, so that another spelling of a name is not a fresh start.
    username = str(form.fields["username"].to_python(request.POST.get("username", "")))
    if form.is_bound and _is_right_password(request, username_meant(username), form.is_valid):
        return sessions.let_in(request, form.get_user(), sessions.destination(request))
    context = {"form": form, "next": sessions.destination(request), "provider": settings.WORKUP_OIDC}
    return render(request, "projects/sign_in.html", context)


@login_not_required
@_limited
def sign_in_code(request: HttpRequest) -> HttpResponse:
    if not (user := sessions.awaiting_code(request)):
        return redirect(reverse("sign-in", query={"next": sessions.destination(request)}))
    form = CodeForm(request.POST if request.method == "POST" else None)
    if is_right_code(request, user, form):
        sessions.start_session(request, user)
        return redirect(sessions.destination(request))
    return render(request, "projects/sign_in_code.html", {"form": form})


@_limited
def change_password(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form = PasswordChangeForm(user, request.POST if request.method == "POST" else None)
    if form.is_bound:
        _is_right_password(request, user.username, lambda: not form.has_error("old_password"))
    if form.is_valid():
        user.set_password(form.cleaned_data["new_password1"])
        user.save(update_fields=["password"])
        resets.cancel(user.resets.all())
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed, and your other sessions have ended.")
        return redirect("account")
    return render(request, "projects/password.html", {"form": form})


@login_not_required
@_limited
def reset_password(request: HttpRequest, secret: str) -> HttpResponse:
    """Only a POST spends the link. With two-step sign-in it takes a code, so the link alone does nothing."""
    if not (reset := resets.find_reset(secret)):
        return render(request, "projects/link_spent.html", status=HTTPStatus.NOT_FOUND)
    user = reset.user
    if request.user.is_authenticated and request.user != user:
        message = f"This link is for {user} alone, and you are signed in as {request.user}."
        context = {"title": "This link is not for you", "message": message}
        return render(request, "refusal.html", context, status=HTTPStatus.FORBIDDEN)
    form = ResetForm(user, request.POST if request.method == "POST" else None)
    if is_right_code(request, user, form) if user.has_second_factor else form.is_valid():
        try:
            resets.use(reset, form.cleaned_data["new_password1"])
        except InputError:
            return render(request, "projects/link_spent.html", status=HTTPStatus.NOT_FOUND)
        sessions.start_session(request, user)
        messages.success(request, "Your password is set, and your other sessions have ended.")
        return redirect("home")
    return render(request, "projects/reset.html", {"form": form, "reset": reset})


# In the session, on the way back from the provider to the invitation.
_NAMESAKES = "namesakes"


@login_not_required
@never_cache
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """Only a POST spends the link, so that a mail scanner that opens it does no harm."""
    invitation = invitations.find_invitation(secret)
    if invitation is None:
        return render(request, "projects/link_spent.html", status=404)
    # A demo account is shared, so it never joins a real project.
    user = request.user if isinstance(request.user, User) and not request.user.is_demo else None
    form = AccountForm(request.POST if request.method == "POST" else None, initial={"name": invitation.label})
    namesakes = list(Member.objects.filter(pk__in=request.session.pop(_NAMESAKES, [])))
    if request.method == "POST" and (user or form.is_valid()):
        joining = user or form.save(commit=False)
        try:
            invitations.accept(invitation, joining, is_someone_else="is_someone_else" in request.POST)
        except NamesakeError as error:
            namesakes = error.members
        except InputError as error:
            messages.error(request, str(error))
        else:
            sessions.start_session(request, joining)
            return redirect("project", invitation.project.slug) if invitation.project else redirect("home")
    context = {"invitation": invitation, "form": form, "account": user, "secret": secret}
    context |= {"namesakes": namesakes, "provider": settings.WORKUP_OIDC}
    return render(request, "projects/join.html", context)


@login_not_required
@never_cache
@require_POST
def to_provider(request: HttpRequest) -> HttpResponse:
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
def from_provider(request: HttpRequest) -> HttpResponse:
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
            user = invitations.join_with_identity(
                invitation, identity, is_someone_else=purpose.get("is_someone_else", False)
            )
            then = reverse("project", args=[invitation.project.slug]) if invitation.project else "/"
        if not user or not user.is_active:
            raise InputError(
                "No account here goes with that identity. Follow your invitation's link. "
                "If you have a password, sign in with it, and connect the identity on your account page."
            )
    except NamesakeError as error:
        request.session[_NAMESAKES] = [each.pk for each in error.members]
        return redirect(purpose["next"])
    except InputError as error:
        return _refusal(request, error)
    return sessions.let_in(request, user, then)


@require_POST
def disconnect_provider(request: HttpRequest) -> HttpResponse:
    try:
        oidc.disconnect(signed_in(request))
    except InputError as error:
        messages.error(request, str(error))
    return redirect("account")


def _refusal(request: HttpRequest, error: InputError) -> HttpResponse:
    messages.error(request, str(error))
    return redirect("account" if request.user.is_authenticated else "sign-in")
