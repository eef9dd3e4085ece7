"""Bringing the database up to this version of Workup."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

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
        plan = executor.migration_plan(loader.graph.leaf_nodes())
        if not connection.introspection.table_names():
            _create_tables([migration for migration, _ in plan])
        elif plan:
            call_command("migrate", verbosity=0, skip_checks=True)


def _create_tables(migrations: list[Migration]) -> None:
    """Straight from the models, in a tenth of the time that replaying their history takes.

    So a migration must not add rows to an empty database. A test compares the two ways.
    """
    applied = MigrationRecorder.Migration
    with connection.schema_editor() as editor:
        editor.create_model(applied)
        for model in apps.get_models():
            editor.create_model(model)
        applied.objects.bulk_create(applied(app=each.app_label, name=each.name) for each in migrations)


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
