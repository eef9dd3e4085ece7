"""Finding and checking the pictures that an imported file names or holds, and their paths in an export."""

import base64
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from cases.evidence import Picture
from cases.formats.pictures import PictureFile, clean_picture, read_picture
from cases.identifiers.file_names import quotable
from scoring.digests import digest
from scoring.errors import InputError

# What data sets call the folder.
PICTURE_FOLDERS = ("images", "image", "figures")

# By hash: the file in which a picture lies, or the cleaned picture itself.
PictureSources = dict[str, Path | bytes]
# What a project takes in a picture's place: see `cases.pictures.PictureAdmission`.
Admit = Callable[[PictureFile], PictureFile]
# Given a path as the file writes it, and the place for an error, returns the picture.
PictureSource = Callable[[str, str], Picture]
# Gives the relative path under which a picture is written.
PathOf = Callable[[Picture], str]


class ImageFolder:
    """The data set's root, or its ``images`` folder itself. No path may lead outside it."""

    def __init__(self, root: Path, folders: tuple[str, ...] = ("images",)) -> None:
        self.root = root.resolve()
        self.folders = folders

    def find_by_end(self, written: str) -> Path | None:
        """The file with the longest end of this path. A web address, or a way up, finds none."""
        parts = written.removeprefix("file://").replace("\\", "/").split("/")
        if "://" in written.removeprefix("file://") or ".." in parts or len(written) > 1000:
            return None
        for start in range(len(parts)):
            with suppress(InputError):
                if found := self.find("/".join(parts[start:]), ""):
                    return found
        return None

    def find(self, written: str, place: str) -> Path | None:
        path = PurePosixPath(written.replace("\\", "/"))
        if path.is_absolute() or re.match(r"[A-Za-z]:", written):
            raise _outside(written, place)
        candidates = [self.root / path, *(self.root / folder / path for folder in self.folders)]
        candidates += [
            self.root.joinpath(*path.parts[path.parts.index(folder) + 1 :])
            for folder in self.folders
            if folder in path.parts
        ]
        # A Mac stores an accent apart from its letter, and a spreadsheet joins them.
        if not written.isascii():
            inside = [str(each.relative_to(self.root)) for each in candidates]
            candidates += [self.root / normalize(form, each) for form in ("NFC", "NFD") for each in inside]
        try:
            # Resolved first, so that a symbolic link cannot lead out either.
            resolved = [candidate.resolve() for candidate in candidates]
            if not resolved[0].is_relative_to(self.root):
                raise _outside(written, place)
            return next(
                (file for file in resolved if file.is_relative_to(self.root) and file.is_file()), None
            )
        except (OSError, RuntimeError):
            return None


def _outside(written: str, place: str) -> InputError:
    return InputError(
        f"{place}: the path “{quotable(written)}” leads outside the image folder. "
        "Write it relative to that folder, as in images/12/a.png."
    )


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
        return self.at(self.folder.find(written, place), written, place)

    def logged(self, written: str, place: str) -> Picture:
        """A log's paths are another machine's, so only their ends are looked for, inside the folder."""
        if written.startswith("data:"):
            return self._embedded(written, place)
        return self.at(self.folder.find_by_end(written), written, place)

    def at(self, path: Path | None, written: str, place: str) -> Picture:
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


class CasePictures:
    """Keeps the names of one case's pictures distinct, since an export puts them in one folder."""

    def __init__(self, source: PictureSource) -> None:
        self.source = source
        self.by_name: dict[str, Picture] = {}

    def get(self, path: str, place: str) -> Picture:
        found = self.source(path, place)
        name, count = PurePosixPath(found.name), 1
        while self.by_name.setdefault(found.name.casefold(), found) != found:
            count += 1
            found = found.model_copy(update={"name": f"{name.stem}-{count}{name.suffix}"})
        return found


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


def not_supplied(written: str, place: str) -> Picture:
    """The source of pictures for a file that came without any."""
    return Picture(name=portable_name(written))


def case_folder(case_id: str) -> str:
    """Ids may be URLs, or differ only in letter case."""
    plain = re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", case_id)
    return case_id if plain else f"{re.sub(r'[^A-Za-z0-9]+', '-', case_id)[-40:]}.{digest(case_id)[:8]}"


def image_path(case_id: str, picture: Picture) -> str:
    """Where a picture lies in an export."""
    return f"images/{case_folder(case_id)}/{picture.name}"
