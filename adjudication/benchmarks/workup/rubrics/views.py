"""The page on which a project's template of rubrics is edited."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.benchmarks.workup.rubrics import template, versions
from cases.revisions import benchmark_of
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from projects.transactions import writing
from projects.versions import MergingForm
from scoring.errors import InputError
from scoring.wording import count_of


class TemplateForm(MergingForm):
    def __init__(self, data: Mapping[str, Any] | None, shown: Mapping[str, str]) -> None:
        super().__init__(data, shown=shown)
        for name in template.DEFAULT:
            self.fields[name] = forms.CharField(
                label=template.label_of(name),
                required=False,
                max_length=template.LONGEST,
                widget=forms.Textarea({"rows": 1}),
            )

    def typed(self) -> dict[str, Any]:
        return template.checked(self.cleaned_data)

    def rubrics(self) -> dict[str, list[tuple[str, forms.BoundField, forms.BoundField]]]:
        return {
            of: [(grade, self[f"{of}_{grade}"], self[f"{of}_{grade}_examples"]) for grade in "3210"]
            for of in template.RUBRICS
        }


@for_roles(*MANAGERS)
def rubric_template(request: HttpRequest, me: Member) -> HttpResponse:
    if benchmark_of(me.project).case_record is not WorkupCase:
        raise Http404
    _, texts = versions.current_template(me.project)
    form = TemplateForm(request.POST if request.method == "POST" else None, texts)
    is_preview = "HX-Request" in request.headers
    try:
        if form.is_valid():
            texts = form.typed()
            if not is_preview and (followed := _save(form, me)) is not None:
                drafts = f" The proposed rubrics of {count_of(followed, 'draft')} follow it." * bool(followed)
                messages.success(request, f"The template is saved.{drafts}")
                return redirect("rubric-template", me.project.slug)
    except InputError as error:
        form.add_error(None, str(error))
    context = {
        "form": form,
        "preview": versions.preview(me.project, texts),
        "placeholders": template.PLACEHOLDERS,
        "example": versions.EXAMPLE,
        "versions": me.project.rubric_templates.select_related("member").order_by("-number")[:20],
    }
    return render(request, f"workup/{'_template_preview' if is_preview else 'rubric_template'}.html", context)


def _save(form: TemplateForm, me: Member) -> int | None:
    with writing(me.project):
        version, current = versions.current_template(me.project)
        merged = form.merged_with(current)
        return None if merged is None else versions.save_template(merged, by=me, seen=version)
