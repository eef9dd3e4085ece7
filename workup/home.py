"""WORKUP_HOME: the folder that holds the embedded database, files, queue and secret key."""

import fcntl
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from projects.scratch import clear_orphans
from projects.storage import UNFINISHED

DATABASE = "workup.sqlite3"
SECRET_KEY = "secret-key"
FILES = "files"
QUEUE = "queue"
SCRATCH = "scratch"
QUARANTINE = "quarantine"
QUEUE_BINDINGS = f"{QUEUE}/control"

# What earlier versions left, without a lock: a job's folder, or a name from `tempfile`.
# Anything else in scratch/ is not Workup's to delete.
_LEFTOVER = re.compile(r"job-\d+|tmp[a-z0-9_]{8}(\.upload.*)?")
_LONGEST_USE_SECONDS = 24 * 3600


def home() -> Path:
    return Path(os.environ.get("WORKUP_HOME") or "workup-data").expanduser().resolve()


def setup_lock() -> FileLock:
    """Held while the folder is created or migrated, since two commands may start at once."""
    return FileLock(home() / "setup.lock")


@contextmanager
def serving() -> Iterator[None]:
    """Held while `workup up` runs. Raises BlockingIOError if another does."""
    with _lock_file("up.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@contextmanager
def in_use(*, tidy: bool = False) -> Iterator[None]:
    """Shared by all running commands. With ``tidy``, one that is alone first clears what killed ones left."""
    with _lock_file("in-use.lock") as lock:
        if tidy:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _clear_leftovers()
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield


@contextmanager
def alone() -> Iterator[None]:
    """Keeps every other command waiting. Raises BlockingIOError if one is running."""
    with _lock_file("in-use.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@contextmanager
def _lock_file(name: str) -> Iterator[int]:
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with (home() / name).open("a+") as file:
        # So that `up` still holds it after handing its process over to the supervisor.
        os.set_inheritable(file.fileno(), True)
        yield file.fileno()


def _clear_leftovers() -> None:
    # The worker writes these again, and cannot start if a power cut left one empty.
    shutil.rmtree(home() / QUEUE_BINDINGS, ignore_errors=True)
    shutil.rmtree(home() / FILES / UNFINISHED, ignore_errors=True)
    clear_scratch(is_alone=True)


def clear_scratch(*, is_alone: bool = False) -> None:
    """Removes what killed processes left there."""
    clear_orphans(home() / SCRATCH)
    for path in (each for each in (home() / SCRATCH).glob("*") if _LEFTOVER.fullmatch(each.name)):
        with suppress(FileNotFoundError):
            if not is_alone and path.stat().st_mtime > time.time() - _LONGEST_USE_SECONDS:
                continue
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink()


def create_home() -> None:
    """The site, the worker and every command begin here."""
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with setup_lock():
        for folder in (FILES, QUEUE, SCRATCH):
            (home() / folder).mkdir(mode=0o700, exist_ok=True)
        if not stored_secret_key():
            (home() / SECRET_KEY).touch(mode=0o600)
            (home() / SECRET_KEY).write_text(secrets.token_urlsafe(50))
    clear_scratch()


def has_files_without_database() -> bool:
    return not (home() / DATABASE).exists() and any((home() / FILES).glob("blobs/*"))


def stored_secret_key() -> str:
    path = home() / SECRET_KEY
    return path.read_text().strip() if path.is_file() else ""
