"""Finding the image files that a case file names."""

import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from cases.identifiers.file_names import quotable
from scoring.errors import InputError

# What LiveClin and ChestAgentBench call the folder.
BENCHMARK_FOLDERS = ("images", "image", "figures")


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
