"""The page for uploading cases, runs and spreadsheets of reads."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from adjudication.review.tasks import IMPORTS, start_import
from cases.revisions import published_cases
from projects.access import for_roles
from projects.forms import check_upload_size
from projects.membership import MANAGERS
from projects.models import Member


class UploadForm(forms.Form):
    what = forms.ChoiceField(choices=[(name, name) for name in IMPORTS])
    file = forms.FileField(validators=[check_upload_size])
    name = forms.CharField(max_length=200, required=False)


@for_roles(*MANAGERS)
def imports(request: HttpRequest, me: Member) -> HttpResponse:
    if request.method == "POST":
        form = UploadForm(request.POST, request.FILES)
        if form.is_valid():
            return redirect("job", me.project.slug, start_import(me, **form.cleaned_data).pk)
        messages.error(request, " ".join(str(error) for errors in form.errors.values() for error in errors))
    context = {
        "has_cases": published_cases(me.project).exists(),
        "jobs": me.project.jobs.filter(started_by=me).order_by("-pk")[:10],
    }
    return render(request, "review/imports.html", context)


routes = [path("import/", imports, name="imports")]
