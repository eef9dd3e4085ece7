"""The automatic judges on pages: a trajectory's grades, the box to try an answer, and starting the model."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from adjudication.curation.views.cases import find_case
from adjudication.episodes.chat import endpoints
from adjudication.episodes.runner.forms import ChatOptionsForm, valid_options
from adjudication.judges.explaining import graded_answers
from adjudication.judges.llm_grades import current_grades, current_judge
from adjudication.judges.markings import MARKINGS
from adjudication.judges.panels import PANELS
from adjudication.judges.tasks import start_judging
from adjudication.judges.trials import GIVEN_AWAY, grade_answers
from adjudication.judges.verdicts import OWN_JUDGES, with_verdicts
from adjudication.results.glossary import JUDGE_TITLES
from adjudication.review.loading import case_gold
from adjudication.review.visibility import StillBlindError, reveal
from cases.revisions import kind_of
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member, Project
from scoring.errors import InputError


class TrialForm(forms.Form):
    kind = forms.ChoiceField(choices=[("diagnosis", "Diagnosis"), ("location", "Location")])
    answer = forms.CharField(max_length=2000)


@for_roles(*MANAGERS)
def trajectory_grades(request: HttpRequest, me: Member, case_id: int, number: int) -> HttpResponse:
    case = find_case(me, case_id)
    gold = with_verdicts(case_gold(case), OWN_JUDGES, current_grades(me.project, [case.pk]))
    trajectory = next((trajectory for trajectory in gold.data.trajectories if trajectory.run == number), None)
    if trajectory is None:
        raise Http404
    reveal(me, GIVEN_AWAY, case)
    versions = {
        JUDGE_TITLES[name]: each.version for name, each in trajectory.verdicts.items() if each.version
    }
    if markings := MARKINGS.get(gold.reference.kind):
        marked = {"case": case, "markings": list(markings(gold, trajectory)), "versions": versions}
        return render(request, "results/counts/_grades.html", marked)
    context = {"case": case, "answers": graded_answers(trajectory, gold), "versions": versions}
    return render(request, "judges/_grades.html", context)


@for_roles(*MANAGERS)
@require_POST
def try_grade(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    case, form = find_case(me, case_id), TrialForm(request.POST)
    context: dict[str, Any] = {"problem": "Type a diagnosis or a location, of up to 2,000 characters."}
    if form.is_valid():
        entry = {"case_id": case.key, form.cleaned_data["kind"]: form.cleaned_data["answer"]}
        try:
            context = grade_answers(me.project, [("Your answer", entry)], by=me)
        except (InputError, StillBlindError) as error:
            context = {"problem": str(error)}
    return render(request, "judges/_trial.html", context)


def llm_form(project: Project) -> dict[str, Any]:
    """What the results page needs to offer the language-model judge."""
    try:
        names, problem = (
            list(endpoints.configured()),
            f"No model endpoint is configured. {endpoints.HOW_TO_ADD}",
        )
    except InputError as error:
        names, problem = [], str(error)
    panel, judge = PANELS.get(kind_of(project)), current_judge(project)
    options = dict(judge.options) if judge else {}
    options["extra_fields"] = json.dumps(extra) if (extra := options.get("extra_fields")) else ""
    return {
        "sent_to_llm": panel and panel.sent,
        "endpoints": names,
        "no_endpoint": problem,
        "llm_judge": judge,
        "llm_options": ChatOptionsForm(initial=options, auto_id="llm-%s"),
    }


@for_roles(*MANAGERS)
@require_POST
def start_llm(request: HttpRequest, me: Member) -> HttpResponse:
    form, named = (
        ChatOptionsForm(request.POST),
        {key: request.POST.get(key, "") for key in ("endpoint", "model")},
    )
    try:
        job = start_judging(me, **named, **valid_options(form))
    except InputError as error:
        messages.error(request, str(error))
        return redirect("results", me.project.slug)
    return redirect("job", me.project.slug, job.pk)
