"""A patient's disc carries a viewer and web pages beside its DICOM, and their pictures often have labels."""

import re
from collections.abc import Iterable

DISC_PICTURE = (
    "It lies among a disc's viewer and web pages, whose pictures can show the patient's name. "
    "If it is evidence, upload it by itself."
)
_VIEWER_FILE = re.compile(rb"(?i)MZ|(\xef\xbb\xbf)?\s*(\[autorun|<!doctype html|<html)")
# IHE's Portable Data for Imaging keeps web content in the first.
_VIEWER_FOLDER = re.compile(r"(?i)(^|/)(IHE_PDI|viewer)/")


def is_viewer_file(start: bytes) -> bool:
    """A program, its starter or a web page. Content must tell, since an uploaded folder has no names."""
    return bool(_VIEWER_FILE.match(start))


def folder_of(name: str) -> str:
    return name[: name.rfind("/") + 1]


def is_on_a_disc(name: str, disc_folders: Iterable[str]) -> bool:
    return name.startswith(tuple(disc_folders)) or bool(_VIEWER_FOLDER.search(name))
