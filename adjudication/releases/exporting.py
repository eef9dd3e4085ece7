"""Writing a frozen release out. It gives the same bytes every time."""

import io
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from adjudication.releases.models import Release
from projects.blobs import open_blob
from projects.progress import Progress, counted, silent
from scoring.errors import InputError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_CHUNK = 2**20


def check_target(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not empty. Give a new or empty folder with --out.")


def write_folder(release: Release, folder: Path, progress: Progress = silent) -> None:
    """Nothing appears in the folder until every file has been written."""
    check_target(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    # A folder that exists is filled and not replaced: it may be a mount point, or the working folder.
    exists = folder.exists()
    with tempfile.TemporaryDirectory(dir=folder if exists else folder.parent, prefix=".release-") as scratch:
        staged = Path(scratch) / "release"
        for path in counted(sorted(release.files), "Writing files", progress):
            (staged / path).parent.mkdir(parents=True, exist_ok=True)
            with open_blob(release.files[path]) as source, (staged / path).open("wb") as target:
                shutil.copyfileobj(source, target)
        if exists:
            for entry in list(staged.iterdir()):
                entry.replace(folder / entry.name)
        else:
            staged.replace(folder)


class _Pipe(io.RawIOBase):
    """Holds what zipfile has written until it is sent, so that no archive is kept whole."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        self._chunks.append(bytes(data))
        return len(self._chunks[-1])

    def drain(self) -> bytes:
        data, self._chunks = b"".join(self._chunks), []
        return data


def zip_stream(release: Release) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for path, sha256 in sorted(release.files.items()):
            entry = zipfile.ZipInfo(f"{release.folder_name}/{path}", release.created_at.timetuple()[:6])
            # Some unpackers cannot stream an entry that is stored without compression.
            entry.compress_type = zipfile.ZIP_DEFLATED
            entry.external_attr = 0o100644 << 16
            with open_blob(sha256) as source, archive.open(entry, "w") as target:
                while chunk := source.read(_CHUNK):
                    target.write(chunk)
                    yield pipe.drain()
    yield pipe.drain()
