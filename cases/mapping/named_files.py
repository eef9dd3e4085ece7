"""Finding the file or folder that a row names, among those that were given and nowhere else."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from cases.formats.archive import MAX_FILES
from cases.identifiers.file_names import quotable
from scoring.errors import InputError

IMAGE_ENDING = re.compile(r"\.(?:png|jpe?g|tiff?|webp|bmp|gif|hei[cf]|dcm|nii(?:\.gz)?)\Z", re.IGNORECASE)


def _key(name: str) -> str:
    """As Windows and macOS compare names."""
    return normalize("NFC", name).casefold()


class NamedFiles:
    """Paths start from ``start``, within ``root``. With ``listed`` names, the files need not be there."""

    def __init__(self, root: Path, start: Path, listed: Sequence[str] | None = None) -> None:
        self.root, self._listed = root.resolve(), listed
        self._start = start.resolve().relative_to(self.root).as_posix()

    @property
    def is_only_listed(self) -> bool:
        return self._listed is not None

    def find(self, written: str, case_id: str = "", ids: Collection[str] = ()) -> str | None:
        """Its path from the root. A name may lack its folders and its ending, if that leaves no doubt."""
        path = written.replace("\\", "/")
        if "://" in path or len(path) > 1000:
            return None
        whole = posixpath.normpath(posixpath.join(self._start, path))
        if whole.startswith(("/", "../")) or whole == ".." or re.match("[A-Za-z]:", path):
            raise _outside(written)
        if self._listed is None and os.path.lexists(self.root / whole):
            return self._inside(whole, written)
        end = f"/{_key(posixpath.normpath(path))}"
        found = self._by_name.get(end.rpartition("/")[2], [])
        forms = {name: (f"/{_key(name)}", f"/{_key(IMAGE_ENDING.sub('', name))}") for name in found}
        fitting = [name for name in found if f"/{_key(whole)}" in forms[name]]
        if not fitting:
            fitting = [name for name in found if any(form.endswith(end) for form in forms[name])]
            # Never a picture that lies in another case's folder.
            own = [name for name in fitting if case_id in name.split("/")[:-1]]
            fitting = own or [
                name for name in fitting if not any(each in ids for each in name.split("/")[:-1])
            ]
        if fitting[1:]:
            raise InputError(
                f"“{quotable(written)}” fits {len(fitting)} files. Give its folder and its ending."
            )
        return self._inside(fitting[0], written) if fitting else None

    def has(self, written: str) -> bool:
        """Whether any file or folder has such a name."""
        return _key(written.replace("\\", "/").rstrip("/").rpartition("/")[2]) in self._by_name

    def has_path(self, written: str) -> bool:
        """Like `has`, but it spares the search where the path is exact."""
        path = posixpath.normpath(posixpath.join(self._start, written.replace("\\", "/")))
        is_exact = (
            self._listed is None and not path.startswith(("/", "..")) and os.path.lexists(self.root / path)
        )
        return is_exact or self.has(written)

    def has_picture(self, written: str) -> bool:
        """Whether it is a picture's name, and more than a number or a word."""
        found = self._by_name.get(_key(written), ())
        return bool(re.search(r"\d\D|\D\d", written)) and any(map(IMAGE_ENDING.search, found))

    def _inside(self, name: str, written: str) -> str:
        if not Path(os.path.realpath(self.root / name)).is_relative_to(self.root):
            raise _outside(written)
        return name

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        files = list(islice(self._walk(), MAX_FILES)) if self._listed is None else self._listed
        folders = {folder.as_posix() for name in files for folder in PurePosixPath(name).parents} - {"."}
        by_name = defaultdict(list)
        for name in (*files, *sorted(folders)):
            last = _key(name.rpartition("/")[2])
            for form in {last, IMAGE_ENDING.sub("", last)}:
                by_name[form].append(name)
        return by_name

    def _walk(self) -> Iterator[str]:
        for folder, inner, names in os.walk(self.root):
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            start = Path(folder).relative_to(self.root)
            yield from ((start / name).as_posix() for name in sorted(names))


def _outside(written: str) -> InputError:
    return InputError(
        f"the path “{quotable(written)}” leads outside what was given. "
        "Write it from this file's folder, as in images/12/a.png."
    )
