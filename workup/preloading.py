"""Loading the usual pages' code in the background, once somebody is signed in.

A site that nobody uses stays small, and its start waits for none of this.
"""

import threading
from contextlib import closing, suppress
from datetime import timedelta
from typing import Any, cast

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.signals import request_started
from django.db import DatabaseError, connection
from django.template.loader import get_template
from django.urls import resolve, reverse
from django.utils import timezone

from cases.benchmark_types import REGISTRY, benchmark_type
from projects.code_version import code_version
from projects.lazy_views import LazyView, importing
from projects.models import Project

_PAGES = ("project", "start-reading", "results", "checks", "cases")
_TEMPLATES = ["base.html", "shell.html", "results/home.html", "curation/checks.html", "review/room.html"]
# A template is compiled without those that it includes.
_TEMPLATES += ["results/_primer.html", "results/_preparation.html", "results/_statuses.html"]
# So that the first request to a new process has it to itself.
_DELAY_SECONDS = 0.5
_once = threading.Lock()


def preload_when_used() -> None:
    request_started.connect(_on_request)
    after_start = threading.Timer(_DELAY_SECONDS, _after_a_restart)
    after_start.daemon = True
    after_start.start()


def _on_request(environ: dict[str, Any], **_: object) -> None:
    if f"{settings.SESSION_COOKIE_NAME}=" in environ.get("HTTP_COOKIE", ""):
        _start()


def _after_a_restart() -> None:
    # A session is saved as it is used, which moves its expiry.
    life = timedelta(seconds=settings.SESSION_COOKIE_AGE) - timedelta(minutes=settings.WORKUP_IDLE_MINUTES)
    with closing(connection), suppress(DatabaseError):
        if Session.objects.filter(expire_date__gt=timezone.now() + life).exists():
            _start()


def _start() -> None:
    request_started.disconnect(_on_request)
    if _once.acquire(blocking=False):
        threading.Thread(target=preload, name="preloading", daemon=True).start()


def preload() -> None:
    for name in _PAGES:
        cast(LazyView, resolve(reverse(name, args=["any"])).func).view  # noqa: B018
    with importing:
        # The checks' titles come from every kind.
        kinds = {name: benchmark_type(name) for name in REGISTRY}
        for name in kinds.keys() & _kinds_in_use():
            kinds[name].pages  # noqa: B018
        for name in _TEMPLATES:
            get_template(name)
    code_version()


def _kinds_in_use() -> set[str]:
    with closing(connection), suppress(DatabaseError):
        return set(Project.objects.values_list("kind", flat=True))
    return set()
