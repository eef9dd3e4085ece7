"""Puts a backup's contents in place, once all of it has been checked."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db.migrations.loader import MigrationLoader

from projects.progress import Progress, counted
from projects.scratch import scratch_folder
from projects.storage import UPLOADS, names_under
from scoring.errors import InputError
from workup.backups import embedded, postgresql
from workup.backups.archive import Archive, open_archive, stored_name
from workup.backups.save import save_backup
from workup.home import DATABASE, FILES, SCRATCH, SECRET_KEY, alone, create_home, home

# The database leaves first and arrives last, so that it is never in place beside another backup's files.
_LEAVING = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", f"{DATABASE}-journal", SECRET_KEY, FILES)
_ARRIVING = (FILES, SECRET_KEY, DATABASE)


@dataclass(frozen=True)
class Restored:
    projects: int
    files: int
    made_at: datetime
    old_data: Path | None


def restore_backup(path: Path, *, force: bool, progress: Progress) -> Restored:
    database = embedded.database_file()
    if database and database != (home() / DATABASE).resolve():
        raise InputError("DATABASE_URL names a database outside the data folder. Unset it to restore.")
    restore = (
        _restore_folder if database and isinstance(default_storage, FileSystemStorage) else _restore_servers
    )
    with open_archive(path) as archive:
        _check_migrations(archive)
        archive.verify(progress)
        with _home_to_ourselves():
            projects, old_data = restore(archive, force=force, progress=progress)
    return Restored(projects, len(archive.manifest.sha256), archive.manifest.created_at, old_data)


def _restore_folder(archive: Archive, *, force: bool, progress: Progress) -> tuple[int, Path | None]:
    holds_data = _holds_data()
    if holds_data and not force:
        raise InputError(
            f"{home()} already holds data. Set WORKUP_HOME to a new folder, "
            "or add --force to move that data aside."
        )
    old_data = _replace_data(archive, keep_old=holds_data, progress=progress)
    create_home()
    return embedded.project_count(home() / DATABASE), old_data


def _check_migrations(archive: Archive) -> None:
    known = {f"{app}.{name}" for app, name in MigrationLoader(None).disk_migrations}
    if unknown := set(archive.manifest.migrations) - known:
        raise InputError(
            f"{archive.path} is from a newer Workup: its database has the migration {min(unknown)}. "
            "Upgrade Workup to restore it."
        )


@contextmanager
def _home_to_ourselves() -> Iterator[None]:
    is_new = not home().exists()
    with ExitStack() as held:
        try:
            held.enter_context(alone())
        except BlockingIOError:
            raise InputError(
                f"`workup up` or another command is running on {home()}. Stop it, and restore again."
            ) from None
        is_new = is_new and not (home() / DATABASE).exists()
        try:
            yield
        except BaseException:
            # After --force on a server, the folder has the only copy of what was there.
            if is_new and not any(home().glob("before-restore-*")):
                shutil.rmtree(home(), ignore_errors=True)
            raise


def _holds_data() -> bool:
    if any(not path.is_dir() for path in (home() / FILES).rglob("*")) or (home() / FILES).is_file():
        return True
    try:
        return (home() / DATABASE).exists() and not embedded.is_unused(home() / DATABASE)
    except sqlite3.DatabaseError:
        # Someone may yet recover a damaged database.
        return True


def _replace_data(archive: Archive, *, keep_old: bool, progress: Progress) -> Path | None:
    (home() / SCRATCH).mkdir(mode=0o700, exist_ok=True)
    with scratch_folder(home() / SCRATCH) as new:
        (new / FILES).mkdir(mode=0o700)
        for name in counted(list(archive.manifest.sha256), "Restoring files", progress):
            archive.extract(name, new)
        prefix = f"before-restore-{datetime.now().astimezone():%Y%m%d-%H%M%S}-"
        old = Path(tempfile.mkdtemp(prefix=prefix, dir=home() if keep_old else new))
        moves = [(home() / name, old / name) for name in _LEAVING if os.path.lexists(home() / name)]
        _move_all_or_none(moves + [(new / name, home() / name) for name in _ARRIVING])
    return old if keep_old else None


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise


def _restore_servers(archive: Archive, *, force: bool, progress: Progress) -> tuple[int, Path | None]:
    """Where the database is PostgreSQL or the files are in a bucket, and so cannot be moved aside.

    Returns the number of projects, and the backup of what was replaced, if anything was.
    """
    create_home()
    live = embedded.database_file()
    if not live and postgresql.is_in_use():
        raise InputError(
            "Another program is connected to the database. Stop every Workup, and restore again."
        )
    arriving = {
        stored_name(name): name for name in archive.manifest.sha256 if name not in (DATABASE, SECRET_KEY)
    }
    # The backup's own files may be there from a restore that was cut short, or from the site that is moving.
    leaving = {name for folder in ("blobs", "stacks", UPLOADS) for name in names_under(folder)} - set(
        arriving
    )
    holds_data = (live.exists() and not embedded.is_unused(live)) if live else postgresql.holds_data()
    old_data = None
    if holds_data and not force:
        raise InputError(
            "The database already holds data. Name a new one, or add --force to back it up and replace it."
        )
    if leaving and not holds_data:
        raise InputError(
            f"The file store holds another site's files, such as {min(leaving)}. "
            "Name an empty bucket or prefix, or set WORKUP_HOME to a new folder."
        )
    if holds_data:
        old_data = home() / f"before-restore-{datetime.now().astimezone():%Y%m%d-%H%M%S}.zip"
        save_backup(old_data, progress)

    with scratch_folder(home() / SCRATCH) as scratch:
        database = archive.extract(DATABASE, scratch)
        # Files come first and go last, so that the database never names one that is missing.
        for stored, name in counted(list(arriving.items()), "Restoring files", progress):
            with (path := archive.extract(name, scratch)).open("rb") as file:
                default_storage.save(stored, File(file))
            path.unlink()
        if live:
            embedded.copy_database(database, live)
        else:
            postgresql.copy_in(database, progress)
        archive.extract(SECRET_KEY, scratch).replace(home() / SECRET_KEY)
        for name in counted(sorted(leaving), "Deleting the files that were replaced", progress):
            default_storage.delete(name)
        return embedded.project_count(database), old_data
