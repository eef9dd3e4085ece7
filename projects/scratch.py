"""Temporary folders that do not outlive their process for long, since what is unpacked may name patients.

Its owner holds a lock on each, which the system releases however the process ends.
"""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "workup-scratch-"
_LOCK, _FILES = "lock", "files"
_SECONDS_TO_LOCK = 3600


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    clear_orphans(parent)
    holder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    with (holder / _LOCK).open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # Only now, so that its being there shows that the lock has been taken.
            (holder / _FILES).mkdir()
            yield holder / _FILES
        finally:
            _remove(holder)


def clear_orphans(parent: Path) -> None:
    """Safe at any time, and in several processes at once."""
    for holder in parent.glob(f"{_PREFIX}*"):
        # It is in use, or has just gone.
        with suppress(OSError):
            if holder.is_symlink() or (status := holder.stat()).st_uid != os.getuid():
                continue
            if (holder / _FILES).exists() or status.st_mtime < time.time() - _SECONDS_TO_LOCK:
                with (holder / _LOCK).open("a") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(holder)


def _remove(holder: Path) -> None:
    shutil.rmtree(holder, ignore_errors=True)
