"""The page of reading plans."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from adjudication.results.costs import basis_in_words, duration, run_costs
from adjudication.results.plans import choose_plan, describe, plan_rows, plan_version, plans_offered
from adjudication.review.blinding.visibility import Scope, StillBlindError, reveal_as_stored
from adjudication.review.models import ExposureType, ReadingPlan
from adjudication.review.reading_plans import current_plans
from adjudication.trajectories.runs import published_runs
from cases.revisions import benchmark_of
from projects.access import for_roles
from projects.models import Member, Role
from projects.protocols import current_protocol
from scoring.errors import InputError
from scoring.plans import Plan


class PlanForm(forms.Form):
    run = forms.IntegerField(min_value=1, max_value=2**31 - 1)
    kind = forms.ChoiceField(choices=ReadingPlan.Kind.choices, required=False)
    size = forms.IntegerField(required=False)
    half_width = forms.FloatField(required=False)


@for_roles(Role.LEAD)
def plans(request: HttpRequest, me: Member) -> HttpResponse:
    benchmark = benchmark_of(me.project)
    try:
        kinds = plans_offered(me.project)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("runs", me.project.slug)
    if request.method == "POST":
        form = PlanForm(request.POST)
        try:
            if not form.is_valid() or not (form.cleaned_data["kind"] or "depth" in request.POST):
                raise InputError("Choose a plan, with a whole number as its size or a half-width like 0.05.")
            number = form.cleaned_data.pop("run")
            asked = form.cleaned_data | {"kind": form.cleaned_data["kind"] or None}
            choose_plan(
                me, number, depth=request.POST.get("depth"), seen=request.POST.get("seen", ""), **asked
            )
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
    usual = benchmark.depth_under(current_protocol(me.project).settings)
    context = {"rows": rows, "kinds": kinds, "watched": watched, "usual_depth": usual}
    return render(request, "results/plans.html", context)


@for_roles(Role.LEAD)
@require_safe
def depth_costs(request: HttpRequest, me: Member) -> HttpResponse:
    """A part of other pages: the run that is asked for, or else the latest for which nothing was chosen."""
    benchmark, chosen = benchmark_of(me.project), current_plans(me.project)
    numbers = list(published_runs(me.project).values_list("number", flat=True)) if benchmark.depths else []
    if asked := request.GET.get("run"):
        if not (waiting := [number for number in numbers if str(number) == asked]):
            raise Http404
    else:
        waiting = [number for number in numbers if number not in chosen]
    words = {depth: label.partition(": ") for depth, label in benchmark.pages.depths}
    runs = []
    for number in waiting[-1:]:
        costs, plan = run_costs(me.project, number, Scope.as_stored(me)), chosen.get(number, Plan())
        for each in costs["choices"]:
            title, _, asks = words.get(each["depth"], (each["depth"].capitalize(), "", ""))
            each |= {"title": title, "asks": asks, "time": duration(each["hours"])}
        # Once it has been read as the protocol asks, it is no longer a next step.
        if asked or any(each["answers"] for each in costs["choices"] if each["depth"] == costs["depth"]):
            shown = {"basis": basis_in_words(costs), "version": plan_version(plan), "is_chosen": plan.depth}
            # As on the page of runs, the name alone is tied to no answer, so no exposure is recorded.
            name = "" if me.is_reader else published_runs(me.project).get(number=number).name
            runs.append(costs | shown | {"name": name})
    return render(request, "results/_depths.html", {"runs": runs, "more": runs and len(waiting) - 1})


def _names_for(me: Member) -> dict[int, str]:
    """None for a lead who also reads, or is yet to work cases up."""
    if me.is_reader:
        return {}
    names = dict(published_runs(me.project).values_list("number", "name"))
    try:
        reveal_as_stored(me, [ExposureType.RUN_IDENTITY])
    except StillBlindError:
        return {}
    return names
