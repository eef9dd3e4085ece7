"""Joining by invitation, and one's own account."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from projects import invitations, tokens
from projects.access import signed_in
from projects.forms import AccountForm, MailForm, TokenForm
from projects.models import Member, User
from projects.namesakes import NamesakeError
from projects.signing_in import resets
from projects.signing_in.sessions import start_session
from projects.views.team import full_address
from scoring.errors import InputError

# In the session, on the way back from the provider to the invitation.
NAMESAKES = "namesakes"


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
    namesakes = list(Member.objects.filter(pk__in=request.session.pop(NAMESAKES, [])))
    if request.method == "POST" and (user or form.is_valid()):
        joining = user or form.save(commit=False)
        try:
            invitations.accept(invitation, joining, is_someone_else="is_someone_else" in request.POST)
        except NamesakeError as error:
            namesakes = error.members
        except InputError as error:
            messages.error(request, str(error))
        else:
            start_session(request, joining)
            return redirect("project", invitation.project.slug) if invitation.project else redirect("home")
    context = {"invitation": invitation, "form": form, "account": user, "secret": secret}
    context |= {"namesakes": namesakes, "provider": settings.WORKUP_OIDC}
    return render(request, "projects/join.html", context)


@never_cache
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
