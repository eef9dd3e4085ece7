"""Transactions, locks and large reads that behave alike on SQLite and PostgreSQL."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from django.db import Error, OperationalError, connection, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper as SQLite
from django.db.models import F, QuerySet

from projects.models import Project

_locked: ContextVar[dict[int, dict[str, Any]]] = ContextVar("locked")
# Inside a snapshot, the writes that wait for its end.
_postponed: ContextVar[list[tuple[Project, Callable[[], object]]] | None] = ContextVar("postponed")
_PATIENCE_MS = 100


@contextmanager
def writing(project: Project) -> Iterator[None]:
    """One writer at a time for this project. Keep the block short: on SQLite everyone waits."""
    if while_locked(project) is not None:
        try:
            with transaction.atomic():
                yield
        except BaseException:
            # It may have been read from what is now undone.
            _locked.get()[project.pk].clear()
            raise
        return
    with _in_turn():
        lock(project)
        earlier = _locked.set({**_locked.get({}), project.pk: {}})
        try:
            yield
        finally:
            _locked.reset(earlier)


def while_locked(project: Project) -> dict[str, Any] | None:
    """Inside ``writing``, a place for what nobody else can change meanwhile, so that it is read once."""
    return _locked.get({}).get(project.pk)


@contextmanager
def _in_turn() -> Iterator[None]:
    """A transaction. SQLite makes writers poll, up to 100 ms apart, which starves some. Here they queue.

    Whoever holds the door is next, so the writer who has just finished cannot slip back in first.
    """
    if connection.vendor != SQLite.vendor or connection.in_atomic_block:
        with transaction.atomic():
            yield
        return
    database = connection.settings_dict["NAME"]
    with Path(f"{database}-turn.lock").open("a") as turn:
        with Path(f"{database}-door.lock").open("a") as door:
            fcntl.flock(door, fcntl.LOCK_EX)
            fcntl.flock(turn, fcntl.LOCK_EX)
        with transaction.atomic():
            # Before whatever else follows the commit, which may want a turn of its own.
            transaction.on_commit(turn.close)
            yield


def lock(project: Project) -> None:
    """Until this transaction ends. Take several in the order of their keys. On SQLite it is held already."""
    if connection.vendor != SQLite.vendor and while_locked(project) is None:
        Project.objects.select_for_update(no_key=True).values_list("pk").get(pk=project.pk)


@contextmanager
def one_at_a_time(project: Project, work: str, waiting: Callable[[], None]) -> Iterator[None]:
    """For long work, across transactions. The lock ends with its process, so a killed one holds up nobody.

    ``waiting`` is called until the turn has come, and can raise to give up.
    """
    with (_file_lock if connection.vendor == SQLite.vendor else _session_lock)(
        f"{work}-{project.pk}"
    ) as take:
        while not take():
            waiting()
            time.sleep(0.1)
        yield


@contextmanager
def _file_lock(name: str) -> Iterator[Callable[[], bool]]:
    def take() -> bool:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False

    with Path(f"{connection.settings_dict['NAME']}-{name}.lock").open("a") as file:
        yield take


@contextmanager
def _session_lock(name: str) -> Iterator[Callable[[], bool]]:
    def call(function: str) -> bool:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}(hashtext(%s))", [f"workup.{name}"])
            return bool(cursor.fetchone()[0])

    try:
        yield lambda: call("pg_try_advisory_lock")
    finally:
        # A connection that was lost has let go already.
        with suppress(Error):
            call("pg_advisory_unlock")


def lock_blobs() -> None:
    """Nobody else claims or deletes a shared file until this transaction ends. Lock any project first."""
    if connection.vendor != SQLite.vendor:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext('workup.blobs'))")


@contextmanager
def snapshot() -> Iterator[None]:
    """Read one consistent state of the database, without holding up those who write."""
    if connection.in_atomic_block:
        yield
        return
    postponed: list[tuple[Project, Callable[[], object]]] = []
    _postponed.set(postponed)
    try:
        with _reading():
            yield
    finally:
        _postponed.set(None)
    for project, write in postponed:
        if not _try_writing(project, write):
            break


@contextmanager
def _reading() -> Iterator[None]:
    connection.ensure_connection()
    if connection.vendor != SQLite.vendor:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield
        return
    mode = connection.transaction_mode  # type: ignore[attr-defined]
    connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    try:
        with transaction.atomic():
            yield
    finally:
        connection.transaction_mode = mode  # type: ignore[attr-defined]


def write_if_free(project: Project, write: Callable[[], object]) -> None:
    """For a cache. It is written under the project's lock, after any snapshot, unless that means waiting."""
    if (postponed := _postponed.get(None)) is not None and connection.in_atomic_block:
        postponed.append((project, write))
    else:
        _try_writing(project, write)


def _try_writing(project: Project, write: Callable[[], object]) -> bool:
    try:
        with _impatient_transaction():
            lock(project)
            write()
    except OperationalError:
        return False
    return True


@contextmanager
def _impatient_transaction() -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.vendor != SQLite.vendor:
            with transaction.atomic():
                cursor.execute(f"SET LOCAL lock_timeout = {_PATIENCE_MS}")
                yield
                cursor.execute("SET LOCAL lock_timeout TO DEFAULT")
            return
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
        try:
            with transaction.atomic():
                yield
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")


def count_change(project: Project) -> int:
    """Raise the project's change counter, and return it. Call this inside ``writing``."""
    Project.objects.filter(pk=project.pk).update(change_count=F("change_count") + 1)
    project.refresh_from_db(fields=["change_count"])
    return project.change_count


def pages_of(rows: QuerySet[Any], *columns: Any, size: int) -> Iterator[list[tuple[Any, ...]]]:
    """Each row has its primary key, and then the columns. On PostgreSQL, ``iterator`` fetches all at once."""
    ordered = rest = rows.order_by("pk").values_list("pk", *columns)
    while page := list(rest[:size]):
        yield page
        rest = ordered.filter(pk__gt=page[-1][0])
