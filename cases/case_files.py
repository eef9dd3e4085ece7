"""Reading a case file with its pictures, before anything is stored."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from cases.formats.ddx_trace import CaseFile, read_cases
from cases.formats.image_folder import ImageFolder
from cases.formats.json_file import load_json
from cases.formats.pictures import read_picture
from cases.records import Picture
from projects.progress import Progress
from scoring.errors import InputError
from scoring.wording import some_of


@dataclass
class FoundPictures:
    folder: ImageFolder
    by_path: dict[Path, Picture] = field(default_factory=dict)

    def __call__(self, written: str, place: str) -> Picture:
        name = _portable(PurePosixPath(written.replace("\\", "/")).name)
        path = self.folder.find(written, place)
        if path is None:
            return Picture(name=name)
        if path not in self.by_path:
            file = read_picture(path, f"{place}: {written}")
            endings = (".png",) if file.media_type == "image/png" else (".jpg", ".jpeg")
            name = name if name.lower().endswith(endings) else name + endings[0]
            self.by_path[path] = Picture(name=name, sha256=file.sha256, pixels=file.pixels)
        return self.by_path[path]


def _portable(name: str) -> str:
    """A name that every file system accepts, since releases write it out again."""
    # File systems count bytes. A name is cut well below the limit, so that a second import keeps it.
    if len(name.encode()) > 200:
        name = name.encode()[-150:].decode(errors="ignore")
    return re.sub(r'[\x00-\x1f<>:"|?*]', "_", name).strip(". ") or "picture"


def read_case_file(source: Path, images: Path | None, progress: Progress) -> tuple[CaseFile, dict[str, Path]]:
    """The cases in a file or folder, and where each of their pictures lies, by its hash."""
    file = _case_file_in(source) if source.is_dir() else source
    if images is not None and not images.is_dir():
        raise InputError(f"{images} is not a folder. Give the data set's root, or its images folder.")
    pictures = FoundPictures(ImageFolder(images or _image_root(file, source)))
    cases = read_cases(
        load_json(file),
        name=file.name,
        pictures=pictures,
        progress=lambda done, total: progress("Checking cases and images", done, total),
    )
    return cases, {picture.sha256: path for path, picture in pictures.by_path.items()}


def _image_root(file: Path, source: Path) -> Path:
    """The file's folder, or the one above where the public data set has it: data/ beside images/."""
    folder = file.absolute().parent
    may_go_up = folder != source.absolute() if source.is_dir() else folder.name == "data"
    if may_go_up and not (folder / "images").is_dir() and (folder.parent / "images").is_dir():
        return folder.parent
    return folder


def _case_file_in(folder: Path) -> Path:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() == ".json" and file.is_file() and not file.name.startswith((".", "benchmark_"))
    ]
    likely = [file for file in files if file.name.lower() == "cases.json"] or files
    if len(likely) > 1:
        likely = [file for file in likely if _mentions_cases(file)] or likely
    if not likely:
        raise InputError(f"{folder.name} holds no case file. Put cases.json in it, beside the images folder.")
    if len(likely) > 1:
        names = some_of([str(file.relative_to(folder)) for file in likely])
        raise InputError(
            f"{folder.name} holds several JSON files ({names}). Keep one, or name it cases.json."
        )
    return likely[0]


def _mentions_cases(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"imaging_examinations" in stream.read(2**20).replace(b"\0", b"")
