"""WORKUP_HOME: the folder that holds the embedded database, files, queue and secret key."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

DATABASE = "workup.sqlite3"
SECRET_KEY = "secret-key"
FILES = "files"
QUEUE = "queue"
SCRATCH = "scratch"


def home() -> Path:
    return Path(os.environ.get("WORKUP_HOME") or "workup-data").expanduser().resolve()


def setup_lock() -> FileLock:
    """Held while the folder is created or migrated, since two commands may start at once."""
    return FileLock(home() / "setup.lock")


def serving_lock() -> FileLock:
    """Held while `workup up` runs. It raises Timeout at once if taken."""
    return FileLock(home() / "up.lock", blocking=False)


def create_home() -> None:
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with setup_lock():
        for folder in (FILES, QUEUE, SCRATCH):
            (home() / folder).mkdir(mode=0o700, exist_ok=True)
        if not stored_secret_key():
            (home() / SECRET_KEY).touch(mode=0o600)
            (home() / SECRET_KEY).write_text(secrets.token_urlsafe(50))


def stored_secret_key() -> str:
    path = home() / SECRET_KEY
    return path.read_text().strip() if path.is_file() else ""
