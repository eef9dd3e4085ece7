"""The judges on pages: a trajectory's marks, the box to try an answer, the language model, the audit."""

import json
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from adjudication.curation.views.cases import find_case
from adjudication.episodes.chat import endpoints
from adjudication.episodes.forms import ChatOptionsForm, valid_options
from adjudication.judges.audit import OTHER_MATCH, audit_judges, audit_of, categories_of
from adjudication.judges.markings import settled_answers
from adjudication.judges.models import current_grades, current_judge
from adjudication.judges.spec import AuditedQuestion
from adjudication.judges.tasks import start_judging
from adjudication.judges.trials import GIVEN_AWAY, grade_answers, trial_of
from adjudication.judges.verdicts import JUDGE_TITLES, OWN_JUDGES, with_verdicts
from adjudication.review.blinding.visibility import EVERYTHING, StillBlindError, record_points, reveal
from adjudication.review.loading import case_gold
from cases.revisions import benchmark_of
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member, Project
from scoring.errors import InputError

_LONGEST_TRIAL = 2000


@for_roles(*MANAGERS)
def trajectory_grades(request: HttpRequest, me: Member, case_id: int, number: int) -> HttpResponse:
    case = find_case(me, case_id)
    gold = with_verdicts(case_gold(case), OWN_JUDGES, current_grades(me.project, [case.pk]))
    trajectory = next((trajectory for trajectory in gold.data.trajectories if trajectory.run == number), None)
    if trajectory is None:
        raise Http404
    reveal(me, GIVEN_AWAY, case)
    if trajectory.settings.points:
        record_points(me, case.pk)
    versions = {
        JUDGE_TITLES[name]: each.version for name, each in trajectory.verdicts.items() if each.version
    }
    pages = gold.reference.benchmark.pages
    markings = list((pages.markings or settled_answers)(gold, trajectory))
    return render(
        request, pages.markings_template, {"case": case, "markings": markings, "versions": versions}
    )


@for_roles(*MANAGERS)
@require_POST
def try_grade(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    case = find_case(me, case_id)
    field, answer = request.POST.get("kind", ""), request.POST.get("answer", "").strip()
    try:
        fields = trial_of(me.project).fields
        if field not in fields or not 0 < len(answer) <= _LONGEST_TRIAL or "\0" in answer:
            raise InputError(f"Type a {' or a '.join(fields)}, of up to {_LONGEST_TRIAL:,} characters.")
        context = grade_answers(me.project, [("Your answer", {"case_id": case.key, field: answer})], by=me)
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
    judges, judge = benchmark_of(project).judges, current_judge(project)
    options = dict(judge.options) if judge else {}
    options["extra_fields"] = json.dumps(extra) if (extra := options.get("extra_fields")) else ""
    return {
        "sent_to_llm": judges and judges.llm and judges.llm.sent,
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


@for_roles(*MANAGERS)
def judge_audit(request: HttpRequest, me: Member) -> HttpResponse:
    try:
        spec = audit_of(me.project)
    except InputError as error:
        return render(request, "judges/audit.html", {"absent": str(error)})
    # Compared first, so that the exposure covers a run that arrives meanwhile.
    report = audit_judges(me.project)
    reveal(me, EVERYTHING)
    audits = {each["judge"]: each for each in report["judges"] if each["kinds"]}
    judge = request.GET.get("judge", "")
    judge = judge if judge in audits else next(iter(audits), "")
    if not (audit := audits.get(judge)):
        return render(request, "judges/audit.html")
    questions = {each.kind.name: each for each in spec.questions}
    context = {
        "audit": audit,
        "kinds": [each | _matrix(questions[each["kind"]], each["confusion"]) for each in audit["kinds"]],
        "worst": [each | _in_words(questions[each["kind"]], each) for each in audit["worst"]],
        # Imported and simulated labels are not shown as physicians'.
        "settlers": "Physicians" if set(audit["grade_sources"]) == {"physicians"} else "Settled",
        "reading": spec.reading,
        "judge": judge,
        "judges": {name: JUDGE_TITLES[name] for name in audits},
        "titles": {name: each.kind.title for name, each in questions.items()},
        "case_pks": dict(me.project.cases.values_list("key", "pk")),
    }
    return render(request, "judges/audit.html", context)


def _matrix(question: AuditedQuestion, confusion: list[list[int]]) -> dict[str, Any]:
    """Only the judge can have chosen another match, so that row has no title, and is not shown."""
    titles = categories_of(question)
    return {
        "columns": titles.values(),
        "rows": zip((titles | {OTHER_MATCH: ""}).values(), confusion, strict=False),
    }


def _in_words(question: AuditedQuestion, pair: dict[str, Any]) -> dict[str, str]:
    if not question.options:
        return {}
    return {side: question.options.get(pair[side], f"“{pair[side]}”") for side in ("physicians", "automatic")}
