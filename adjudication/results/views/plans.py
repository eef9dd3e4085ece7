"""The page of reading plans."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from adjudication.results.plans import choose_plan, describe, plan_kinds, plan_rows
from adjudication.review.blinding.visibility import StillBlindError, reveal
from adjudication.review.models import ExposureType, ReadingPlan
from adjudication.review.reading_plans import current_plans
from adjudication.trajectories.runs import published_runs
from cases.revisions import benchmark_of
from projects.access import for_roles
from projects.models import Member, Role
from scoring.errors import InputError
from scoring.plans import Plan


class PlanForm(forms.Form):
    run = forms.IntegerField(min_value=1, max_value=2**31 - 1)
    kind = forms.ChoiceField(choices=ReadingPlan.Kind.choices)
    size = forms.IntegerField(required=False)
    half_width = forms.FloatField(required=False)


@for_roles(Role.LEAD)
def plans(request: HttpRequest, me: Member) -> HttpResponse:
    benchmark = benchmark_of(me.project)
    try:
        kinds = benchmark.require("A reading plan", plan_kinds)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("runs", me.project.slug)
    if request.method == "POST":
        form = PlanForm(request.POST)
        try:
            if not form.is_valid():
                raise InputError("Choose a plan, with a whole number as its size or a half-width like 0.05.")
            number = form.cleaned_data.pop("run")
            choose_plan(me, number, seen=request.POST.get("seen", ""), **form.cleaned_data)
            messages.success(request, f"The plan for run {number} is in force.")
        except InputError as error:
            messages.error(request, str(error))
        return redirect("reading-plans", me.project.slug)
    names = _names_for(me)
    chosen = current_plans(me.project)
    rows = [
        row | {"name": names.get(row["run"]), "words": describe(chosen.get(row["run"], Plan()))}
        for row in plan_rows(me.project)
    ]
    correction = benchmark.metrics.correction
    watched = [benchmark.metrics.term(name) for name in correction.watched] if correction else []
    return render(request, "results/plans.html", {"rows": rows, "kinds": kinds, "watched": watched})


def _names_for(me: Member) -> dict[int, str]:
    """None for a lead who also reads, or is yet to work cases up."""
    if me.is_reader:
        return {}
    names = dict(published_runs(me.project).values_list("number", "name"))
    try:
        reveal(me, [ExposureType.RUN_IDENTITY])
    except StillBlindError:
        return {}
    return names
