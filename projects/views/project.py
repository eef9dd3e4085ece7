"""Creating a project, and its pages of jobs."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from projects import jobs
from projects.access import for_roles, signed_in
from projects.forms import ProjectForm
from projects.membership import MANAGERS, create_project, may_create_projects, slug_for
from projects.models import Member
from projects.workers import has_worker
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
                slug=form.cleaned_data["slug"] or slug_for(name), name=name, lead=user, ask_lesion=True
            )
        except InputError as error:
            form.add_error("slug", str(error))
        else:
            return redirect("imports", project.slug)
    return render(request, "projects/new_project.html", {"form": form})


@for_roles(*MANAGERS)
def job_list(request: HttpRequest, me: Member) -> HttpResponse:
    page = Paginator(jobs.jobs_for(me), 50).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "is_moving": not all(each.has_ended for each in page),
        "has_worker": has_worker(),
    }
    template = "projects/_jobs.html" if request.headers.get("HX-Request") else "projects/jobs.html"
    return render(request, template, context)


@for_roles(*MANAGERS)
def job(request: HttpRequest, me: Member, job_id: int) -> HttpResponse:
    """Only for whoever started it: an error may quote their file, and so a model's name."""
    found = get_object_or_404(me.project.jobs, pk=job_id, started_by=me)
    template = "projects/_job.html" if request.headers.get("HX-Request") else "projects/job.html"
    return render(request, template, {"job": found})


@for_roles(*MANAGERS)
@require_POST
def act_on_job(request: HttpRequest, me: Member, job_id: int, action: str) -> HttpResponse:
    found = get_object_or_404(jobs.jobs_for(me), pk=job_id)
    try:
        jobs.ACTIONS[action](found, by=me)
    except InputError as error:
        messages.error(request, str(error))
    if "from_list" in request.POST or found.started_by != me:
        return redirect("jobs", me.project.slug)
    return redirect("job", me.project.slug, job_id)
