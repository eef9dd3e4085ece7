"""The files of one export, written to a folder or sent as a zip."""

import io
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from adjudication.releases.exporting import check_target
from cases.shown_pictures import shown_picture
from projects.progress import Progress, counted


@dataclass
class Bundle:
    # By their paths. An image is given by its hash.
    documents: dict[str, bytes] = field(default_factory=dict)
    images: dict[str, str] = field(default_factory=dict)
    report: dict[str, Any] = field(default_factory=dict)

    @property
    def paths(self) -> list[str]:
        return [*self.documents, *self.images]

    def open(self, path: str) -> IO[bytes]:
        return io.BytesIO(
            self.documents[path] if path in self.documents else shown_picture(self.images[path])
        )

    def files(self, folder: str) -> Iterator[tuple[str, IO[bytes]]]:
        return ((f"{folder}/{path}", self.open(path)) for path in self.paths)

    def write(self, folder: Path, progress: Progress) -> None:
        """The documents come last, so that a folder which a kill left half full cannot be imported."""
        check_target(folder)
        try:
            for path in counted(self.paths[::-1], "Writing files", progress):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with self.open(path) as source, (folder / path).open("wb") as target:
                    shutil.copyfileobj(source, target)
        except BaseException:
            shutil.rmtree(folder / "images", ignore_errors=True)
            for path in self.documents if folder.is_dir() else ():
                (folder / path).unlink(missing_ok=True)
            raise


def json_line(row: object) -> bytes:
    return f"{json.dumps(row, allow_nan=False)}\n".encode()
