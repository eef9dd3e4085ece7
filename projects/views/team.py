"""The lead's page of members and invitations."""

from urllib.parse import urlsplit

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from projects import declarations, invitations, membership
from projects.access import find_person, for_roles, full_address
from projects.authentication import resets
from projects.forms import ROLE_CHOICES, InvitationForm
from projects.models import Member, PasswordReset, Role
from projects.namesakes import NamesakeError, people_in
from projects.resubmissions import not_twice, remember_submission
from scoring.errors import InputError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_once = not_twice(
    "team",
    "That link was made already, and is not shown again. If you lost it, withdraw it and make another.",
)


@for_roles(Role.LEAD)
@_once
def team(request: HttpRequest, me: Member) -> HttpResponse:
    form = InvitationForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return _team_page(request, me, form=form)
    try:
        path = invitations.invite(
            by=me, is_someone_else="is_someone_else" in request.POST, **form.cleaned_data
        )
    except NamesakeError as error:
        return _team_page(request, me, form=form, namesakes=error.members)
    return _team_page(request, me, path)


@for_roles(Role.LEAD)
@require_POST
@_once
def invite_member(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    try:
        path = invitations.invite_member(find_person(me, number), by=me, seen=request.POST.get("version", ""))
    except InputError as error:
        return _refused(request, me, error)
    return _team_page(request, me, path)


@for_roles(Role.LEAD)
@require_POST
@_once
def reset_link(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    member = find_person(me, number)
    try:
        return _team_page(request, me, resets.issue_for_member(member, by=me), reset_for=member)
    except InputError as error:
        return _refused(request, me, error)


def _team_page(request: HttpRequest, me: Member, path: str = "", **more: object) -> HttpResponse:
    if path:
        remember_submission(request)
    link, people = path and full_address(request, path), people_in(me.project)
    used = PasswordReset.objects.filter(user__memberships__project=me.project).exclude(used_at=None)
    last_reset = {each.user_id: each for each in used.select_related("issued_by").order_by("used_at")}
    declared = declarations.in_force(me.project)
    context = {
        "form": InvitationForm(),
        "link": link,
        "is_local": urlsplit(link).hostname in _LOOPBACK,
        "members": [(each, last_reset.get(each.user_id or 0), declared.get(each.pk)) for each in people],
        "invitations": invitations.pending().filter(project=me.project),
        "resets": resets.pending().filter(issued_by__project=me.project).select_related("user", "issued_by"),
        "roles": ROLE_CHOICES,
    }
    return render(request, "projects/team.html", context | more)


def _refused(request: HttpRequest, me: Member, error: InputError) -> HttpResponse:
    messages.error(request, str(error))
    return redirect("team", me.project.slug)


@for_roles(Role.LEAD)
@require_POST
def set_roles(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    member = find_person(me, number)
    roles = [role for role in request.POST.getlist("roles") if role in membership.PEOPLE]
    try:
        membership.set_roles(member, roles, by=me, seen=request.POST.get("version", ""))
    except InputError as error:
        return _refused(request, me, error)
    messages.success(request, f"{member}: {', '.join(member.roles) or 'removed from the project'}.")
    if not member.roles and invitations.pending().filter(project=me.project, label="").exists():
        messages.warning(request, f"An invitation below names nobody. If {member} has it, withdraw it.")
    return redirect("home") if member == me and not member.leads else redirect("team", me.project.slug)


@for_roles(Role.LEAD)
@require_POST
def withdraw_invitation(request: HttpRequest, me: Member, invitation_id: int) -> HttpResponse:
    try:
        invitations.withdraw(get_object_or_404(me.project.invitations, pk=invitation_id), by=me)
    except InputError as error:
        return _refused(request, me, error)
    return redirect("team", me.project.slug)


@for_roles(Role.LEAD)
@require_POST
def withdraw_reset(request: HttpRequest, me: Member, reset_id: int) -> HttpResponse:
    try:
        resets.withdraw(get_object_or_404(PasswordReset, pk=reset_id, issued_by__project=me.project), by=me)
    except InputError as error:
        return _refused(request, me, error)
    return redirect("team", me.project.slug)


@for_roles(Role.LEAD)
@require_POST
def require_second_factor(request: HttpRequest, me: Member) -> HttpResponse:
    try:
        membership.require_second_factor(me.project, "required" in request.POST, by=me)
    except InputError as error:
        return _refused(request, me, error)
    return redirect("team", me.project.slug)
