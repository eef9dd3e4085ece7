"""Transactions that behave alike on SQLite and PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper as SQLite
from django.db.models import F

from projects.models import Project


@contextmanager
def writing(project: Project) -> Iterator[None]:
    """One writer at a time for this project. Keep the block short: on SQLite everyone waits."""
    with transaction.atomic():
        Project.objects.select_for_update(no_key=True).values_list("pk").get(pk=project.pk)
        yield


@contextmanager
def snapshot() -> Iterator[None]:
    """Read one consistent state of the database, without holding up those who write."""
    if connection.in_atomic_block:
        yield
        return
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


def count_change(project: Project) -> int:
    """Raise the project's change counter, and return it. Call this inside ``writing``."""
    Project.objects.filter(pk=project.pk).update(change_count=F("change_count") + 1)
    project.refresh_from_db(fields=["change_count"])
    return project.change_count
