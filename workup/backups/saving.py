"""Writes a backup, while the site may be running."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from projects.progress import Progress
from scoring.errors import InputError
from workup.backups import embedded
from workup.backups.archive import write_archive
from workup.home import DATABASE, FILES, SCRATCH, SECRET_KEY, home


@dataclass(frozen=True)
class Saved:
    projects: int
    files: int
    is_empty: bool


def save_backup(target: Path, progress: Progress) -> Saved:
    database = embedded.database_file()
    _check_target(target)
    with tempfile.TemporaryDirectory(dir=home() / SCRATCH) as scratch:
        # The database goes first. A file is stored before any row names it, so none can then be missing.
        copy = Path(scratch) / DATABASE
        embedded.copy_database(database, copy)
        if not embedded.is_sound(copy):
            raise InputError(f"{database} is damaged, so no backup was written. Keep your earlier backups.")
        sources = {DATABASE: copy, SECRET_KEY: home() / SECRET_KEY}
        sources |= {path.relative_to(home()).as_posix(): path for path in _files_under(home() / FILES)}
        with _appearing_whole(target) as file:
            manifest = write_archive(file, sources, embedded.applied_migrations(copy), progress)
        return Saved(embedded.project_count(copy), len(manifest.sha256), embedded.is_unused(copy))


def _check_target(target: Path) -> None:
    _refuse_existing(target)
    if not target.parent.is_dir():
        raise InputError(f"The folder {target.parent} does not exist. Create it, or choose another.")
    if target.resolve().is_relative_to((home() / FILES).resolve()):
        raise InputError(f"{target} is among the files to be backed up. Choose a place outside {home()}.")


def _refuse_existing(target: Path) -> None:
    if os.path.lexists(target):
        raise InputError(f"{target} already exists, and a backup never overwrites. Give a new file's name.")


def _files_under(folder: Path) -> Iterator[Path]:
    """Unlike rglob, this follows links and fails on a folder that it cannot read."""
    for path in sorted(folder.iterdir()):
        if path.is_dir():
            yield from _files_under(path)
        else:
            yield path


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
