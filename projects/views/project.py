"""Creating a project, and its protocol."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify

from projects.access import for_roles, signed_in
from projects.forms import ProjectForm
from projects.membership import create_project, may_create_projects
from projects.models import Member, Role
from projects.protocol_form import ProtocolForm
from projects.protocols import current_protocol, set_protocol
from projects.transactions import writing
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings


def new_project(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    if not may_create_projects(user):
        raise PermissionDenied("Only the site's owner and the leads of its projects can create one.")
    form = ProjectForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        name = form.cleaned_data["name"]
        try:
            project = create_project(
                slug=form.cleaned_data["slug"] or slugify(name)[:60], name=name, lead=user
            )
        except InputError as error:
            form.add_error("slug", str(error))
        else:
            return redirect("imports", project.slug)
    return render(request, "projects/new_project.html", {"form": form})


@for_roles(Role.LEAD)
def protocol(request: HttpRequest, me: Member) -> HttpResponse:
    shown = current_protocol(me.project).settings.model_dump(mode="json")
    form = ProtocolForm(request.POST if request.method == "POST" else None, shown=shown)
    if form.is_valid() and (outcome := _save_protocol(form, me)):
        messages.success(request, outcome)
        return redirect("protocol", me.project.slug)
    versions = me.project.protocols.select_related("created_by").order_by("-version")
    return render(request, "projects/protocol.html", {"form": form, "versions": versions})


def _save_protocol(form: ProtocolForm, me: Member) -> str:
    """Says what happened, or nothing if the form has a problem to show."""
    with writing(me.project):
        current = current_protocol(me.project)
        if (values := form.merged_with(current.settings.model_dump(mode="json"))) is None:
            return ""
        settings = ProtocolSettings.model_validate(values)
        saved = set_protocol(me.project, settings, by=me, reason=form.cleaned_data["reason"])
    return "Nothing changed." if saved == current else f"Version {saved.version} is in force."
