"""Bringing the database up to this version of Workup."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from scoring.errors import InputError
from workup import home


def migrate_if_needed() -> None:
    with home.setup_lock(), _alone_on_postgresql():
        executor = MigrationExecutor(connection)
        loader = executor.loader
        newer = {key for key in loader.applied_migrations if key[0] in loader.migrated_apps} - set(
            loader.graph.nodes
        )
        if newer:
            raise InputError(
                f"The database is from a newer Workup: it has the migration {'.'.join(min(newer))}. "
                "Upgrade Workup, or restore a backup from before the upgrade."
            )
        if executor.migration_plan(loader.graph.leaf_nodes()):
            if sys.stderr.isatty():
                sys.stderr.write("Preparing the database. This is needed once for each version.\n")
            call_command("migrate", verbosity=0, skip_checks=True)


@contextmanager
def _alone_on_postgresql() -> Iterator[None]:
    """Commands with different data folders may share the database."""
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtext('workup.migrating'))")
    try:
        yield
    finally:
        # Which releases the lock.
        connection.close()
