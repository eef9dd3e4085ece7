"""The Runs page, and the page of one run."""

from adjudication.episodes.chat.endpoints import configured
from adjudication.episodes.runner.forms import RunForm
from adjudication.episodes.runner.forms import TokenLimitForm
from adjudication.episodes.runner.forms import valid_options
from adjudication.episodes.runner.jobs import act_on
from adjudication.episodes.runner.jobs import start_run
from adjudication.episodes.runner.reports import run_report
from adjudication.review.blinding.visibility import reveal
from adjudication.review.models import ExposureType
from adjudication.trajectories.runs import recorded_runs
from cases.revisions import active_cases
from django.contrib import messages
from django.http import HttpRequest
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.shortcuts import redirect
from django.shortcuts import render
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from scoring.errors import InputError
from typing import Any

_MOVING = ("queued", "running", "cancelling")


def may_see_names(me: Member, *, asked: bool) -> bool:
    """Someone who also reads gets them only by asking, which is refused or recorded like any exposure."""
    if me.is_reader and asked:
        reveal(me, [ExposureType.RUN_IDENTITY])
    return asked or not me.is_reader


@for_roles(*MANAGERS)
def runs(request: HttpRequest, me: Member) -> HttpResponse:
    named = may_see_names(me, asked="names" in request.GET)
    listing = _listing([run_report(run, named=named) for run in recorded_runs(me.project).reverse()], named)
    if request.headers.get("HX-Request"):
        return render(request, "episodes/_runs.html", listing)
    try:
        endpoints, problem = list(configured()), ""
    except InputError as error:
        endpoints, problem = [], str(error)
    form = RunForm(request.POST if request.method == "POST" else None, endpoints, me.project)
    if form.is_valid():
        try:
            start_run(form.options(), by=me)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            return redirect("runs", me.project.slug)
    context = {
        "form": form,
        "endpoints": endpoints,
        "problem": problem,
        "case_count": active_cases(me.project).count(),
    }
    return render(request, "episodes/runs.html", listing | context)


@for_roles(*MANAGERS)
def run(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    found = get_object_or_404(recorded_runs(me.project), number=number)
    if request.method == "POST":
        form = TokenLimitForm(request.POST)
        try:
            act_on(found, request.POST.get("action", ""), by=me, **valid_options(form))
        except InputError as error:
            messages.error(request, str(error))
        return redirect("runs", me.project.slug)
    named = may_see_names(me, asked="names" in request.GET)
    report = run_report(found, named=named)
    context = _listing([report], named) | {"run": report, "is_alone": True, "wrong": found.own_failures}
    if request.headers.get("HX-Request"):
        return render(request, "episodes/_runs.html", context)
    prompts = found.extra["run_config"]["prompts"] if report["prompt_version"] else None
    return render(request, "episodes/run.html", context | {"prompts": prompts})


def _listing(reports: list[dict[str, Any]], named: bool) -> dict[str, Any]:
    return {
        "runs": [each for each in reports if each["state"] != "withdrawn"],
        "withdrawn": [each for each in reports if each["state"] == "withdrawn"],
        "named": named,
        "is_moving": any(each["state"] in _MOVING for each in reports),
    }
