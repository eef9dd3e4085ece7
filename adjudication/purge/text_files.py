"""Finding a piece of text in stored files."""

import json
from dataclasses import dataclass
from pathlib import PurePosixPath

from adjudication.purge.metadata import header_holds, without_identifier
from adjudication.purge.owed import blobs_in_use
from adjudication.releases.contents.record_files import from_lines, is_own_words
from adjudication.releases.models import Release
from cases.stacks import frame_header
from projects.blobs import open_blob, stored_blobs
from projects.identifier import Identifier, with_texts_cleaned
from projects.models import Project

_PIXEL_DATA = b"\xe0\x7f\x10\x00O"


@dataclass(frozen=True)
class FilesHit:
    pictures: set[str]
    # Those that no row names, such as the files of a freeze that was killed.
    strays: set[str]
    stacks: list[int]


def read_blob(sha256: str) -> bytes:
    """A file that has been lost holds nothing, and must not stand in the way of a purge."""
    try:
        with open_blob(sha256) as file:
            return file.read()
    except FileNotFoundError:
        return b""


def document_in(data: bytes, ending: str) -> object:
    if ending == ".json":
        return json.loads(data)
    return from_lines(data) if ending == ".jsonl" else data.decode(errors="replace")


class FileSearch:
    """Files never change, so a first search outside the transaction leaves little for the one inside it."""

    def __init__(self, project: Project, identifier: Identifier) -> None:
        self._project, self._identifier = project, identifier
        self._holds: dict[str, bool] = {}

    def files_hit(self) -> FilesHit:
        pictures = set(filter(self._blob_holds, self._project.images.values_list("sha256", flat=True)))
        for stack in self._project.stacks.all():
            if stack.sha256 not in self._holds:
                headers = (frame_header(stack, frame) for frame in range(len(stack.manifest.frames)))
                self._holds[stack.sha256] = any(header_holds(each, self._identifier) for each in headers)
        stacks = self._project.stacks.values_list("pk", "sha256")
        strays = set(filter(self._blob_holds, set(stored_blobs()) - blobs_in_use()))
        return FilesHit(pictures, strays, [pk for pk, sha256 in stacks if self._holds.get(sha256)])

    def releases_hit(self) -> list[Release]:
        return [
            release
            for release in self._project.releases.filter(withdrawn_at=None).order_by("pk")
            if any(
                self._blob_holds(sha256, path)
                for path, sha256 in release.stored_files
                if not is_own_words(path)
            )
        ]

    def _blob_holds(self, sha256: str, path: str = "") -> bool:
        if sha256 not in self._holds:
            self._holds[sha256] = self._search(read_blob(sha256), PurePosixPath(path).suffix)
        return self._holds[sha256]

    def _search(self, data: bytes, ending: str) -> bool:
        identifier = self._identifier
        if data.startswith((b"\x89PNG", b"\xff\xd8")):
            return without_identifier(data, identifier) != data
        if ending == ".dcm":
            return identifier.is_in_bytes(data.partition(_PIXEL_DATA)[0])
        # Among packed pixels, a short name would turn up by chance.
        if b"\0" in data:
            return False
        text = data.decode(errors="replace")
        if ending not in (".json", ".jsonl") or not identifier.may_be_in(text):
            return identifier.is_in(text)
        document = document_in(data, ending)
        return bool(with_texts_cleaned(document, identifier.removed_from) != document)
