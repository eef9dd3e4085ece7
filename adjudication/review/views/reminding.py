"""A lead's reminders, as a page and by API."""

from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.review.models import LastReminder
from adjudication.review.readers import reminders
from projects.access import for_roles
from projects.api_base import ProjectAPIView, VersionedSerializer
from projects.models import Member, Project, Role
from projects.versions import version_of
from scoring.errors import InputError

_OUTCOMES = {
    "sent": (messages.SUCCESS, "Reminded: {}."),
    "reminded_lately": (messages.INFO, "Already reminded in the last hour: {}."),
    "unreachable": (messages.WARNING, "Work waits, but they have no address or want no reminders: {}."),
    "refused": (messages.ERROR, "The mail server refused the address of: {}. Ask them to correct it."),
}


def _settings(project: Project) -> dict[str, Any]:
    schedule = reminders.schedule_of(project)
    sent = dict(LastReminder.objects.filter(member__project=project).values_list("member", "sent_at"))
    return {
        "sends_mail": settings.WORKUP_SENDS_MAIL,
        "every_days": schedule.every_days,
        "version": version_of(schedule.every_days),
        "failed_at": schedule.failed_at,
        "people": [
            {
                "number": member.number,
                "name": member.name,
                "has_address": bool(user.email),
                "wants_reminders": user.wants_reminders,
                "reminded_at": sent.get(member.pk),
            }
            for member, user in reminders.physicians(project)
        ],
    }


@for_roles(Role.LEAD)
def page(request: HttpRequest, me: Member) -> HttpResponse:
    if request.method != "POST":
        context = _settings(me.project) | {"max_days": reminders.MAX_DAYS}
        return render(request, "review/reminders.html", context)
    try:
        if (days := request.POST.get("every_days")) is not None:
            every_days = int(days) if days.isdecimal() and len(days) < 4 else -1
            reminders.set_schedule(me, every_days, seen=request.POST.get("seen", ""))
            messages.success(request, "Saved.")
        else:
            _report(request, reminders.remind_now(me))
    except InputError as error:
        messages.error(request, str(error))
    return redirect("reminders", me.project.slug)


def _report(request: HttpRequest, outcome: reminders.Outcome) -> None:
    groups = {name: people for name, people in asdict(outcome).items() if people}
    for name, people in groups.items():
        level, text = _OUTCOMES[name]
        messages.add_message(request, level, text.format(", ".join(people)))
    if not groups:
        messages.info(request, "No work waits for anyone, so nobody was reminded.")


class ScheduleSerializer(VersionedSerializer):
    every_days = serializers.IntegerField(min_value=0, max_value=reminders.MAX_DAYS)


class Reminders(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The schedule, and who can be reminded."""
        return Response(_settings(self.me.project))

    @extend_schema(request=ScheduleSerializer, responses=OpenApiTypes.OBJECT)
    def put(self, request: Request, slug: str) -> Response:
        """Remind the idle every so many days. 0 switches that off."""
        given = self.valid(ScheduleSerializer)
        reminders.set_schedule(self.me, given["every_days"], seen=given.get("version"))
        return Response(_settings(self.me.project))

    @extend_schema(request=None, responses={200: OpenApiTypes.OBJECT, 503: OpenApiTypes.OBJECT})
    def post(self, request: Request, slug: str) -> Response:
        """Remind everyone for whom work waits."""
        try:
            return Response(asdict(reminders.remind_now(self.me)))
        except reminders.MailServerError as error:
            return Response({"detail": str(error)}, status=status.HTTP_503_SERVICE_UNAVAILABLE)


routes = [path("reminders/", page, name="reminders")]
endpoints = [path("reminders/", Reminders.as_view(), name="api-reminders")]
