"""The judges on pages: a trajectory's marks, the box to try an answer, and the audit."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from adjudication.curation.views.cases import find_case
from adjudication.judges.audit import audit_judges, audit_of
from adjudication.judges.markings import settled_answers
from adjudication.judges.panel import current_grades
from adjudication.judges.spec import OTHER_MATCH, AuditedQuestion
from adjudication.judges.trials import GIVEN_AWAY, grade_answers, trial_of
from adjudication.judges.verdicts import OWN_JUDGES, judge_title, with_verdicts
from adjudication.review.blinding.visibility import EVERYTHING, StillBlindError, record_points, reveal
from adjudication.review.loading import case_gold
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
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
    versions = {judge_title(name): each.version for name, each in trajectory.verdicts.items() if each.version}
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
        "rankings": [each for each in report["rankings"] if each["n"]],
        "judge_titles": {each["judge"]: judge_title(each["judge"]) for each in report["judges"]},
        "judges": {name: judge_title(name) for name in audits},
        "titles": {name: each.kind.title for name, each in questions.items()},
        "case_pks": dict(me.project.cases.values_list("key", "pk")),
    }
    return render(request, "judges/audit.html", context)


def _matrix(question: AuditedQuestion, confusion: list[list[int]]) -> dict[str, Any]:
    """Only the judge can have chosen another match, so that row has no title, and is not shown."""
    titles = question.categories
    return {
        "columns": titles.values(),
        "rows": zip((titles | {OTHER_MATCH: ""}).values(), confusion, strict=False),
    }


def _in_words(question: AuditedQuestion, pair: dict[str, Any]) -> dict[str, str]:
    if not question.options:
        return {}
    return {side: question.options.get(pair[side], f"“{pair[side]}”") for side in ("physicians", "automatic")}
