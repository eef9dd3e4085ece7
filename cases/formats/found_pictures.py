"""Finding and checking the pictures that an imported file names or holds."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from cases.formats.image_folder import ImageFolder
from cases.formats.pictures import PictureFile, clean_picture, read_picture
from cases.identifiers.file_names import quotable
from cases.records import Picture
from scoring.errors import InputError

# By hash: the file in which a picture lies, or the cleaned picture itself.
PictureSources = dict[str, Path | bytes]
# What a project takes in a picture's place: see `cases.pictures.PictureAdmission`.
Admit = Callable[[PictureFile], PictureFile]


def unchanged(file: PictureFile) -> PictureFile:
    return file


@dataclass
class FoundPictures:
    folder: ImageFolder
    admit: Admit = unchanged
    by_path: dict[Path, Picture] = field(default_factory=dict)
    sources: PictureSources = field(default_factory=dict)

    def __call__(self, written: str, place: str) -> Picture:
        if written.startswith("data:"):
            return self._embedded(written, place)
        return self._at(self.folder.find(written, place), written, place)

    def logged(self, written: str, place: str) -> Picture:
        """A log's paths are another machine's, so only their ends are looked for, inside the folder."""
        if written.startswith("data:"):
            return self._embedded(written, place)
        return self._at(self.folder.find_by_end(written), written, place)

    def _at(self, path: Path | None, written: str, place: str) -> Picture:
        name = portable_name(written)
        if path is None:
            return Picture(name=name)
        if path not in self.by_path:
            place = f"{place}: {quotable(written)}"
            read = read_picture(path, place)
            file = self._admitted(read, place)
            self.by_path[path] = _named(file, name)
            self.sources[file.sha256] = path if file.sha256 == read.sha256 else file.data
        return self.by_path[path]

    def _admitted(self, file: PictureFile, place: str) -> PictureFile:
        try:
            return self.admit(file)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None

    def _embedded(self, address: str, place: str) -> Picture:
        try:
            data = base64.b64decode(address.partition(";base64,")[2])
        except ValueError:
            data = b""
        place = f"{place}: a picture in a data URL"
        file = self._admitted(clean_picture(data, place), place)
        self.sources[file.sha256] = file.data
        return _named(file, file.sha256[:12])


def _named(file: PictureFile, name: str) -> Picture:
    endings = (".png",) if file.media_type == "image/png" else (".jpg", ".jpeg")
    name = name if name.lower().endswith(endings) else name + endings[0]
    return Picture(name=name, sha256=file.sha256, pixels=file.pixels)


def portable_name(written: str) -> str:
    """A name that every file system accepts, since releases write it out again."""
    name = PurePosixPath(written.replace("\\", "/")).name
    # File systems count bytes. A name is cut well below the limit, so that a second import keeps it.
    if len(name.encode()) > 200:
        name = name.encode()[-150:].decode(errors="ignore")
    return re.sub(r'[\x00-\x1f<>:"|?*]', "_", name).strip(". ") or "picture"
