"""The results and releases pages."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header

from adjudication.releases.exporting import zip_stream
from adjudication.releases.freezing import check_version
from adjudication.releases.glossary import HEADLINE_TERMS, JUDGE_TITLES, OUTCOME_TERMS
from adjudication.releases.judging.views import llm_form
from adjudication.releases.models import Release
from adjudication.releases.results import project_scores
from adjudication.releases.tasks import freeze_job
from adjudication.review.derivation.standing import Status
from adjudication.review.sync import catch_up
from adjudication.review.visibility import EVERYTHING, Of, reveal
from cases.revisions import active_cases
from projects import audit
from projects.access import for_roles
from projects.jobs import start_job
from projects.membership import MANAGERS
from projects.models import Job, Member, Role
from scoring.errors import InputError


def _scores(request: HttpRequest, me: Member, only_run: int | None = None) -> dict[str, Any]:
    judge = request.GET.get("judge", "best")
    if judge not in JUDGE_TITLES:
        raise Http404
    # Scored first, so that the exposure covers a run that arrives meanwhile.
    scores = project_scores(me.project, judge, only_run)
    reveal(me, [Of.RUN_IDENTITY])
    return scores | {"judges": JUDGE_TITLES, "headline": HEADLINE_TERMS, "outcomes": OUTCOME_TERMS}


@for_roles(*MANAGERS)
def results(request: HttpRequest, me: Member) -> HttpResponse:
    return render(request, "releases/results.html", _scores(request, me) | llm_form(me.project))


@for_roles(*MANAGERS)
def run_results(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    context = _scores(request, me, number)
    run = next((run for run in context["runs"] if run["number"] == number), None)
    if run is None:
        raise Http404
    cases = [(case, run["cases"][case.key]) for case in active_cases(me.project) if case.key in run["cases"]]
    failures = me.project.runs.get(number=number, state="published").failures
    return render(request, "releases/run.html", context | {"run": run, "cases": cases, "failures": failures})


class ReleaseForm(forms.Form):
    version = forms.CharField(max_length=40, help_text="For example 1.0. A release never changes.")
    provisional = forms.BooleanField(
        required=False, help_text="Unsettled cases go out with their proposals, marked as such."
    )


def start_freezing(me: Member, *, version: str, provisional: bool) -> Job:
    check_version(me.project, version)
    return start_job(
        freeze_job, by=me, title=f"Freeze release {version}", version=version, provisional=provisional
    )


@for_roles(Role.LEAD)
def releases(request: HttpRequest, me: Member) -> HttpResponse:
    form = ReleaseForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return redirect("job", me.project.slug, start_freezing(me, **form.cleaned_data).pk)
        except InputError as error:
            form.add_error("version", str(error))
    catch_up(me.project)
    cases = active_cases(me.project)
    context = {
        "form": form,
        "case_count": cases.count(),
        "unsettled": cases.exclude(standing__status=Status.SETTLED).select_related("standing"),
        "releases": me.project.releases.defer("files").select_related("created_by").order_by("-pk"),
    }
    return render(request, "releases/releases.html", context)


def zip_response(me: Member, release: Release) -> StreamingHttpResponse:
    reveal(me, EVERYTHING)
    audit.record(me.project, me, "release.downloaded", f"Downloaded release {release}")
    disposition = content_disposition_header(True, f"{release.folder_name}.zip")
    headers = {"Content-Disposition": disposition or ""}
    return StreamingHttpResponse(zip_stream(release), content_type="application/zip", headers=headers)


@for_roles(Role.LEAD)
def download(request: HttpRequest, me: Member, version: str) -> HttpResponse | StreamingHttpResponse:
    release = get_object_or_404(me.project.releases, version=version)
    if release.withdrawn_at:
        return render(request, "releases/withdrawn.html", {"release": release}, status=410)
    return zip_response(me, release)
