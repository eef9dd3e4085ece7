"""Bringing the database up to this version's migrations."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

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
            if connection.vendor == "sqlite" and not loader.applied_migrations:
                executor.migrate(loader.graph.leaf_nodes(), state=_GrowingState())
            # After that, this only sends the signals that follow migrating.
            call_command("migrate", verbosity=0, skip_checks=True)


class _GrowingState(ProjectState):
    """After each operation Django makes the classes of all related models anew, which is most of the time
    that a new database takes. A new table, column or constraint changes no other model's SQL, so here the
    others wait for the next operation of another sort."""

    _is_adding = _has_added = False

    def add_model(self, *args: Any, **kwargs: Any) -> None:
        with self._adding():
            super().add_model(*args, **kwargs)

    def add_field(self, *args: Any, **kwargs: Any) -> None:
        with self._adding():
            super().add_field(*args, **kwargs)

    def add_index(self, *args: Any, **kwargs: Any) -> None:
        with self._adding():
            super().add_index(*args, **kwargs)

    def add_constraint(self, *args: Any, **kwargs: Any) -> None:
        with self._adding():
            super().add_constraint(*args, **kwargs)

    @contextmanager
    def _adding(self) -> Iterator[None]:
        # `is_delayed` has Django make every class anew before a migration runs Python.
        self._is_adding = self._has_added = self.is_delayed = True
        yield
        self._is_adding = False

    def _find_reload_model(self, app_label: str, model_name: str, delay: bool = False) -> Any:
        if self._is_adding:
            return {(app_label, model_name)}
        if self._has_added:
            self._has_added = False
            return set(self.models)
        return super()._find_reload_model(app_label, model_name, delay)  # type: ignore[misc]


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
