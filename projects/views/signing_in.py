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
from projects.forms import CodeForm
from projects.models import User
from projects.signing_in import sessions
from projects.signing_in.attempts import TooManyAttemptsError, attempt
from projects.signing_in.second_factor import spend_code

WRONG_CODE = "That code is wrong, or has been used. Wait for the app's next one."


def _limited(view: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    @never_cache
    def answer(request: HttpRequest) -> HttpResponse:
        try:
            return view(request)
        except TooManyAttemptsError as error:
            context = {"title": "Too many attempts", "message": str(error)}
            return render(request, "refusal.html", context, status=HTTPStatus.TOO_MANY_REQUESTS)

    return answer


def is_right_code(request: HttpRequest, user: User, form: forms.Form) -> bool:
    if not form.is_valid():
        return False
    if not attempt(request, f"code of {user.pk}", lambda: spend_code(user, form.cleaned_data["code"])):
        form.add_error("code", WRONG_CODE)
    return not form.errors


@login_not_required
@_limited
def sign_in(request: HttpRequest) -> HttpResponse:
    form = AuthenticationForm(request, request.POST if request.method == "POST" else None)
    # As the form will read it, so that another spelling of a name is not a fresh start.
    username = str(form.fields["username"].to_python(request.POST.get("username", "")))
    if form.is_bound and attempt(request, f"password of {username}", form.is_valid):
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
        attempt(request, f"password of {user.username}", lambda: not form.has_error("old_password"))
    if form.is_valid():
        user.set_password(form.cleaned_data["new_password1"])
        user.save(update_fields=["password"])
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed, and your other sessions have ended.")
        return redirect("account")
    return render(request, "projects/password.html", {"form": form})
