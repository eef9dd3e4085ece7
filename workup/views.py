from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from projects.access import signed_in
from projects.forms import ProjectForm
from projects.membership import PEOPLE, may_create_projects


@never_cache
def home(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    memberships = [
        member
        for member in user.memberships.select_related("project").order_by("project")
        if member.has(*PEOPLE)
    ]
    may_create = may_create_projects(user)
    if len(memberships) == 1 and not may_create:
        return redirect("project", memberships[0].project.slug)
    context = {"memberships": memberships, "may_create": may_create, "form": ProjectForm()}
    context["closed"] = user.memberships.exclude(same_as=None)
    return render(request, "home.html", context)
