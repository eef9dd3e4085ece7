"""The page and the API route for the lead's own questions. The page stores nothing until Save."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.gold.own_kinds import own_kind
from adjudication.review.fragments import render_fragment
from adjudication.review.question_form import (
    BLANK,
    QuestionFields,
    Typed,
    as_typed,
    for_preview,
    questions_from,
)
from adjudication.review.question_lists import as_documents, as_stored, effects_of, set_questions, work_of
from adjudication.review.ready_made_questions import READY_MADE
from adjudication.review.room import preview_step
from cases.formats.json_file import as_json
from cases.revisions import benchmark_of
from projects.access import for_roles
from projects.api_base import ProjectAPIView
from projects.declarations import LONGEST_REASON
from projects.downloads import saved_as
from projects.models import Member, Role
from projects.protocols import current_protocol
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.own_questions import MOST_FILE_BYTES, MOST_QUESTIONS, parse_questions, read_questions

_STALE = "Yours are as you typed them. Check what they would now change, at the foot, and save again."


@for_roles(Role.LEAD)
def questions_page(request: HttpRequest, me: Member) -> HttpResponse:
    protocol, data = current_protocol(me.project), request.POST
    rows, version = list(map(as_typed, protocol.settings.questions)), protocol.version
    reason, error, focus = data.get("reason", "").replace("\0", ""), "", None
    if request.method == "POST":
        shown, action = data.get("version", ""), data.get("action", "")
        rows, version = _rows_in(data), int(shown) if shown.isdecimal() and len(shown) < 10 else 0
        try:
            if action == "save":
                return _save(request, me, rows, reason, version)
            if action == "upload":
                rows = _uploaded(request)
            focus = _rearrange(rows, *action.partition(":")[::2])
        except StaleError as stale:
            error, version = f"{stale} {_STALE}", current_protocol(me.project).version
        except InputError as refused:
            error = str(refused)
    context = {"version": version, "reason": reason, "error": error, "focus": focus} | _described(me, rows)
    names = {each.get("name") for each in rows}
    ready_made = [title for title, each in READY_MADE.items() if each.name not in names]
    return render(request, "review/questions.html", context | {"ready_made": ready_made})


def _rows_in(data: QueryDict) -> list[Typed]:
    return [
        {
            name: data.get(f"{place}-{name}", "").replace("\0", "").replace("\r\n", "\n")
            for name in QuestionFields.base_fields
        }
        for place in range(MOST_QUESTIONS)
        if f"{place}-name" in data
    ]


def _chosen(rows: list[Typed], wording: str) -> list[str]:
    return [each["name"].strip() for each in rows if each.get("wording") == wording]


def _save(request: HttpRequest, me: Member, rows: list[Typed], reason: str, version: int) -> HttpResponse:
    change = set_questions(
        me.project,
        questions_from(rows),
        by=me,
        reason=reason,
        ask_again=_chosen(rows, "again"),
        keep=_chosen(rows, "same"),
        based_on=version,
    )
    messages.success(request, change.summary)
    return redirect("questions", me.project.slug)


def _uploaded(request: HttpRequest) -> list[Typed]:
    if not (file := request.FILES.get("file")):
        raise InputError("Choose a file of questions first.")
    return list(map(as_typed, read_questions(file.read(MOST_FILE_BYTES + 1))))


def _rearrange(rows: list[Typed], action: str, which: str) -> int | None:
    """Returns the place of the question that the lead goes on with."""
    if action == "add":
        if len(rows) == MOST_QUESTIONS:
            raise InputError(f"A protocol may have at most {MOST_QUESTIONS} questions of its own.")
        rows.append(as_typed(READY_MADE[which]) if which in READY_MADE else dict(BLANK))
        return len(rows) - 1
    if action not in ("up", "down", "remove") or which not in map(str, range(len(rows))):
        return None
    typed = rows.pop(place := int(which))
    if action == "remove":
        return None
    rows.insert(place := max(place - 1, 0) if action == "up" else min(place + 1, len(rows)), typed)
    return place


def _described(me: Member, rows: list[Typed]) -> dict[str, Any]:
    """Each question's fields and preview, and what saving them would do."""
    project, benchmark = me.project, benchmark_of(me.project)
    try:
        typed = questions_from(rows)
        stored = as_stored(project, typed, _chosen(rows, "again"))
        choices = {e.name: e for e in effects_of(project, as_stored(project, typed), me) if e.needs_choice}
        changed = [each for each in effects_of(project, stored, me) if each.change != "same"]
        new = {each.name for each in changed if each.change in ("added", "asked_again")}
        work = work_of(project, [each for each in stored if each.name in new])
        outcome: dict[str, Any] = {"effects": [(each, work.get(each.name)) for each in changed]}
    except InputError as error:
        choices, outcome = {}, {"unfinished": str(error)}
    cards = [
        {
            "fields": QuestionFields(rows, place, benchmark),
            "typed": each,
            "preview": _preview(each, place),
            "choice": choices.get(each.get("name", "").strip()),
        }
        for place, each in enumerate(rows)
    ]
    return outcome | {"cards": cards}


def _preview(typed: Typed, place: int) -> str:
    if not (question := for_preview(typed)):
        return ""
    steps = [preview_step(own_kind(question), place)]
    return render_fragment("review/_steps.jinja", {"read": {}, "steps": steps, "is_preview": True})


@for_roles(Role.LEAD)
@require_safe
def questions_file(request: HttpRequest, me: Member) -> HttpResponse:
    content = as_json(as_documents(current_protocol(me.project).settings.questions))
    headers = saved_as(f"{me.project.slug}-questions.json")
    return HttpResponse(content, content_type="application/json", headers=headers)


class OwnQuestionsSerializer(serializers.Serializer[None]):
    questions = serializers.ListField(child=serializers.DictField(), help_text="As in a file of questions.")
    reason = serializers.CharField(max_length=LONGEST_REASON)
    ask_again = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="The names of those that ask something else."
    )
    version = serializers.IntegerField(
        min_value=1,
        max_value=2**31 - 1,
        required=False,
        help_text="The protocol's. If it is sent, questions that have changed since are not overwritten.",
    )


class OwnQuestions(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The lead's own questions, and the protocol's version."""
        protocol = current_protocol(self.me.project)
        return Response({"version": protocol.version, "questions": as_documents(protocol.settings.questions)})

    @extend_schema(request=OwnQuestionsSerializer, responses=OpenApiTypes.OBJECT)
    def put(self, request: Request, slug: str) -> Response:
        """Replace them all, as `workup set_questions` does."""
        given = self.valid(OwnQuestionsSerializer)
        change = set_questions(
            self.me.project,
            parse_questions(given["questions"]),
            by=self.me,
            reason=given["reason"],
            ask_again=given["ask_again"],
            based_on=given.get("version"),
        )
        return Response(change.report())
