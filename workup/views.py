"""The routes that belong to no project: the list of one's projects, and those for monitors.

A monitor needs no login, and so is told only which part fails.
"""

import logging
import os
import shutil
from collections.abc import Callable

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.files.storage import default_storage
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from projects.access import signed_in
from projects.forms import ProjectForm
from projects.membership import PEOPLE, may_create_projects
from projects.models import Project
from projects.storage import UPLOADS
from projects.workers import has_worker
from workup.home import QUEUE

logger = logging.getLogger(__name__)
_LEAST_FREE_BYTES = 100 * 2**20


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


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        Project.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "database unavailable"}, status=503)
    return JsonResponse({"status": "ok"})


@login_not_required
@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    needed = {"database": _passes(_database), "storage": _passes(_storage)}
    # Readers can go on without these for a while, so a balancer should keep sending them here.
    wanted = {
        "disk": _passes(_disk),
        "broker": _passes(_broker),
        "worker": needed["database"] and _passes(has_worker),
    }
    status = "unavailable" if not all(needed.values()) else "ok" if all(wanted.values()) else "degraded"
    return JsonResponse(
        {"status": status, **needed, **wanted}, status=503 if status == "unavailable" else 200
    )


def _passes(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception:
        logger.warning("The readiness check %s failed", check.__name__, exc_info=True)
        return False


def _database() -> bool:
    Project.objects.exists()
    return True


def _storage() -> bool:
    """Listing fails if a bucket is missing, where asking for one file would only find none."""
    try:
        default_storage.listdir(UPLOADS)
    except FileNotFoundError:
        return default_storage.exists("")
    return True


def _disk() -> bool:
    return shutil.disk_usage(settings.WORKUP_HOME).free >= _LEAST_FREE_BYTES


def _broker() -> bool:
    if settings.CELERY_BROKER_URL.startswith("filesystem:"):
        return os.access(settings.WORKUP_HOME / QUEUE, os.W_OK)
    from projects.job_queue import app

    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0, timeout=2)
        return bool(connection.connected)
