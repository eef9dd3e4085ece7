"""The `workup` command's entry point, which turns whatever stops a command into one message."""

import atexit
import io
import os
import signal
import sqlite3
import sys
import threading


def main() -> None:
    # Before anything imports `fcntl`: locks and supervision use POSIX calls.
    if sys.platform == "win32":
        sys.exit("On Windows, Workup needs WSL. Run `wsl --install`, and set Workup up inside WSL.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "workup.settings"
    # A terminal that lacks a character should show an escape, and not stop the command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Registered first, so that it runs after every other handler.
    atexit.register(_leave_at_once, is_done := threading.Event())
    try:
        try:
            _run(sys.argv[1:])
        finally:
            # Here, so that a closed pipe is noticed before the interpreter's own last flush.
            sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        sys.exit(128 + signal.SIGPIPE)
    except KeyboardInterrupt:
        sys.stderr.write("Stopped.\n")
        sys.exit(128 + signal.SIGINT)
    except OSError as error:
        if "--traceback" in sys.argv:
            raise
        _discard_output()
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"{place}{error.strerror or error}. Fix that, and try again.")
    # A script in the shell may count on Python to close its files.
    if "shell" not in sys.argv:
        is_done.set()


def _leave_at_once(is_done: threading.Event) -> None:
    """Python would take a third of a second to free each module and object."""
    if not is_done.is_set():
        return
    from django.db import connections

    connections.close_all()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def _run(arguments: list[str]) -> None:
    # Imported late, so that Ctrl-C while Django loads is handled too.
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import load_command_class
    from django.db import DatabaseError

    from scoring.errors import InputError
    from workup.usage import usage_text

    try:
        if text := usage_text(arguments):
            sys.stdout.write(text)
            return
        if arguments[0] == "verify_release":
            # It needs nothing of the site, which takes a fifth of a second to load.
            load_command_class("adjudication.releases", "verify_release").run_from_argv(
                ["workup", *arguments]
            )
            return
        from workup.dispatch import dispatch

        dispatch(arguments)
    except (InputError, ImproperlyConfigured, DatabaseError, sqlite3.DatabaseError) as error:
        if "--traceback" in arguments:
            raise
        of_database = isinstance(error, DatabaseError | sqlite3.DatabaseError)
        sys.exit(_database_message(error) if of_database else str(error))


def _database_message(error: Exception) -> str:
    from django.db import OperationalError

    from workup.home import home

    # Django wraps the driver's error. The low byte is SQLite's primary result code.
    code = getattr(error.__cause__ or error, "sqlite_errorcode", 0) & 0xFF
    damaged = "It is damaged. Bring a backup back with `workup restore FILE --force`."
    remedy = {
        sqlite3.SQLITE_FULL: "Free some disk space, and try again.",
        sqlite3.SQLITE_IOERR: "Check the disk and its free space, and try again.",
        sqlite3.SQLITE_BUSY: "Another program is writing to it. Try again when that has finished.",
        sqlite3.SQLITE_CORRUPT: damaged,
        sqlite3.SQLITE_NOTADB: damaged,
        sqlite3.SQLITE_CANTOPEN: "Check that you can write to it and to its folder.",
        sqlite3.SQLITE_READONLY: "Check that you can write to it and to its folder.",
    }.get(code, "Add --traceback to see where.")
    if isinstance(error, OperationalError) and not code:
        remedy = "Check that its server is running and has disk space, and that the address is right."
    place = "that DATABASE_URL names" if os.environ.get("DATABASE_URL") else f"in {home()}"
    return f"The database {place} failed: {' '.join(str(error).split())}. {remedy}"


def _discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
