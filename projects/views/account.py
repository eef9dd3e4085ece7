"""One's own account: mail, API tokens and two-step sign-in."""

from typing import Any

import segno
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from projects.access import full_address, signed_in
from projects.authentication import resets, second_factor, tokens
from projects.authentication.sessions import destination
from projects.forms import CodeForm, MailForm, TokenForm
from projects.models import User
from projects.resubmissions import not_twice, remember_submission
from projects.secrets import decrypt, encrypt
from projects.views.sign_in import is_right_code
from scoring.errors import InputError

_OFFERED = "offered_totp_key"


@never_cache
@not_twice(
    "account",
    "That token was made already, and is not shown again. If you lost it, revoke it and make another.",
)
def account(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    is_about_mail = "email" in request.POST
    mail_form = None
    if settings.WORKUP_SENDS_MAIL:
        mail_form = MailForm(request.POST if is_about_mail else None, shown=_mail_settings(user).get())
        if mail_form.is_valid() and _save_mail_settings(user, mail_form):
            messages.success(request, "Saved.")
            return redirect("account")
    form = TokenForm(user, request.POST if request.method == "POST" and not is_about_mail else None)
    secret = ""
    if form.is_valid():
        secret, form = tokens.create_token(user, **form.cleaned_data), TokenForm(user)
        remember_submission(request)
    context = {
        "form": form,
        "secret": secret,
        "first_call": tokens.curl_line(secret, full_address(request, reverse("api-projects"))),
        "tokens": user.tokens.filter(revoked_at=None).select_related("project").order_by("pk"),
        "mail_form": mail_form,
        "reset": resets.last_used(user),
        "provider": settings.WORKUP_OIDC,
    }
    return render(request, "projects/account.html", context)


def _mail_settings(user: User) -> QuerySet[User, Any]:
    return User.objects.filter(pk=user.pk).values("email", "wants_reminders")


@transaction.atomic
def _save_mail_settings(user: User, form: MailForm) -> bool:
    merged = form.merged_with(_mail_settings(user).select_for_update().get())
    return bool(merged and User.objects.filter(pk=user.pk).update(**merged))


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    tokens.revoke_token(get_object_or_404(signed_in(request).tokens, pk=token_id))
    messages.success(request, "The token is revoked.")
    return redirect("account")


@never_cache
@not_twice(
    "two-step", "Your recovery codes still work, and are not shown again. If you lost them, get new ones."
)
def two_step(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form = CodeForm(request.POST if request.method == "POST" else None)
    try:
        response = _change(request, user, form) if user.has_second_factor else _turn_on(request, user, form)
    except InputError as error:
        form.add_error("code", str(error))
        response = None
    if response:
        return response
    context: dict[str, object] = {"form": form, "requiring": second_factor.requiring(user)}
    if not user.has_second_factor:
        # Kept, so that a mistyped code does not mean scanning again.
        secret = _offered(request) or second_factor.new_totp_secret()
        request.session[_OFFERED] = encrypt(secret)
        picture = segno.make(second_factor.setup_address(user, secret), error="m")
        context |= {"secret": secret, "qr_code": picture.svg_inline(scale=4, light="#fff", title="QR code")}
    return render(request, "projects/two_step.html", context)


def _offered(request: HttpRequest) -> str | None:
    """Encrypted, since sessions are in the database too."""
    return decrypt(request.session.get(_OFFERED, ""))


def _turn_on(request: HttpRequest, user: User, form: CodeForm) -> HttpResponse | None:
    if not (form.is_valid() and (secret := _offered(request))):
        return None
    codes = second_factor.turn_on(user, secret, form.cleaned_data["code"])
    del request.session[_OFFERED]
    update_session_auth_hash(request, user)
    return _showing(request, codes)


def _change(request: HttpRequest, user: User, form: CodeForm) -> HttpResponse | None:
    if not is_right_code(request, user, form):
        return None
    if not {"off", "move"}.intersection(request.POST):
        return _showing(request, second_factor.new_recovery_codes(user))
    second_factor.turn_off(user)
    update_session_auth_hash(request, user)
    if "move" in request.POST:
        return redirect("two-step")
    messages.success(request, "Two-step sign-in is off.")
    return redirect("account")


def _showing(request: HttpRequest, codes: list[str]) -> HttpResponse:
    remember_submission(request)
    context = {"codes": codes, "next": destination(request, reverse("account"))}
    return render(request, "projects/recovery_codes.html", context)
