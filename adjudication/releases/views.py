"""The Releases, Faces and Exports pages, and the downloads that they share with the API."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST, require_safe

from adjudication.curation.check_reports import MOST_IN_A_FORM
from adjudication.curation.views.checks import search_context
from adjudication.episodes.forms import case_ids
from adjudication.releases.contents.manifest import NO_WINDOW, in_words, window_in
from adjudication.releases.exporting import Bundle, export_cases, export_run, run_format_of
from adjudication.releases.faces import faces_version, head_volumes, state_faces, volumes_shown_to
from adjudication.releases.forms import FaceForm, PlacementForm, ReleaseForm, RewardForm, UploadForm
from adjudication.releases.freezing import preview_card
from adjudication.releases.models import Release
from adjudication.releases.placements import (
    EXPORTED,
    PARTS,
    check_window,
    exportable_cases,
    place,
    placed_cases,
    placements_version,
    withheld_counts,
    withheld_sentence,
)
from adjudication.releases.readiness import accept_references, readiness, references_unread
from adjudication.releases.statements import StatementForm, save_statement, statement_of
from adjudication.releases.stored import check_images, release_history, zip_stream
from adjudication.releases.tasks import start_freezing, start_importing
from adjudication.releases.training import Weights
from adjudication.releases.training_export import export_training
from adjudication.review.blinding.stand_ins import StandIns
from adjudication.review.blinding.visibility import EVERYTHING, record_curators_answers, reveal
from adjudication.trajectories.runs import published_runs, published_trajectories
from cases.checks.common import MISSING_LICENCE
from cases.revisions import active_cases, benchmark_of, published_cases, published_revisions
from cases.text_search.withholding import within_a_request
from projects import audit
from projects.access import for_roles
from projects.downloads import saved_as
from projects.membership import MANAGERS
from projects.models import Member, Role
from projects.transactions import writing
from projects.zip_stream import zipped
from scoring.dates import PublicationWindow
from scoring.errors import InputError

PAGE_SIZE = 100


def _page(
    request: HttpRequest, me: Member, window: PublicationWindow = NO_WINDOW, **bound: forms.Form
) -> HttpResponse:
    project, statement = me.project, statement_of(me.project)
    placed, history = placed_cases(project), release_history(project)
    found, ids = readiness(me, window), StandIns(me)
    unlicensed = {
        case["case_id"]
        for each in found["obstacles"]
        if each.kind == MISSING_LICENCE.name
        for case in each.cases
    }
    context: dict[str, Any] = {
        "form": ReleaseForm(),
        "placing": PlacementForm(auto_id="placing-%s"),
        "stating": StatementForm(shown=statement),
        "has_ethics": bool(statement["ethics"]),
        "placed": [{"part": PARTS[part], "case": case, "id": ids.of(case.key)} for part, case in placed],
        "placed_version": placements_version(placed),
        "exported_count": active_cases(project).count() - len(placed),
        "is_empty": not published_cases(project).exists(),
        "exported": EXPORTED,
        "references_unread": references_unread(project),
        "releases": history,
        "revised_ids": {
            each.case.key: ids.of(each.case.key) for listed in history for each in listed.revised
        },
        "unlicensed": [
            pk for key, pk in active_cases(project).values_list("key", "pk") if ids.of(key) in unlicensed
        ][:MOST_IN_A_FORM],
        "published": in_words(window),
    }
    return render(request, "releases/releases.html", context | found | search_context(me) | bound)


@for_roles(Role.LEAD)
def releases(request: HttpRequest, me: Member) -> HttpResponse:
    if "accept" in request.POST:
        try:
            accept_references(me)
        except InputError as error:
            messages.error(request, str(error))
        else:
            messages.success(request, "The protocol now accepts the references, and a release will say so.")
        return redirect("releases", me.project.slug)
    form = ReleaseForm(request.POST if request.method == "POST" else None)
    is_only_a_look, window = "check" in request.POST, NO_WINDOW
    form.fields["version"].required = not is_only_a_look
    if form.is_valid():
        try:
            check_window(me.project, asked := window_in(form.cleaned_data))
            window = asked
        except InputError as error:
            form.add_error("published_from", str(error))
    if form.is_valid() and not is_only_a_look:
        try:
            return redirect("job", me.project.slug, start_freezing(me, **form.cleaned_data).pk)
        except InputError as error:
            form.add_error("version", str(error))
    return _page(request, me, window, form=form)


@for_roles(Role.LEAD)
def card_preview(request: HttpRequest, me: Member) -> HttpResponse:
    form = ReleaseForm(request.POST or request.GET)
    form.fields["version"].required = False
    if not form.is_valid():
        return _page(request, me, form=form)
    if request.method == "POST":
        # So that the page can be reloaded, also by a lead who first has to give up reading blind.
        query = {name: value for name, value in form.cleaned_data.items() if value}
        return redirect(reverse("card-preview", args=[me.project.slug], query=query))
    try:
        preview = preview_card(me, **form.cleaned_data)
    except InputError as error:
        form.add_error(None, str(error))
        return _page(request, me, form=form)
    metadata, _, text = preview["card"].partition("\n---\n\n")
    context = {"metadata": metadata, "text": text, "public": form.cleaned_data["public"]}
    return render(request, "releases/card_preview.html", preview | context)


@for_roles(Role.LEAD)
@require_POST
def place_cases(request: HttpRequest, me: Member) -> HttpResponse:
    form = PlacementForm(request.POST, auto_id="placing-%s")
    if form.is_valid():
        given = dict(form.cleaned_data)
        # A button names its cases one by one, since an id may hold a comma.
        cases = request.POST.getlist("case") + case_ids([given.pop("cases")])
        try:
            report = place(me.project, cases=cases, by=me, seen=request.POST.get("seen", ""), **given)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, report["summary"])
            for warning in report["warnings"]:
                messages.warning(request, warning)
            return redirect("releases", me.project.slug)
    return _page(request, me, placing=form)


@for_roles(Role.LEAD)
@require_POST
def statement(request: HttpRequest, me: Member) -> HttpResponse:
    with writing(me.project):
        form = StatementForm(request.POST, shown=(current := statement_of(me.project)))
        if form.is_valid() and (texts := form.merged_with(current)):
            try:
                save_statement(texts, by=me)
            except InputError as error:
                form.add_error(None, str(error))
    if form.errors:
        return _page(request, me, stating=form)
    messages.success(request, "Saved for the card of the next release.")
    return redirect("releases", me.project.slug)


@for_roles(Role.LEAD)
@require_POST
def upload(request: HttpRequest, me: Member) -> HttpResponse:
    if (form := UploadForm(request.POST, request.FILES)).is_valid():
        return redirect("job", me.project.slug, start_importing(me, form.cleaned_data["file"]).pk)
    messages.error(request, " ".join(map(str, form.errors["file"])))
    return redirect("releases", me.project.slug)


def release_response(me: Member, release: Release) -> StreamingHttpResponse:
    check_images(release, within_a_request())
    reveal(me, EVERYTHING)
    record_curators_answers(me, published_revisions(me.project))
    audit.record(me.project, me, "release.downloaded", f"Downloaded release {release}")
    headers = saved_as(f"{release.folder_name}.zip")
    return StreamingHttpResponse(zip_stream(release), content_type="application/zip", headers=headers)


@for_roles(Role.LEAD)
def download(request: HttpRequest, me: Member, version: str) -> HttpResponse | StreamingHttpResponse:
    release = get_object_or_404(me.project.releases, version=version)
    if release.withdrawn_at:
        return render(request, "releases/withdrawn.html", {"release": release}, status=410)
    try:
        return release_response(me, release)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("releases", me.project.slug)


@for_roles(*MANAGERS)
def faces(request: HttpRequest, me: Member) -> HttpResponse:
    form, ticked = FaceForm(request.POST if request.method == "POST" else None), request.POST.getlist("stack")
    if form.is_valid():
        is_for_all, seen = "all" in request.POST, request.POST.get("seen", "")
        try:
            report = state_faces(
                me.project,
                stacks=() if is_for_all else ticked,
                all_lacking=is_for_all,
                by=me,
                seen=seen,
                **form.cleaned_data,
            )
        except InputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, report["summary"])
            return redirect("faces", me.project.slug)
    volumes = head_volumes(me.project)
    shown = sorted(volumes_shown_to(me, volumes), key=lambda each: bool(each.statement))
    context = {
        "form": form,
        "ticked": ticked,
        "page": Paginator(shown, PAGE_SIZE).get_page(request.GET.get("page")),
        "lacking": sum(not each.statement for each in volumes),
        "hidden": len(volumes) - len(shown),
        "version": faces_version(volumes),
    }
    return render(request, "releases/faces.html", context)


@for_roles(*MANAGERS)
@require_safe
def exports(request: HttpRequest, me: Member) -> HttpResponse:
    benchmark, cases = benchmark_of(me.project), exportable_cases(me.project)
    context = {
        "case_count": cases.count(),
        "withheld": withheld_sentence(withheld_counts(me.project)),
        "format": benchmark.case_format.title,
        "form": RewardForm() if benchmark.release.training else None,
        "trajectory_count": published_trajectories(me.project).filter(case__in=cases).count(),
    }
    return render(request, "releases/exports.html", context)


@for_roles(*MANAGERS)
@require_GET
def download_export(request: HttpRequest, me: Member, what: str) -> HttpResponseBase:
    try:
        return export_response(me, what, request.GET)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("exports", me.project.slug)


def export_response(me: Member, what: str, query: Any) -> StreamingHttpResponse:
    if what == "training":
        bundle = _training(me, RewardForm(query))
    else:
        bundle = export_cases(me.project, by=me, progress=within_a_request())
    name = f"{me.project.slug}-{what}"
    headers = saved_as(f"{name}.zip")
    stream = zipped(bundle.files(name), timezone.now())
    return StreamingHttpResponse(stream, content_type="application/zip", headers=headers)


def _training(me: Member, form: RewardForm) -> Bundle:
    if not form.is_valid():
        raise InputError(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    given = form.cleaned_data
    weights = {"consistency": given["consistency_weight"], "calls": given["call_weight"]}
    chosen = Weights(**{name: weight for name, weight in weights.items() if weight is not None})
    return export_training(me.project, chosen, given["judge"] or "best", by=me, progress=within_a_request())


def run_response(me: Member, number: int) -> HttpResponse:
    data, *_ = export_run(get_object_or_404(published_runs(me.project), number=number), by=me)
    headers = saved_as(run_format_of(me.project).file_name)
    return HttpResponse(data, content_type="application/json", headers=headers)


@for_roles(*MANAGERS)
def download_run(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    try:
        return run_response(me, number)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("runs", me.project.slug)
