"""Withdrawing and restoring a run, in the browser and through the API."""

from adjudication.episodes.runner.reports import run_report
from adjudication.episodes.runs import LONGEST_NAME
from adjudication.episodes.withdrawals import LONGEST_REASON
from adjudication.episodes.withdrawals import restore
from adjudication.episodes.withdrawals import withdraw
from adjudication.review.refreshing import refresh_stale_among
from adjudication.trajectories.runs import recorded_runs
from collections.abc import Callable
from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.shortcuts import redirect
from django.shortcuts import render
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from projects.access import for_roles
from projects.api_base import ProjectAPIView
from projects.api_base import VersionedSerializer
from projects.membership import MANAGERS
from projects.models import Member
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from scoring.errors import InputError
from typing import Any

_NAME = "By default its own, with its number added if another run has taken that."


def _act(action: Callable[..., str], me: Member, number: int, given: dict[str, Any]) -> str:
    said = action(me.project, number, by=me, seen=given.pop("version", None), **given)
    refresh_stale_among(me.project)
    return said


def _report(me: Member, number: int) -> dict[str, Any]:
    return run_report(get_object_or_404(recorded_runs(me.project), number=number), named=not me.is_reader)


class WithdrawalForm(forms.Form):
    version = forms.CharField(widget=forms.HiddenInput)
    reason = forms.CharField(
        max_length=LONGEST_REASON,
        widget=forms.TextInput(attrs={"autofocus": True}),
        help_text="It stays on record. Readers do not see it, and no release has it.",
    )


class RestorationForm(WithdrawalForm):
    name = forms.CharField(label="New name", max_length=LONGEST_NAME, required=False, help_text=_NAME)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["reason"].required = False


@for_roles(*MANAGERS)
def page(request: HttpRequest, me: Member, number: int, restoring: bool) -> HttpResponse:
    form_class, action = (RestorationForm, restore) if restoring else (WithdrawalForm, withdraw)
    run, typed = _report(me, number), request.POST.copy() if request.method == "POST" else None
    form = form_class(typed, initial={"version": run["version"]})
    if typed is not None and form.is_valid():
        try:
            messages.success(request, _act(action, me, number, dict(form.cleaned_data)))
            return redirect("runs", me.project.slug)
        except InputError as error:
            form.add_error(None, str(error))
            # The page now shows the run as it is.
            typed["version"] = run["version"]
    context = {"run": run, "form": form, "restoring": restoring}
    return render(request, "episodes/withdraw_run.html", context)


class WithdrawalSerializer(VersionedSerializer):
    reason = serializers.CharField()


class RestorationSerializer(WithdrawalSerializer):
    reason = serializers.CharField(required=False, allow_blank=True)
    name = serializers.CharField(required=False, allow_blank=True, help_text=_NAME)


class _ActionView(ProjectAPIView):
    def answer(self, action: Callable[..., str], number: int, fields: type[WithdrawalSerializer]) -> Response:
        get_object_or_404(recorded_runs(self.me.project), number=number)
        summary = _act(action, self.me, number, self.valid(fields))
        return Response(_report(self.me, number) | {"summary": summary})


class WithdrawRun(_ActionView):
    @extend_schema(request=WithdrawalSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str, number: int) -> Response:
        """Take the run out of the queue, results and later releases, and free its name."""
        return self.answer(withdraw, number, WithdrawalSerializer)


class RestoreRun(_ActionView):
    @extend_schema(request=RestorationSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str, number: int) -> Response:
        """Bring a withdrawn run back, with its answers."""
        return self.answer(restore, number, RestorationSerializer)


pages = [
    path("runs/<int:number>/withdraw/", page, {"restoring": False}, name="withdraw-run"),
    path("runs/<int:number>/restore/", page, {"restoring": True}, name="restore-run"),
]
endpoints = [
    path("runs/<int:number>/withdraw/", WithdrawRun.as_view(), name="api-withdraw-run"),
    path("runs/<int:number>/restore/", RestoreRun.as_view(), name="api-restore-run"),
]
