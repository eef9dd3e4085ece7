"""The page and the API on which a lead says whether two accounts are one person."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.review import declaring
from projects.access import find_person, for_roles
from projects.api_base import ProjectAPIView
from projects.models import Member, Role
from projects.namesakes import people_in
from projects.same_person import LONGEST_REASON
from scoring.errors import InputError


class PairForm(forms.Form):
    member = forms.TypedChoiceField(label="The account that they go on with", coerce=int)
    other = forms.TypedChoiceField(label="Their other account", coerce=int)
    undo = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def __init__(self, me: Member, data: QueryDict | dict[str, int] | None) -> None:
        super().__init__(data)
        choices = [("", "Choose"), *((each.number, each.described) for each in people_in(me.project))]
        for name in ("member", "other"):
            cast(forms.ChoiceField, self.fields[name]).choices = choices


def _chosen(request: HttpRequest, me: Member) -> QueryDict | dict[str, int] | None:
    """Of ``either`` of two accounts, the one that was used last is offered as the one to keep."""
    numbers = [each for each in request.GET.getlist("either") if each.isdecimal() and len(each) < 10]
    either = me.project.members.filter(number__in=numbers)
    latest = either.order_by(F("user__last_login").desc(nulls_last=True), F("user").desc(nulls_last=True))
    return (
        dict(zip(("member", "other"), latest.values_list("number", flat=True), strict=False))
        or request.GET
        or None
    )


@for_roles(Role.LEAD)
def same_person(request: HttpRequest, me: Member) -> HttpResponse:
    form = PairForm(me, _chosen(request, me))
    context: dict[str, Any] = {
        "form": form,
        "reason": request.POST.get("reason", ""),
        "longest": LONGEST_REASON,
    }
    if form.is_valid():
        member, other = (find_person(me, form.cleaned_data[name]) for name in ("member", "other"))
        is_same = not form.cleaned_data["undo"]
        if request.method == "POST" and _declared(request, me, member, other, is_same):
            me.refresh_from_db()
            return redirect("team", me.project.slug) if me.leads else redirect("home")
        try:
            effect = declaring.preview(member, other, is_same=is_same, by=me).figures()
            context |= {"member": member, "other": other, "is_same": is_same, "effect": effect}
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "review/same_person.html", context)


def _declared(request: HttpRequest, me: Member, member: Member, other: Member, is_same: bool) -> bool:
    # Saying that namesakes are two people changes no label, so it needs no figures.
    is_dismissal = "different" in request.POST and not (member.same_as or other.same_as)
    is_same, seen = (False, None) if is_dismissal else (is_same, request.POST.get("version", ""))
    try:
        declaring.declare(
            member, other, is_same=is_same, reason=request.POST.get("reason", ""), by=me, seen=seen
        )
    except InputError as error:
        messages.error(request, str(error))
        return False
    verdict = "one person" if is_same else "two people"
    messages.success(request, f"{member.described} and {other.described} count as {verdict}.")
    return True


class DeclarationSerializer(serializers.Serializer[None]):
    other = serializers.IntegerField(help_text="The number of the account to close.")
    same = serializers.BooleanField(default=True, help_text="False undoes it, or says that namesakes differ.")
    reason = serializers.CharField(max_length=LONGEST_REASON, default="", help_text="Needed to declare.")
    dry_run = serializers.BooleanField(default=False, help_text="Only count.")
    version = serializers.CharField(
        default=None, help_text="From a dry run, to refuse if its counts are stale."
    )


class EffectSerializer(serializers.Serializer[None]):
    reopened = serializers.IntegerField(help_text="Labels that stop being settled.")
    changed = serializers.IntegerField(help_text="Labels that stay settled, with another value.")
    settled = serializers.IntegerField(help_text="Labels that become settled.")
    cases_left_out = serializers.IntegerField(
        help_text="Cases not fully counted, as you may still read them."
    )
    version = serializers.CharField()


class SamePerson(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(request=DeclarationSerializer, responses=EffectSerializer)
    def post(self, request: Request, slug: str, number: int) -> Response:
        """Declare that another account is this member's too, or that it is not."""
        given = self.valid(DeclarationSerializer)
        pair = find_person(self.me, number), find_person(self.me, given["other"])
        if given["dry_run"]:
            return Response(declaring.preview(*pair, is_same=given["same"], by=self.me).figures())
        effect = declaring.declare(
            *pair, is_same=given["same"], reason=given["reason"], by=self.me, seen=given["version"]
        )
        return Response(effect.figures())


routes = [path("team/same-person/", same_person, name="same-person")]
endpoints = [path("members/<int:number>/same-person/", SamePerson.as_view(), name="api-same-person")]
