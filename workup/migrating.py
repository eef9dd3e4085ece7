"""Bringing the database up to this version's migrations."""

import pkgutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from scoring.errors import InputError
from workup import home


def migrate_if_needed() -> None:
    with home.setup_lock(), _alone_on_postgresql():
        # Loading the migrations takes ten times as long as listing them.
        if _migration_files() == MigrationRecorder(connection).applied_migrations().keys():
            return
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
        if not (plan := executor.migration_plan(loader.graph.leaf_nodes())):
            return
        if connection.vendor == "sqlite" and not connection.introspection.table_names():
            _create_tables(migration for migration, _ in plan)
            return
        with _while_nothing_serves():
            if sys.stderr.isatty():
                sys.stderr.write("Preparing the database. This is needed once for each version.\n")
            call_command("migrate", verbosity=0, skip_checks=True)


@contextmanager
def _while_nothing_serves() -> Iterator[None]:
    """A site that still runs the earlier version would fail on the new tables, or write the old way."""
    with ExitStack() as held:
        try:
            held.enter_context(home.serving())
        except BlockingIOError:
            raise InputError(
                f"An earlier Workup is still running on {home.home()}, so its data was not upgraded. "
                "Stop `workup up`, and try again."
            ) from None
        yield


def _migration_files() -> set[tuple[str, str]]:
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    }


def _create_tables(migrations: Iterable[Migration]) -> None:
    """Straight from the models, since replaying the migrations takes seconds. A test compares the two."""
    with connection.schema_editor() as editor:
        editor.create_model(MigrationRecorder.Migration)
        for model in apps.get_models():
            editor.create_model(model)
        applied = (MigrationRecorder.Migration(app=each.app_label, name=each.name) for each in migrations)
        MigrationRecorder.Migration.objects.bulk_create(applied)
        emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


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
