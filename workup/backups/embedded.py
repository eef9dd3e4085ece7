"""An SQLite database, read as a file: a backup must not depend on today's models."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings

from projects.storage import blob_name


def database_file() -> Path | None:
    """None if the site's database is not SQLite."""
    database = settings.DATABASES["default"]
    return Path(str(database["NAME"])).resolve() if database["ENGINE"].endswith("sqlite3") else None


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


def files_needed(database: Path) -> set[str]:
    """The stored files that its rows name."""
    hashes = {sha256 for (sha256,) in _rows(database, "cases_image", "sha256")}
    for listings in _rows(database, "releases_release", "files, held_out_files"):
        hashes.update(*(json.loads(listing).values() for listing in listings))
    frames = {
        f"stacks/{project}/{sha256}/frame-{frame}"
        for project, sha256, data in _rows(database, "cases_stack", "project_id, sha256, data")
        for frame in range(len(json.loads(data)["frames"]))
    }
    keys = {name for (name,) in _rows(database, "projects_purgedtext", "key_file")}
    return frames | keys | set(map(blob_name, hashes))


def _rows(database: Path, table: str, columns: str) -> list[tuple[Any, ...]]:
    with closing(_open(database)) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
            return []
        return connection.execute(f"SELECT {columns} FROM {table}").fetchall()


def _open(database: Path) -> sqlite3.Connection:
    """Never creates the file."""
    return sqlite3.connect(f"{database.as_uri()}?mode=rw", uri=True, timeout=30)
