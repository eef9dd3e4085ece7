"""The page of a project's protocol."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from adjudication.review.forms import ProtocolForm, form_values
from cases.revisions import benchmark_of
from projects.access import for_roles
from projects.models import Member, Project, Role
from projects.protocols import current_protocol, set_protocol
from projects.transactions import writing
from scoring.judge_names import JURY
from scoring.protocol import ProtocolSettings


@for_roles(Role.LEAD)
def protocol(request: HttpRequest, me: Member) -> HttpResponse:
    shown = form_values(current_protocol(me.project).settings)
    form = ProtocolForm(
        benchmark_of(me.project), request.POST if request.method == "POST" else None, shown=shown
    )
    form.offer_judges(_own_judges(me.project))
    if form.is_valid() and (outcome := _save_protocol(form, me)):
        messages.success(request, outcome)
        return redirect("protocol", me.project.slug)
    versions = me.project.protocols.select_related("created_by").order_by("-version")
    own = current_protocol(me.project).settings.questions
    return render(request, "review/protocol.html", {"form": form, "own_questions": own, "versions": versions})


def _own_judges(project: Project) -> list[str]:
    latest = {each.key: each for each in project.llm_judges.order_by("pk")}
    names = sorted(key for key, each in latest.items() if key != "llm" and not each.withdrawn_because)
    has_jury = JURY in names or sum(name.startswith("llm:") for name in names) > 1
    return [name for name in names if name != JURY] + [JURY] * has_jury


def _save_protocol(form: ProtocolForm, me: Member) -> str:
    """Says what happened, or nothing if the form has a problem to show."""
    with writing(me.project):
        current = current_protocol(me.project)
        if (values := form.merged_with(form_values(current.settings))) is None:
            return ""
        settings = ProtocolSettings.model_validate(values)
        saved = set_protocol(me.project, settings, by=me, reason=form.cleaned_data["reason"])
    return "Nothing changed." if saved == current else f"Version {saved.version} is in force."
