"""The web server and the worker that `workup up` runs."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from django.conf import settings
from django.db import connection

from workup.environment import whole_number
from workup.supervisor import Program


def web_server(host: str, port: int) -> Program:
    processes = whole_number("WORKUP_WEB_PROCESSES", 1, 1, 64)
    options = f"--interface wsgi --host {host} --port {port} --blocking-threads 8 --no-ws --log-level error"
    if processes > 1:
        # The others then go on serving when one dies.
        options += f" --workers {processes} --respawn-failed-workers"
    return _python_program("web server", f"granian {options} workup.wsgi:application")


def workers() -> list[Program]:
    return [_worker()] * whole_number("WORKUP_WORKERS", 1, 0, 64)


def _worker() -> Program:
    # Threads, because an open SQLite connection must not cross a fork.
    options = "--pool threads --concurrency 2 --without-gossip --without-mingle --without-heartbeat"
    program = _python_program("worker", f"celery --quiet --app workup.celery worker {options}")
    # Django's checks would load every page's code, which the worker never runs.
    environment = {**program.environment, "CELERY_SKIP_CHECKS": "1"}
    # Celery's log goes to standard error. Its standard output has only greetings and farewells.
    return replace(program, environment=environment, shows_stdout=False, gives_way=True)


def _python_program(name: str, arguments: str) -> Program:
    environment = os.environ | {"WORKUP_HOME": str(settings.WORKUP_HOME)}
    if connection.vendor == "sqlite" and environment.get("DATABASE_URL"):
        database = Path(connection.settings_dict["NAME"]).resolve()
        environment["DATABASE_URL"] = f"sqlite:///{quote(str(database))}"
    # Both import from their working folder first, so it must hold this copy of Workup and no stray modules.
    folder = Path(__file__).resolve().parents[1]
    return Program(name, [sys.executable, "-m", *arguments.split()], folder, environment)
