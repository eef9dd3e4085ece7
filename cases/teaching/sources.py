"""Telling a teaching file from a file of cases, by the names of what it holds."""

import zipfile
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import IO

from cases.formats.archive import ZIP_DAMAGE
from cases.formats.drafting import Drafting
from cases.teaching.folders import DATA_ENDINGS, is_text, is_wanted
from scoring.errors import InputError

DECK_ENDINGS = (".pptx",)
_SAVE_AS = "Open it in PowerPoint, and choose File, Save As, PowerPoint Presentation (.pptx)."
_OTHER_DECKS = {
    ".ppt": f"is in PowerPoint's old format. {_SAVE_AS}",
    **dict.fromkeys((".pps", ".ppsx", ".pptm", ".potx", ".odp"), f"is not a .pptx file. {_SAVE_AS}"),
    ".key": "is a Keynote deck. Open it in Keynote, and choose File, Export To, PowerPoint.",
    ".pdf": "is a PDF, in which slides have lost their parts. Save the deck that it was made from as .pptx, "
    "or put each case's pictures and text in a folder of its own.",
}
_PICTURE_FOLDERS = ("images", "image")


def refuse_other_decks(name: str) -> None:
    if remedy := _OTHER_DECKS.get(ending := PurePosixPath(name).suffix.lower()):
        raise InputError(f"The {ending} file {remedy}")


def require_drafts(drafting: Drafting) -> None:
    if drafting == "none":
        raise InputError(
            "A folder of cases or a slide deck can only become drafts. Add --draft, or draft in the API."
        )


def is_teaching_file(file: IO[bytes], name: str) -> bool:
    """A deck, or a zip of folders or decks. Any other deck is refused."""
    refuse_other_decks(name)
    if name.lower().endswith(DECK_ENDINGS):
        return True
    try:
        with zipfile.ZipFile(file) as archive:
            names = [each.replace("\\", "/") for each in archive.namelist()]
    except (*ZIP_DAMAGE, OSError):
        return False
    finally:
        file.seek(0)
    is_document = not {"[Content_Types].xml", "mimetype"}.isdisjoint(names)
    return not is_document and holds_teaching_cases(names)


def holds_teaching_cases(names: Iterable[str]) -> bool:
    """A converter's JSON beside a NIfTI file, or a table in a case's own folder, is no file of cases."""
    paths = [PurePosixPath(name.lower()) for name in names if is_wanted(name) and not name.endswith("/")]
    told = {
        path.parent for path in paths if is_text(path.name) and not path.name.startswith(("readme", "licen"))
    }
    volumes = {(path.parent, path.name.partition(".")[0]) for path in paths if ".nii" in path.suffixes}
    depths = Counter(len(folder.parts) for folder in told)
    for path in (each for each in paths if each.suffix in DATA_ENDINGS):
        is_of_a_case = path.parent in told and depths[len(path.parent.parts)] > 1
        if not is_of_a_case and (path.parent, path.name.partition(".")[0]) not in volumes:
            return False
    if told or any(path.suffix in (*DECK_ENDINGS, *_OTHER_DECKS) for path in paths):
        return True
    # Pictures alone are more likely a data set's, whose file was forgotten.
    inside = [path for path in paths if len(path.parts) > 1 and not is_text(path.name)]
    return any(path.parts[0] not in _PICTURE_FOLDERS for path in inside)
