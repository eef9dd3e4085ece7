"""Files in an S3-compatible bucket. They pass through Workup, so no browser is ever sent to the bucket."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.conf import settings
from django.core.files import File
from storages.backends import s3

from projects.faults import StorageDeniedError, StorageError

_IN_MEMORY_BYTES = 8 * 2**20
_CLIENT = Config(
    connect_timeout=5,
    read_timeout=60,
    retries={"mode": "standard", "total_max_attempts": 3},
    # Amazon's newer checksums are unknown to some compatible servers.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
# Without the right to list, S3 answers 403 for a file that is not there, which Workup asks before storing.
_TO_READ = "s3:ListBucket on the bucket, and s3:GetObject on its files"
_PERMISSIONS = {
    "ListObjects": "s3:ListBucket on the bucket",
    "HeadObject": _TO_READ,
    "GetObject": _TO_READ,
    "DeleteObject": "s3:DeleteObject on the bucket's files",
}


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """So that callers meet the same errors as from a folder."""
    try:
        yield
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code", "")
        if code == "NoSuchKey":
            raise FileNotFoundError(errno.ENOENT, "A stored file is missing") from None
        # The answer to a HEAD has no body, and so only its status.
        if code in ("AccessDenied", "403"):
            needed = _PERMISSIONS.get(error.operation_name, "s3:PutObject on the bucket's files")
            problem = f"The store that WORKUP_STORAGE_URL names denies access. Workup's key needs {needed}"
            raise StorageDeniedError(errno.EACCES, problem) from error
        raise StorageError(errno.EIO, f"The store that WORKUP_STORAGE_URL names answered {code}") from error
    except (BotoCoreError, Boto3Error) as error:
        problem = f"The store that WORKUP_STORAGE_URL names cannot be used ({type(error).__name__})"
        raise StorageError(errno.EIO, problem) from error


class S3Storage(s3.S3Storage):  # type: ignore[misc]
    client_config = _CLIENT

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        """One request, where the library makes three and keeps a file of any size in memory."""
        copy = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(settings.WORKUP_SCRATCH))  # noqa: SIM115
        with _as_os_errors():
            stored = self.connection.meta.client.get_object(
                Bucket=self.bucket_name, Key=self._normalize_name(name)
            )
            shutil.copyfileobj(stored["Body"], copy)
        size = copy.tell()
        copy.seek(0)
        file = File(copy, name)
        file.size = size
        return file

    @_as_os_errors()
    def _save(self, name: str, content: "File[Any]") -> str:
        return str(super()._save(name, content))

    @_as_os_errors()
    def delete(self, name: str) -> None:
        super().delete(name)

    @_as_os_errors()
    def exists(self, name: str) -> bool:
        return bool(super().exists(name))

    @_as_os_errors()
    def size(self, name: str) -> int:
        return int(super().size(name))

    @_as_os_errors()
    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        folders, files = super().listdir(name)
        return folders, files

    @_as_os_errors()
    def get_modified_time(self, name: str) -> datetime:
        modified: datetime = super().get_modified_time(name)
        return modified
