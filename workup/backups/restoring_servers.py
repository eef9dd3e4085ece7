"""Restoring where the database is PostgreSQL or the files are in a bucket, and so cannot be moved aside."""

import tempfile
from datetime import datetime
from pathlib import Path

from django.core.files import File
from django.core.files.storage import default_storage

from projects.progress import Progress, counted
from projects.stored_files import UPLOADS, names_under
from scoring.errors import InputError
from workup.backups import embedded, postgresql
from workup.backups.archive import Archive, stored_name
from workup.backups.saving import save_backup
from workup.home import DATABASE, SCRATCH, SECRET_KEY, create_home, home


def restore_servers(archive: Archive, *, force: bool, progress: Progress) -> tuple[int, Path | None]:
    """Returns the number of projects, and the backup of what was replaced, if anything was."""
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

    with tempfile.TemporaryDirectory(dir=home() / SCRATCH) as folder:
        scratch = Path(folder)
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
