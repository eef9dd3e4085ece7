"""What reading a set of files yields. Files are known by number, since their names can name the patient."""

from collections.abc import Callable
from dataclasses import dataclass, field

from cases.formats.pictures import PictureFile
from cases.imaging.manifest import Manifest
from cases.imaging.visits import Visit


@dataclass(frozen=True)
class Proposal:
    """A description in Workup's own words. No text of the file is copied into it."""

    modality: str = ""
    acquisition: str = ""
    view: str = ""
    region: str = ""
    contrast: str = ""


@dataclass(frozen=True)
class FoundStack:
    manifest: Manifest
    # A hash of every frame's values and rescale, which does not depend on how the files were encoded.
    pixels: str
    # By frame: its packed values, and its de-identified DICOM header, or nothing if it was not DICOM.
    packed: Callable[[int], bytes]
    header: Callable[[int], bytes] = lambda frame: b""
    files: tuple[int, ...] = ()
    proposal: Proposal = field(default_factory=Proposal)
    # Why a curator must look for burned-in text, as in "it is an ultrasound image".
    must_confirm: str = ""
    # Tells apart series that have the same pixels. It is not de-identified, so it is never stored.
    series: str = field(default="", repr=False)
    # The UIDs of the series and the instance in each DICOM file. Nor are these stored.
    instances: frozenset[tuple[str, str]] = field(default=frozenset(), repr=False)
    # Each with the first file that tells of it.
    visits: dict[Visit, int] = field(default_factory=dict, repr=False)
    # What the files leave uncertain, as in "does not say which side is left".
    doubt: str = ""


@dataclass(frozen=True)
class FoundPicture:
    """An ordinary 8-bit picture, which needs no stack."""

    load: Callable[[], PictureFile]
    file: int


@dataclass(frozen=True)
class Skipped:
    file: int
    reason: str
