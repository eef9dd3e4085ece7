"""The embedded database, read as a file: a backup must not depend on today's models."""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.conf import settings

from scoring.errors import InputError


def database_file() -> Path:
    database = settings.DATABASES["default"]
    if database["ENGINE"] != "django.db.backends.sqlite3":
        raise InputError(
            "Backup and restore work only on SQLite, and DATABASE_URL names another database. "
            "Use that database's own tools, and copy the data folder beside it."
        )
    return Path(str(database["NAME"])).resolve()


def copy_database(source: Path, target: Path) -> None:
    """One consistent state, even while others write."""
    with closing(_open(source)) as live, closing(sqlite3.connect(target)) as copy:
        live.backup(copy)
        # So that the copy is one file, with no write-ahead log beside it.
        copy.execute("PRAGMA journal_mode=DELETE")


def is_sound(database: Path) -> bool:
    try:
        with closing(_open(database)) as connection:
            return bool(connection.execute("PRAGMA quick_check").fetchall() == [("ok",)])
    except sqlite3.DatabaseError:
        return False


def applied_migrations(database: Path) -> list[str]:
    return sorted(f"{app}.{name}" for app, name in _rows(database, "django_migrations", "app, name"))


def project_count(database: Path) -> int:
    return len(_rows(database, "projects_project", "id"))


def is_unused(database: Path) -> bool:
    return not (project_count(database) or _rows(database, "projects_user", "id"))


def _rows(database: Path, table: str, columns: str) -> list[tuple[object, ...]]:
    with closing(_open(database)) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
            return []
        return connection.execute(f"SELECT {columns} FROM {table}").fetchall()


def _open(database: Path) -> sqlite3.Connection:
    """Never creates the file."""
    return sqlite3.connect(f"{database.as_uri()}?mode=rw", uri=True, timeout=30)
