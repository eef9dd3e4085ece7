"""Faults of the server's disk, database and file store, in words for whoever meets one."""

import errno
import sqlite3
from dataclasses import dataclass
from http import HTTPStatus

from django.db import InterfaceError, OperationalError


class StorageError(OSError):
    """The bucket cannot be reached, or refuses."""


class StorageDeniedError(StorageError):
    """Workup's account at the bucket lacks a permission."""


@dataclass(frozen=True)
class Fault:
    name: str
    status: HTTPStatus
    message: str


DISK_FULL = Fault(
    "disk_full",
    HTTPStatus.INSUFFICIENT_STORAGE,
    "The server's disk is full. Try again when some space has been freed.",
)
NO_DATABASE = Fault(
    "database_unavailable",
    HTTPStatus.SERVICE_UNAVAILABLE,
    "The server cannot use its database at the moment. Try again in a minute.",
)
NO_STORAGE = Fault(
    "storage_unavailable",
    HTTPStatus.SERVICE_UNAVAILABLE,
    "The server cannot use its file store at the moment. Try again in a minute.",
)
STORAGE_DENIED = Fault(
    "storage_denied",
    HTTPStatus.SERVICE_UNAVAILABLE,
    "The server's file store denies it access. Ask the site's operator to check that it may list the bucket "
    "(s3:ListBucket), and get, put and delete its files.",
)
_POSTGRESQL_DISK_FULL = "53100"


def fault_behind(error: BaseException) -> Fault | None:
    """None for anything that waiting, or the operator, will not put right."""
    # Django wraps the driver's error.
    driver = error.__cause__ or error
    # SQLite reports a log index that cannot grow as an error of input and output.
    sqlite_full = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
    if (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(driver, "sqlite_errorcode", None) in sqlite_full
        or getattr(driver, "sqlstate", None) == _POSTGRESQL_DISK_FULL
    ):
        return DISK_FULL
    if isinstance(error, StorageError):
        return STORAGE_DENIED if isinstance(error, StorageDeniedError) else NO_STORAGE
    is_bad_query = getattr(driver, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    return NO_DATABASE if isinstance(error, OperationalError | InterfaceError) and not is_bad_query else None
