"""The lead's page of members and invitations."""

from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from projects import invitations, membership
from projects.access import for_roles
from projects.forms import ROLE_CHOICES, InvitationForm
from projects.models import Member, Role
from scoring.errors import InputError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def full_address(request: HttpRequest, path: str) -> str:
    return settings.WORKUP_URL + path if settings.WORKUP_URL else request.build_absolute_uri(path)


@for_roles(Role.LEAD)
def team(request: HttpRequest, me: Member) -> HttpResponse:
    form = InvitationForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return _team_page(request, me, InvitationForm(), invitations.invite(by=me, **form.cleaned_data))
        except InputError as error:
            form.add_error("label", str(error))
    return _team_page(request, me, form)


@for_roles(Role.LEAD)
@require_POST
def invite_member(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    member = get_object_or_404(me.project.members, number=number, user=None)
    path = invitations.invite(by=me, roles=member.roles or [Role.READER], member=member)
    return _team_page(request, me, InvitationForm(), path)


def _team_page(request: HttpRequest, me: Member, form: InvitationForm, path: str = "") -> HttpResponse:
    link = path and full_address(request, path)
    context = {
        "form": form,
        "link": link,
        "is_local": urlsplit(link).hostname in _LOOPBACK,
        "members": [each for each in me.project.members.select_related("user") if not each.has(Role.AGENT)],
        "invitations": invitations.pending().filter(project=me.project),
        "roles": ROLE_CHOICES,
    }
    return render(request, "projects/team.html", context)


@for_roles(Role.LEAD)
@require_POST
def set_roles(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    member = get_object_or_404(me.project.members, number=number)
    # An agent's token must never gain a person's rights.
    if member.has(Role.AGENT):
        raise Http404
    try:
        membership.set_roles(member, request.POST.getlist("roles"), by=me)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("team", me.project.slug)
    messages.success(request, f"{member}: {', '.join(member.roles) or 'removed from the project'}.")
    return redirect("home") if member == me and not member.leads else redirect("team", me.project.slug)


@for_roles(Role.LEAD)
@require_POST
def withdraw_invitation(request: HttpRequest, me: Member, invitation_id: int) -> HttpResponse:
    invitations.withdraw(get_object_or_404(me.project.invitations, pk=invitation_id), by=me)
    return redirect("team", me.project.slug)


@for_roles(Role.LEAD)
@require_POST
def require_second_factor(request: HttpRequest, me: Member) -> HttpResponse:
    try:
        membership.require_second_factor(me.project, "required" in request.POST, by=me)
    except InputError as error:
        messages.error(request, str(error))
    return redirect("team", me.project.slug)
