"""The version of the code, with which stored caches are stamped. Nobody has to remember to raise it."""

import hashlib
import os
import secrets
import sys
import sysconfig
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[1]
_PACKAGES = ("adjudication", "cases", "projects", "scoring")
_STARTED = time.time()


@cache
def code_version() -> str:
    """A hash of Workup's source and data files, and of the versions of Python and the libraries."""
    return version_of_files(_ROOT, loaded_at=_STARTED)


def version_of_files(root: Path, *, loaded_at: float) -> str:
    libraries = sorted(each.name for each in Path(sysconfig.get_path("purelib")).glob("*.dist-info"))
    hashed = hashlib.sha256(repr((sys.version_info[:3], libraries)).encode())
    for path in _files(root):
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                contents, changed_at = file.read(), os.fstat(file.fileno()).st_ctime
        except OSError:
            # Such as an editor's lock, which is a link to nowhere.
            continue
        if changed_at > loaded_at:
            # This process may be running what the file was before, so it shares no cache with another.
            return secrets.token_hex(16)
        hashed.update(f"{path.removeprefix(str(root))!r} {len(contents)} ".encode())
        hashed.update(contents)
    return hashed.hexdigest()[:32]


def _files(root: Path) -> Iterator[str]:
    for package in _PACKAGES:
        for folder, inner, names in os.walk(root / package):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            yield from (f"{folder}/{name}" for name in sorted(names))
