"""Preparing readers: instructions, the training set and qualifications."""

from uuid import UUID

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from adjudication.review import queue
from adjudication.review.blinding.stand_ins import StandIns
from adjudication.review.forms import CaseForm, QualificationForm, VersionForm
from adjudication.review.models import Purpose, Qualification, Read
from adjudication.review.qualifications import is_unasked, record_qualification, stated, stored_qualification
from adjudication.review.refreshing import refresh_stale
from adjudication.review.training import (
    acknowledge,
    feedback_on,
    physician_rows,
    set_training_case,
    teachable,
    training_due,
)
from cases.revisions import published_cases
from projects.access import for_roles
from projects.models import Member, Role
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError


def home_cards(me: Member) -> dict[str, object]:
    return {
        "training_due": len(training_due(me)),
        "training_first": current_protocol(me.project).settings.training_first,
        "qualification_form": is_unasked(me) and QualificationForm(shown=stated(me)),
    }


@for_roles(Role.READER, Role.ADJUDICATOR)
@require_POST
def acknowledge_instructions(request: HttpRequest, me: Member, read_id: UUID) -> HttpResponse:
    read, form = get_object_or_404(me.reads, pk=read_id), VersionForm(request.POST)
    try:
        acknowledge(me, form.cleaned_data["version"] if form.is_valid() else 0)
    except InputError as error:
        messages.error(request, str(error))
    return redirect("read", me.project.slug, read.pk)


@for_roles(Role.READER)
@require_POST
def start_training(request: HttpRequest, me: Member) -> HttpResponse:
    read = queue.next_training(me)
    return redirect("read", me.project.slug, read.pk) if read else redirect("project", me.project.slug)


@for_roles(Role.READER)
def feedback(request: HttpRequest, me: Member, read_id: UUID) -> HttpResponse:
    read = get_object_or_404(me.reads, pk=read_id)
    if read.purpose != Purpose.TRAINING or read.state != Read.State.SUBMITTED:
        return redirect("read", me.project.slug, read.pk)
    refresh_stale(me.project)
    rows = feedback_on(read)
    context = {
        "read": read,
        "rows": rows,
        "matches": sum(row.matches for row in rows),
        "left": len(training_due(me)),
    }
    return render(request, "review/feedback.html", context)


@for_roles(Role.LEAD)
def training(request: HttpRequest, me: Member) -> HttpResponse:
    cases, ids = published_cases(me.project), StandIns(me)
    if request.method == "POST":
        form = CaseForm(request.POST)
        try:
            key = ids.key_of(form.cleaned_data["case"]) if form.is_valid() else ""
            if not (case := cases.filter(key=key).first()):
                raise InputError("Choose a case from the list.")
            set_training_case(case, not form.cleaned_data["remove"], by=me)
        except InputError as error:
            messages.error(request, ids.in_text(str(error)))
        return redirect("training", me.project.slug)
    refresh_stale(me.project)
    # Case by case, so that the first such question ends the search.
    is_ready = Exists(teachable(me.project).filter(case=OuterRef("pk")))
    chosen = cases.filter(training__isnull=False)
    context = {
        "physicians": physician_rows(me.project),
        "chosen": sorted((ids.of(key), pk) for key, pk in chosen.values_list("key", "pk")),
        "paused": set(chosen.exclude(is_ready).values_list("pk", flat=True)),
        "candidates": sorted(
            map(ids.of, cases.filter(is_ready, training=None).values_list("key", flat=True))
        ),
        "required": current_protocol(me.project).settings.training_first,
    }
    return render(request, "review/training.html", context)


def _record(form: QualificationForm, member: Member, me: Member) -> bool:
    with writing(me.project):
        if values := form.merged_with(stored_qualification(member)):
            record_qualification(member, by=me, **values)
    return bool(values)


def _qualify(request: HttpRequest, me: Member, member: Member, back_to: str) -> HttpResponse:
    form = QualificationForm(request.POST if request.method == "POST" else None, shown=stated(member))
    if "decline" in request.POST:
        Qualification.objects.get_or_create(member=member)
    elif form.is_valid() and _record(form, member, me):
        messages.success(request, "The qualifications are recorded.")
    else:
        return render(request, "review/qualifications.html", {"form": form, "member": member})
    return redirect(back_to, me.project.slug)


@for_roles(Role.READER, Role.ADJUDICATOR)
def own_qualifications(request: HttpRequest, me: Member) -> HttpResponse:
    return _qualify(request, me, me, "project")


@for_roles(Role.LEAD)
def qualifications(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    return _qualify(request, me, get_object_or_404(me.project.members, number=number), "training")
