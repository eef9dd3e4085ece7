"""The Releases page: what is ready, what goes in, freezing, downloading and importing."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from adjudication.curation.check_reports import MOST_IN_A_FORM
from adjudication.curation.views.checking import search_context
from adjudication.episodes.runner.forms import case_ids
from adjudication.releases.contents.window import NO_WINDOW, in_words, window_in
from adjudication.releases.exporting import check_images, zip_stream
from adjudication.releases.freezing import preview_card
from adjudication.releases.models import Release
from adjudication.releases.publishing.history import release_history
from adjudication.releases.publishing.placements import (
    EXPORTED,
    HELD_OUT,
    LONGEST_REASON,
    PARTS,
    place,
    placed_cases,
    placements_version,
)
from adjudication.releases.publishing.readiness import readiness
from adjudication.releases.publishing.statements import StatementForm, save_statement, statement_of
from adjudication.releases.publishing.windows import check_window
from adjudication.releases.tasks import start_freezing, start_importing
from adjudication.review.visibility import EVERYTHING, reveal
from cases.checks.findings import Check
from cases.revisions import active_cases, published_cases
from cases.text_search.gate import within_a_request
from projects import audit
from projects.access import for_roles
from projects.forms import check_upload_size
from projects.models import Member, Role
from projects.transactions import writing
from scoring.dates import PublicationWindow
from scoring.errors import InputError


class ReleaseForm(forms.Form):
    version = forms.CharField(max_length=40, help_text="For example 1.0. A release never changes.")
    public = forms.BooleanField(
        required=False,
        help_text="For publication: without rulings' reasons, times or the sources' own fields.",
    )
    provisional = forms.BooleanField(
        required=False, help_text="Unsettled cases go out with their proposals, marked as such."
    )
    dicom = forms.BooleanField(
        label="With DICOM",
        required=False,
        help_text="The full series, de-identified. Faces are not removed, so a public release needs a "
        "statement for each head volume.",
    )
    published_from = forms.CharField(
        required=False,
        max_length=40,
        help_text="For a rolling release: only the cases of this window, such as those newer than a model's "
        "training data. Write 2025-01-31, 2025-01 or 2025.",
    )
    published_to = forms.CharField(required=False, max_length=40)


class PlacementForm(forms.Form):
    part = forms.ChoiceField(label="From the next release on", choices=PARTS, initial=HELD_OUT)
    cases = forms.CharField(label="Case ids", required=False, strip=False, help_text="With commas between.")
    at_random = forms.IntegerField(label="Or draw this many at random", required=False, min_value=1)
    reason = forms.CharField(
        max_length=LONGEST_REASON, required=False, help_text="Needed to leave cases out."
    )


class UploadForm(forms.Form):
    file = forms.FileField(validators=[check_upload_size])


def _page(
    request: HttpRequest, me: Member, window: PublicationWindow = NO_WINDOW, **bound: forms.Form
) -> HttpResponse:
    project, statement = me.project, statement_of(me.project)
    placed = placed_cases(project)
    found = readiness(me, window)
    unlicensed = {
        case["case_id"]
        for each in found["obstacles"]
        if each.kind == Check.MISSING_LICENCE
        for case in each.cases
    }
    context: dict[str, Any] = {
        "form": ReleaseForm(),
        "placing": PlacementForm(auto_id="placing-%s"),
        "stating": StatementForm(shown=statement),
        "has_ethics": bool(statement["ethics"]),
        "placed": [{"part": PARTS[part], "case": case} for part, case in placed],
        "placed_version": placements_version(placed),
        "exported_count": active_cases(project).count() - len(placed),
        "is_empty": not published_cases(project).exists(),
        "exported": EXPORTED,
        "releases": release_history(project),
        "unlicensed": [pk for key, pk in active_cases(project).values_list("key", "pk") if key in unlicensed][
            :MOST_IN_A_FORM
        ],
        "published": in_words(window),
    }
    return render(request, "releases/releases.html", context | found | search_context(me) | bound)


@for_roles(Role.LEAD)
def releases(request: HttpRequest, me: Member) -> HttpResponse:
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


def zip_response(me: Member, release: Release) -> StreamingHttpResponse:
    check_images(release, within_a_request())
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
    try:
        return zip_response(me, release)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("releases", me.project.slug)
