"""Transactions, locks and large reads that behave alike on SQLite and PostgreSQL.

SQLite has one writer at a time. On PostgreSQL the locks are advisory, since those are granted in turn: a
stream of readers who shared a row's lock could keep a writer waiting for ever.
"""

import fcntl
import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from django.db import Error, OperationalError, connection, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper as SQLite
from django.db.models import F, QuerySet

from projects.models import Member, Project


@dataclass(frozen=True)
class _Held:
    """What this transaction has locked of one project."""

    is_whole: bool = False
    member: int | None = None
    cases: frozenset[int] = frozenset()
    known: dict[str, Any] = field(default_factory=dict)


_held: ContextVar[dict[int, _Held]] = ContextVar("held")
# Inside a snapshot, the writes that wait for its end.
_postponed: ContextVar[list[tuple[Project, Callable[[], object]]] | None] = ContextVar("postponed")
_PATIENCE_MS = 100
_OUT_OF_ORDER = "This could deadlock. Lock the whole project, or else one member and then all cases at once."


@contextmanager
def writing(project: Project) -> Iterator[None]:
    """The only writer for this project. Keep the block short, since every reader's request waits."""
    held = _held_of(project)
    with _holding(project, held or _Held(is_whole=True)):
        if not held:
            _take(f"project-{project.pk}")
        elif not held.is_whole:
            raise RuntimeError(_OUT_OF_ORDER)
        yield


@contextmanager
def writing_part(
    project: Project, *, member: Member | None = None, cases: Collection[int] = ()
) -> Iterator[None]:
    """Beside those who write for other members and cases, and never beside ``writing``.

    A member's lock covers their reads and exposures. A case's covers its judgements, its caches and the
    places on its questions. An inner block may add the cases, or ask again for what is held.
    """
    held, names = _held_of(project), []
    now = held or _Held()
    if member and not now.is_whole and member.pk != now.member:
        if now.member or now.cases:
            raise RuntimeError(_OUT_OF_ORDER)
        now = replace(now, member=member.pk)
        names.append(f"member-{member.pk}")
    if not now.is_whole and not now.cases.issuperset(cases):
        if now.cases:
            raise RuntimeError(_OUT_OF_ORDER)
        now = replace(now, cases=frozenset(cases))
        names += [f"case-{pk}" for pk in sorted(now.cases)]
    with _holding(project, now):
        _take(*names, sharing=None if held else project)
        yield


@contextmanager
def _holding(project: Project, held: _Held) -> Iterator[None]:
    earlier = _held.get({})
    try:
        with _in_turn():
            _held.set({**earlier, project.pk: held})
            try:
                yield
            finally:
                _held.set(earlier)
    except BaseException:
        # It may have been read from what is now undone.
        held.known.clear()
        raise


def _held_of(project: Project) -> _Held | None:
    return _held.get({}).get(project.pk)


def holds_whole(project: Project) -> bool:
    return bool((held := _held_of(project)) and held.is_whole)


def while_locked(project: Project) -> dict[str, Any] | None:
    """Inside ``writing`` or ``writing_part``, a place for what nobody else can change, to read it once."""
    return held.known if (held := _held_of(project)) else None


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


class GaveWayError(Exception):
    """Someone else wanted to write."""


@contextmanager
def giving_way() -> Iterator[None]:
    """Inside ``writing``, for work that can be dropped: its next query raises once another writer waits."""
    due = time.monotonic()

    def look(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        nonlocal due
        # What undoes the work must get through.
        if time.monotonic() >= due and sql.startswith(("SELECT", "INSERT", "UPDATE")):
            due = math.inf
            if _is_waited_for():
                raise GaveWayError
            due = time.monotonic() + 0.02
        return execute(sql, *rest)

    with connection.execute_wrapper(look):
        yield


def _is_waited_for() -> bool:
    if connection.vendor != SQLite.vendor:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            )
            return cursor.fetchone() is not None
    with Path(f"{connection.settings_dict['NAME']}-door.lock").open("a") as door, suppress(BlockingIOError):
        fcntl.flock(door, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return False
    return True


def lock(project: Project) -> None:
    """As ``writing``, until this transaction ends. Take several in the order of their keys."""
    if not (held := _held_of(project)):
        _take(f"project-{project.pk}")
    elif not held.is_whole:
        raise RuntimeError(_OUT_OF_ORDER)


def lock_audit_trail(project: Project) -> None:
    """Until this transaction ends. Inside ``writing_part``, no other lock may be taken after it."""
    if (held := _held_of(project)) and not held.is_whole:
        _take(f"audit-{project.pk}")
    else:
        lock(project)


def _take(*names: str, sharing: Project | None = None) -> None:
    """In this order, until the transaction ends. On SQLite the transaction itself is the lock."""
    if connection.vendor == SQLite.vendor or not (names or sharing):
        return
    modes = [("_shared", f"project-{sharing.pk}")] if sharing else []
    modes += [("", name) for name in names]
    calls = ", ".join(f"pg_advisory_xact_lock{mode}(hashtextextended(%s, 0))" for mode, _ in modes)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {calls}", [f"workup.{name}" for _, name in modes])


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
    _take("blobs")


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
    """For a cache. Written after any snapshot and never beside ``writing``, unless that means waiting."""
    if (postponed := _postponed.get(None)) is not None and connection.in_atomic_block:
        postponed.append((project, write))
    else:
        _try_writing(project, write)


def _try_writing(project: Project, write: Callable[[], object]) -> bool:
    try:
        with _impatient_transaction():
            _take(f"caches-{project.pk}", sharing=project)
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
        # To find that nothing is left, a filter on text would read the remaining rows a second time.
        if len(page) < size:
            return
        rest = ordered.filter(pk__gt=page[-1][0])
