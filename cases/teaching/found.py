"""What a folder or a deck gives for one case."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cases.formats.pictures import PictureFile
from cases.imaging.sources import Source


class LoosePicture(NamedTuple):
    file: PictureFile
    label: str
    # Said of all the pictures beside it too.
    heading: str


@dataclass
class TeachingCase:
    # As "Folder 3" or "Slides 4 to 9". A folder's own name may be the patient's, or the diagnosis.
    place: str
    # As `Sections.fields` gives them.
    fields: dict[str, str]
    # Hashes of its image files, by which the case is known when its text has been corrected.
    images: list[str]
    key: str = ""
    # Its folder's, of which only a keyed hash is kept.
    name: str = ""
    pictures: list[LoosePicture] = field(default_factory=list)
    scans: list[Source] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
