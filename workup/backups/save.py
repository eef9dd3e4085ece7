"""Writes a backup, while the site may be running."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from projects.progress import Progress
from projects.scratch import scratch_folder
from scoring.errors import InputError
from workup.backups import embedded, postgresql
from workup.backups.archive import stored_name, write_archive
from workup.home import DATABASE, FILES, SCRATCH, SECRET_KEY, home

_TRIES = 3


@dataclass(frozen=True)
class Saved:
    projects: int
    files: int
    is_empty: bool
    # Stored files that the database names, and that the store has lost.
    missing: list[str]


class _OvertakenError(Exception):
    """Files were deleted after the database was copied, as by a purge."""


def save_backup(target: Path, progress: Progress) -> Saved:
    _check_target(target)
    for _ in range(_TRIES):
        with suppress(_OvertakenError), scratch_folder(home() / SCRATCH) as scratch:
            return _save(target, scratch, progress)
    raise InputError("Images kept being deleted during the backup, so none was written. Try again.")


def _save(target: Path, scratch: Path, progress: Progress) -> Saved:
    # The database goes first. A file is stored before any row names it, so no new one can then be missing.
    copy = _copy_of_database(scratch / DATABASE, progress)
    with _appearing_whole(target) as file:
        own = {DATABASE: copy, SECRET_KEY: home() / SECRET_KEY}
        manifest = write_archive(file, own, embedded.applied_migrations(copy), progress)
        missing = embedded.files_needed(copy) - set(map(stored_name, manifest.sha256))
        if missing and missing - embedded.files_needed(_copy_of_database(scratch / "later", progress)):
            raise _OvertakenError
    return Saved(
        embedded.project_count(copy), len(manifest.sha256), embedded.is_unused(copy), sorted(missing)
    )


def _copy_of_database(copy: Path, progress: Progress) -> Path:
    if not (database := embedded.database_file()):
        postgresql.copy_out(copy, progress)
        return copy
    embedded.copy_database(database, copy)
    if not embedded.is_sound(copy):
        raise InputError(f"{database} is damaged, so no backup was written. Keep your earlier backups.")
    return copy


def _check_target(target: Path) -> None:
    _refuse_existing(target)
    if not target.parent.is_dir():
        raise InputError(f"The folder {target.parent} does not exist. Create it, or choose another.")
    if target.resolve().is_relative_to((home() / FILES).resolve()):
        raise InputError(f"{target} is among the files to be backed up. Choose a place outside {home()}.")


def _refuse_existing(target: Path) -> None:
    if os.path.lexists(target):
        raise InputError(f"{target} already exists, and a backup never overwrites. Give a new file's name.")


@contextmanager
def _appearing_whole(target: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that takes its name once it is complete and on disk."""
    try:
        descriptor, name = tempfile.mkstemp(dir=target.parent, prefix="workup-backup-", suffix=".partial")
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Choose another place.") from None
    partial = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            # Unlike a rename, a link fails if the name has been taken meanwhile.
            target.hardlink_to(partial)
        except OSError:
            # Some file systems have no links.
            _refuse_existing(target)
            partial.rename(target)
    finally:
        partial.unlink(missing_ok=True)
