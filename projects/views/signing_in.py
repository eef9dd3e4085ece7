"""Signing in with a password, and then perhaps a code."""

from collections.abc import Callable
from http import HTTPStatus

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from projects.access import signed_in
from projects.forms import CodeForm, ResetForm
from projects.models import User
from projects.signing_in import resets, sessions
from projects.signing_in.attempts import TooManyAttemptsError, attempt, password_of
from projects.signing_in.second_factor import spend_code
from scoring.errors import InputError

WRONG_CODE = "That code is wrong, or has been used. Wait for the app's next one."
KEY_CHANGED = (
    "Your app's codes cannot be checked, since the site's secret key has changed. Type a recovery code that "
    "you have not used, or ask the operator to bring the earlier key back or reset your two-step sign-in."
)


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
    form = AuthenticationForm(request, request.POST if request.method == "POST" else None)
    # As the form will read it, so that another spelling of a name is not a fresh start.
    username = str(form.fields["username"].to_python(request.POST.get("username", "")))
    if form.is_bound and _is_right_password(request, username, form.is_valid):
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
