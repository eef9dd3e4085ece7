"""Creating a project."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify

from projects.access import signed_in
from projects.forms import ProjectForm
from projects.membership import create_project, may_create_projects
from scoring.errors import InputError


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
