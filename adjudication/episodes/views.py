"""The pages of those who manage runs: starting, following and withdrawing them, and unmatched requests."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from adjudication.curation.views.cases import find_case
from adjudication.episodes import baselines
from adjudication.episodes.agents import AGENT_TOKENS, admit_agent, agents_of, example_line, replace_token
from adjudication.episodes.chat.endpoints import configured
from adjudication.episodes.forms import (
    AgentForm,
    EnrolmentForm,
    RestorationForm,
    RunForm,
    TokenLimitForm,
    WithdrawalForm,
    valid_options,
)
from adjudication.episodes.matching import unmatched_requests
from adjudication.episodes.models import Play
from adjudication.episodes.reports import may_see_names, report_for, run_report
from adjudication.episodes.runs import require_engine
from adjudication.episodes.tasks import act_on, start_run
from adjudication.episodes.withdrawals import apply_to_run, restore, withdraw
from adjudication.review.blinding.visibility import reveal
from adjudication.review.models import ExposureType
from adjudication.trajectories.runs import recorded_runs
from cases.revisions import active_cases, add_alias
from projects.access import MemberView, for_roles, full_address
from projects.audit import purge_count
from projects.authentication.tokens import curl_line
from projects.membership import MANAGERS
from projects.models import Member, Role
from projects.resubmissions import not_twice, remember_submission
from scoring.errors import InputError
from scoring.wording import count_of

_MOVING = ("queued", "running", "cancelling")
PAGE_SIZE = 30
_once = not_twice(
    "runs",
    "That token was made already, and is not shown again. If you lost it, press New token beside its run.",
)


def _needs_engine(what: str, otherwise: str) -> Callable[[MemberView], MemberView]:
    """In a project without hidden evidence, say so on the page whose route is named ``otherwise``."""

    def decorate(view: MemberView) -> MemberView:
        @wraps(view)
        def guarded(request: HttpRequest, me: Member, /, **kwargs: Any) -> HttpResponseBase:
            try:
                require_engine(me.project, what)
            except InputError as error:
                messages.error(request, str(error))
                return redirect(otherwise, me.project.slug)
            return view(request, me, **kwargs)

        return guarded

    return decorate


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


@for_roles(*MANAGERS)
def withdrawal(request: HttpRequest, me: Member, number: int, restoring: bool) -> HttpResponse:
    form_class, action = (RestorationForm, restore) if restoring else (WithdrawalForm, withdraw)
    run, typed = report_for(me, number), request.POST.copy() if request.method == "POST" else None
    form = form_class(typed, initial={"version": run["version"]})
    if typed is not None and form.is_valid():
        try:
            messages.success(request, apply_to_run(action, me, number, dict(form.cleaned_data)))
            return redirect("runs", me.project.slug)
        except InputError as error:
            form.add_error(None, str(error))
            # The page now shows the run as it is.
            typed["version"] = run["version"]
    context = {"run": run, "form": form, "restoring": restoring}
    return render(request, "episodes/withdraw_run.html", context)


@for_roles(Role.LEAD)
@_needs_engine(AGENT_TOKENS, "runs")
@_once
def admit(request: HttpRequest, me: Member) -> HttpResponse:
    form = AgentForm(me.project, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return _token_page(request, *admit_agent(me.project, by=me, **form.cleaned_data))
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "episodes/admit.html", {"admission": form})


@for_roles(Role.LEAD)
@require_POST
@_once
def new_token(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    play = get_object_or_404(agents_of(me.project), run__number=number)
    return _token_page(request, play, replace_token(play, by=me))


def _token_page(request: HttpRequest, play: Play, token: str) -> HttpResponse:
    remember_submission(request)
    episodes = full_address(request, reverse("api-episodes", args=[play.run.project.slug]))
    context = {
        "number": play.run.number,
        "token": token,
        "line": example_line(play, token, full_address(request, "/"), "agent.py"),
        "first_call": f"{curl_line(token, episodes)} -X POST",
    }
    return render(request, "episodes/agent_token.html", context)


@for_roles(*MANAGERS)
@_needs_engine(baselines.BASELINES, "runs")
def enrol(request: HttpRequest, me: Member) -> HttpResponse:
    typed = request.POST.copy() if request.method == "POST" else None
    form = EnrolmentForm(me.project, typed)
    if typed is not None and form.is_valid():
        given = form.cleaned_data
        doctor = me.project.members.get(number=given["doctor"])
        try:
            options = {
                name: given[name] for name in ("setting", "cases", "points", "reveal") if name in given
            }
            play = baselines.enrol(doctor, by=me, seen=given["version"], **options)
        except InputError as error:
            form.add_error(None, str(error))
            typed["version"] = baselines.enrolments_version(me.project)
        else:
            cases = count_of(play.episodes.count(), "case")
            messages.success(request, f"Run {play.run.number}: {doctor} has {cases} on their home page.")
            return redirect("runs", me.project.slug)
    return render(request, "episodes/enrol.html", {"enrolment": form})


@for_roles(*MANAGERS)
@require_safe
@_needs_engine("The list of unmatched requests", "checks")
def unmatched(request: HttpRequest, me: Member) -> HttpResponse:
    purges = purge_count(me.project)
    groups, hidden = unmatched_requests(me)
    chosen = next((group for group in groups if group.reading == request.GET.get("reading")), None)
    wordings = [(group, wording) for group in ([chosen] if chosen else groups) for wording in group.wordings]
    context = {
        "frequent": groups[:12],
        "chosen": chosen,
        "total": sum(group.count for group in groups),
        "page": Paginator(wordings, PAGE_SIZE).get_page(request.GET.get("page")),
        "hidden": hidden,
        "purges": purges,
    }
    return render(request, "episodes/unmatched.html", context)


@for_roles(*MANAGERS)
@require_POST
@_needs_engine("Another wording of a request", "checks")
def new_alias(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    case, given = find_case(me, case_id), request.POST
    reveal(me, [ExposureType.REFERENCE], case)
    revision = given.get("revision", "")
    based_on = int(revision) if revision.isdecimal() and len(revision) < 10 else 0
    try:
        add_alias(
            case,
            given.get("unit", ""),
            given.get("wording", ""),
            based_on=based_on,
            by=me,
            purges=given.get("purges"),
        )
    except InputError as error:
        messages.error(request, str(error))
    else:
        key = case.revision.record.keys[given["unit"]]
        messages.success(request, f"In case {case}, that request now gets {key}.")
    place = urlencode({name: given[name] for name in ("reading", "page") if name in given})
    return redirect(reverse("unmatched", args=[me.project.slug]) + (f"?{place}" if place else ""))
