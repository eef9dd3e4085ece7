"""A folder with a subfolder for each case: its pictures, DICOM or NIfTI, and its text."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from io import BufferedReader
from pathlib import PurePosixPath
from typing import cast

from cases.formats.archive import ZIP_DAMAGE
from cases.imaging.sources import Source
from cases.teaching.documents import TEXT_ENDINGS, text_of
from cases.teaching.found import TeachingCase
from cases.teaching.headings import Sections, heading_of
from scoring.errors import InputError
from scoring.wording import count_of

DATA_ENDINGS = (".json", ".jsonl", ".ndjson", ".log", ".csv", ".tsv", ".xlsx")
_OTHER_TEXTS = (".doc", ".rtf", ".odt", ".pages", ".pdf")
# A longer number may be a patient's.
_NEUTRAL = re.compile(r"(?i)(?:case|study)?[ _#-]{0,3}[0-9]{1,4}")
_NUMBERED = re.compile(r"(?i)(?:case|patient|pt)[ _#-]{0,3}[0-9]")
_ABOUT_THE_FOLDER = re.compile(r"(?i)read[ _-]?me|licen[cs]e|copying|index|contents")
_CLUTTER = re.compile(r"(?i)(?:^|/)(?:[.][^/]|~\$|thumbs\.db$|desktop\.ini$)")


def is_wanted(name: str) -> bool:
    return not _CLUTTER.search(name) and "__MACOSX" not in name


def is_text(name: str) -> bool:
    return name.lower().endswith(TEXT_ENDINGS)


@dataclass
class Folder:
    name: str = ""
    # Each is named by its whole path.
    files: list[Source] = field(default_factory=list)
    folders: dict[str, "Folder"] = field(default_factory=dict)

    @classmethod
    def of(cls, sources: Sequence[Source], name: str = "") -> "Folder":
        """Without the folders that only wrap it."""
        root = cls(name)
        for source in sources:
            folder = root
            for part in source.name.split("/")[:-1]:
                folder = folder.folders.setdefault(part, cls(part))
            folder.files.append(source)
        while len(root.folders) == 1 and not root.files:
            root = next(iter(root.folders.values()))
        return root

    def all_files(self, above: str = "") -> Iterator[Source]:
        """Each named by its path from here."""
        yield from (replace(each, name=above + each.name.rpartition("/")[2]) for each in self.files)
        for name, folder in self.folders.items():
            yield from folder.all_files(f"{above}{name}/")

    @property
    def texts(self) -> list[Source]:
        """A disc's own files are about its viewer."""
        is_disc = any(each.name.upper().endswith("DICOMDIR") for each in self.files)
        texts = [each for each in self.files if is_text(each.name)]
        own = [each for each in texts if not _ABOUT_THE_FOLDER.match(PurePosixPath(each.name).name)]
        return own or ([] if is_disc else texts)

    def all_texts(self) -> list[Source]:
        """Those nearest the top, since deeper ones come with a series."""
        return self.texts or [text for folder in self.folders.values() for text in folder.all_texts()]

    def cases(self, is_top: bool = True) -> list["Folder"]:
        """Cases may be filed under sections, and a case's text may have a subfolder of its own."""
        inside = list(self.folders.values())
        told = [each for each in inside if each.all_texts()]
        is_shelf = len(told) > 1 or any(not is_text(file.name) for each in told for file in each.all_files())
        is_shelf |= any(_NUMBERED.match(each.name) for each in inside)
        own = [each for each in self.texts if not _ABOUT_THE_FOLDER.match(PurePosixPath(each.name).name)]
        if is_top:
            is_shelf |= bool(inside) and not (own or told or _NUMBERED.match(self.name))
        elif own or _NUMBERED.match(self.name):
            is_shelf = False
        return [case for each in inside for case in each.cases(False)] if is_shelf else [self]


def case_in(folder: Folder, place: str) -> TeachingCase:
    sections, diagnoses = Sections(), set()
    for source in folder.all_texts():
        path, read = PurePosixPath(source.name), Sections()
        read.read(text_of(source, f"{place}: its {path.suffix.lower()} file"), heading_of(path.stem))
        diagnoses.add(read["diagnosis"].casefold())
        sections.add(read)
    if len(diagnoses - {""}) > 1:
        raise InputError(
            f"{place} has text files with different diagnoses. Give each case a subfolder of its own."
        )
    files = list(folder.all_files())
    scans = [
        each for each in files if not each.name.lower().endswith(TEXT_ENDINGS + DATA_ENDINGS + _OTHER_TEXTS)
    ]
    case = TeachingCase(
        place, sections.fields(), sorted(filter(None, map(_image_digest, scans))), scans=scans
    )
    case.name = name = folder.name.removesuffix(".zip")
    case.key = name if _NEUTRAL.fullmatch(name) else ""
    if unread := sum(each.name.lower().endswith(_OTHER_TEXTS) for each in files):
        case.warnings.append(f"{count_of(unread, 'document')} not read. Save a case's text as .txt or .docx.")
    if sections.identifying:
        case.warnings.append(
            f"left out {count_of(sections.identifying, 'line')} that may identify the patient."
        )
    return case


def _image_digest(source: Source) -> str:
    """Empty for a file that is no image."""
    from cases.imaging.reading import starts_as_an_image

    try:
        with source.open() as file:
            if not starts_as_an_image(file):
                return ""
            return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()
    except (*ZIP_DAMAGE, OSError):
        # The intake says why it is left out.
        return ""
