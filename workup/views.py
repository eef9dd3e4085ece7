from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from projects.access import signed_in
from projects.membership import PEOPLE, may_create_projects
from projects.models import Project


@never_cache
def home(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    memberships = [member for member in user.memberships.select_related("project") if member.has(*PEOPLE)]
    may_create = may_create_projects(user)
    if len(memberships) == 1 and not may_create:
        return redirect("project", memberships[0].project.slug)
    return render(request, "home.html", {"memberships": memberships, "may_create": may_create})


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        Project.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "database unavailable"}, status=503)
    return JsonResponse({"status": "ok"})
