import errno
import os
import socket
import sys
from argparse import ArgumentTypeError
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.core.files.storage import Storage, default_storage
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connection

from projects.authentication.second_factor import encrypt_keys_anew
from projects.faults import StorageDeniedError
from projects.invitations import first_account_path
from projects.models import Project
from projects.storage import UPLOADS
from projects.workers import pulse_file
from scoring.errors import InputError
from scoring.wording import count_of
from workup import environment
from workup.home import serving
from workup.supervisor import Launch, OnCall, Program, hand_over


class Command(BaseCommand):
    help = "Serve the site on 127.0.0.1 and run a worker, until Ctrl-C."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--demo", action="store_true", help="Add a synthetic project, with sign-in links."
        )
        parser.add_argument("--port", type=_port_number, default=8000, help="By default 8000.")

    def handle(self, *args: Any, port: int, demo: bool, **options: Any) -> None:
        host = environment.host()
        programs = [_web_server(host, port), *_workers()]
        with ExitStack() as held:
            try:
                held.enter_context(serving())
            except BlockingIOError:
                raise CommandError(
                    f"Workup is already running on {settings.WORKUP_HOME}. "
                    "Stop it first, or set WORKUP_HOME to another folder."
                ) from None
            _require_free(host, port)
            _check_broker()
            check_permissions(default_storage)
            unreadable = encrypt_keys_anew()
            demo_paths = _seed_demo() if demo else {}
            # Again, since seeding takes a while.
            _require_free(host, port)
            reached_at = {"0.0.0.0": "127.0.0.1"}.get(host, host)
            greeting = _greeting(f"http://{reached_at}:{port}", demo_paths, unreadable)
            if _worker_can_rest():
                programs[-1] = _on_call(programs[-1])
            connection.close()
            hand_over(Launch(programs, reached_at, port, greeting))


def _port_number(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 65535):
        raise ArgumentTypeError("give a number from 1 to 65535")
    return int(text)


def _require_free(host: str, port: int) -> None:
    """Granian would not complain: it shares a port with any other server that allows that."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError as error:
            busy = error.errno == errno.EADDRINUSE
            problem = "is already in use" if busy else f"cannot be used ({error.strerror})"
            raise CommandError(f"Port {port} {problem}. Choose another with --port.") from None


def _check_broker() -> None:
    if hasattr(settings, "CELERY_BROKER_USE_SSL"):
        # Imported late, since this process needs Celery for nothing else.
        from workup.celery import app, check_certificate

        check_certificate(app)


def _seed_demo() -> dict[str, str]:
    # Imported late, since the importers and the drawing code slow every other start.
    from projects.commands import terminal_progress
    from workup.demo.seeding import seed_demo

    with terminal_progress() as progress:
        return seed_demo(progress)


def _greeting(own_address: str, demo_paths: dict[str, str], unreadable_keys: int) -> str:
    base = settings.WORKUP_URL or own_address
    lines = [f"Workup is ready at {base}/ (Ctrl-C stops it)", f"Its data is in {settings.WORKUP_HOME}"]
    if unreadable_keys:
        lines += [
            "",
            f"The secret key has changed, so the apps' codes of {count_of(unreadable_keys, 'account')} "
            "no longer work. Start once with the earlier key in WORKUP_OLD_SECRET_KEY. "
            "If it is lost, they can sign in with a recovery code, "
            "or you can run `workup reset_two_step USERNAME`.",
        ]
    if path := first_account_path():
        lines += ["", f"Create the lead's account (this link works once): {base}{path}"]
    if demo_paths:
        lines += ["", "The demo's cases are synthetic, and its runs and reads are simulated. Sign in as:"]
        lines += [f"  {role}: {base}{path}" for role, path in demo_paths.items()]
    return "\n".join(lines)


def _web_server(host: str, port: int) -> Program:
    processes = environment.whole_number("WORKUP_WEB_PROCESSES", 1, 1, 64)
    options = f"--interface wsgi --host {host} --port {port} --blocking-threads 8 --no-ws --log-level error"
    if processes > 1:
        # The others then go on serving when one dies.
        options += f" --workers {processes} --respawn-failed-workers"
    return _python_program("web server", f"granian {options} --factory workup.wsgi:served")


def _workers() -> list[Program]:
    return [_worker()] * environment.whole_number("WORKUP_WORKERS", 1, 0, 64)


def _worker() -> Program:
    # Threads, because an open SQLite connection must not cross a fork.
    options = "--pool threads --concurrency 2 --without-gossip --without-mingle --without-heartbeat"
    program = _python_program("worker", f"celery --quiet --app workup.celery worker {options}")
    # Django's checks would load every page's code, which the worker never runs.
    variables = {**program.environment, "CELERY_SKIP_CHECKS": "1"}
    # Celery's log goes to standard error. Its standard output has only greetings and farewells.
    return replace(program, environment=variables, shows_stdout=False, gives_way=True)


def _worker_can_rest() -> bool:
    is_embedded = connection.vendor == "sqlite" and settings.CELERY_BROKER_URL.startswith("filesystem:")
    return is_embedded and not os.environ.get("WORKUP_WORKERS", "").strip()


def _on_call(worker: Program) -> Program:
    database = Path(connection.settings_dict["NAME"]).resolve()
    on_call = OnCall(
        str(database), str(pulse_file()), str(settings.WORKUP_QUARANTINE), Project.objects.exists()
    )
    return replace(worker, on_call=on_call)


def _python_program(name: str, arguments: str) -> Program:
    variables = os.environ | {"WORKUP_HOME": str(settings.WORKUP_HOME)}
    if connection.vendor == "sqlite" and variables.get("DATABASE_URL"):
        database = Path(connection.settings_dict["NAME"]).resolve()
        variables["DATABASE_URL"] = f"sqlite:///{quote(str(database))}"
    # Both import from their working folder first, so it must hold this copy of Workup and no stray modules.
    folder = Path(__file__).resolve().parents[3]
    return Program(name, [sys.executable, "-m", *arguments.split()], folder, variables)


def check_permissions(storage: Storage) -> None:
    # A store that is only away may soon be back.
    with suppress(OSError):
        try:
            storage.listdir(UPLOADS)
            storage.exists(f"{UPLOADS}/absent")
        except StorageDeniedError as error:
            raise InputError(f"{error.strerror}. Grant that, and start again.") from None
