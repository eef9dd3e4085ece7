"""Turning one's own second factor on and off."""

import segno
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from projects.access import signed_in
from projects.forms import CodeForm
from projects.models import User
from projects.signing_in import second_factor
from projects.signing_in.encryption import decrypt, encrypt
from projects.signing_in.sessions import destination
from projects.views.signing_in import is_right_code
from scoring.errors import InputError

_OFFERED = "offered_totp_key"


@never_cache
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
    context = {"codes": codes, "next": destination(request, reverse("account"))}
    return render(request, "projects/recovery_codes.html", context)
