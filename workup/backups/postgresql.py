"""Copying between PostgreSQL and an SQLite file, so that one backup format serves both.

The tables are those of the migrations that the source has had, which may be fewer than today's.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.management.color import no_style
from django.db import DataError, connection, connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations import RunPython
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState

from projects.progress import Progress, counted
from projects.transactions import pages_of, snapshot
from scoring.errors import InputError

_BATCH = 500


def copy_out(target: Path, progress: Progress) -> None:
    """One consistent state, even while others write."""
    with _opened(target) as file, snapshot():
        _copy(connection, file, progress)


def copy_in(source: Path, progress: Progress) -> None:
    """Replaces all of Workup's tables in one transaction."""
    with _opened(source) as file, transaction.atomic(), connection.cursor() as cursor:
        # They have the names that the database's own migrations gave them, which may not be today's.
        loader = MigrationLoader(connection)
        state = loader.project_state(list(loader.applied_migrations))
        for table in (*_tables_of(state), MigrationRecorder.Migration._meta.db_table):
            cursor.execute(f"DROP TABLE IF EXISTS {connection.ops.quote_name(table)} CASCADE")
        for statement in connection.ops.sequence_reset_sql(no_style(), _copy(file, connection, progress)):
            cursor.execute(statement)


def holds_data() -> bool:
    if strangers := set(MigrationRecorder(connection).applied_migrations()) - set(
        MigrationLoader(None).graph.nodes
    ):
        raise InputError(
            f"The database has the migration {'.'.join(min(strangers))}, which this Workup does not know. "
            "Restore into a new database."
        )
    with connection.cursor() as cursor:
        for table in {"projects_project", "projects_user"}.intersection(
            connection.introspection.table_names()
        ):
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                return True
    return False


def is_in_use() -> bool:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() "
            "AND usename = current_user AND backend_type = 'client backend'"
        )
        return bool(cursor.fetchone())


@contextmanager
def _opened(file: Path) -> Iterator[BaseDatabaseWrapper]:
    given = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(file)}
    # It is a scratch file, and the archive is what goes to disk.
    given_settings = {"default": {**given, "OPTIONS": {"init_command": "PRAGMA synchronous=OFF"}}}
    connections.settings["backup"] = connections.configure_settings(given_settings)["default"]
    try:
        yield connections["backup"]
    finally:
        connections["backup"].close()
        del connections["backup"], connections.settings["backup"]


def _copy(
    source: BaseDatabaseWrapper, target: BaseDatabaseWrapper, progress: Progress
) -> list[type[models.Model]]:
    tables = _create_tables(target, MigrationRecorder(source).applied_migrations())
    with transaction.atomic(target.alias), target.cursor() as cursor:
        # Foreign keys are checked at the end, so the order does not matter. Migrations turn that off.
        if target.vendor == "postgresql":
            cursor.execute("SET CONSTRAINTS ALL DEFERRED")
        for model in counted(tables, "Copying the database", progress):
            try:
                _copy_rows(model, source, target)
            except DataError as error:
                raise InputError(
                    f"PostgreSQL cannot hold a row of {model._meta.db_table}: {str(error).splitlines()[0]}. "
                    "Its tables are as they were. Go on with SQLite, or correct that row."
                ) from None
    return tables


def _create_tables(
    target: BaseDatabaseWrapper, applied: Collection[tuple[str, str]]
) -> list[type[models.Model]]:
    executor = MigrationExecutor(target)
    if newer := set(applied) - set(executor.loader.graph.nodes):
        raise InputError(
            f"The database has the migration {'.'.join(min(newer))}. Use the Workup that made it."
        )
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in everything if (step[0].app_label, step[0].name) in applied]
    # The new tables have no rows to change, and a step that names no database would change the site's own.
    for migration, _ in plan:
        kept = [each for each in migration.operations if not isinstance(each, RunPython)]
        migration.operations = kept  # type: ignore[misc]
    return list(_tables_of(executor.migrate([], plan=plan)).values())


def _tables_of(state: ProjectState) -> dict[str, type[models.Model]]:
    """While a model moves between apps, both have it."""
    return {model._meta.db_table: model for model in state.apps.get_models(include_auto_created=True)}


def _copy_rows(model: type[models.Model], source: BaseDatabaseWrapper, target: BaseDatabaseWrapper) -> None:
    """In plain SQL, since saving a model would give its dates anew."""
    fields, quote = model._meta.concrete_fields, target.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    insert = (
        f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    )
    stored = model._base_manager.using(source.alias).all()
    with target.cursor() as cursor:
        for page in pages_of(stored, *(field.attname for field in fields), size=_BATCH):
            values = (zip(fields, row, strict=True) for _, *row in page)
            cursor.executemany(insert, [[f.get_db_prep_save(v, target) for f, v in row] for row in values])
