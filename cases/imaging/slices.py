"""One frame on its way from a file to a stack. Every format yields these, so stacking is written once."""

import hashlib
import io
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from cases.evidence import Window
from cases.formats.picture_tones import finite
from cases.formats.pictures import PictureFile
from cases.imaging.frame_values import pack
from cases.imaging.geometry import Hanging, Placement, Turn, hang
from cases.imaging.manifest import Curve, Manifest, ValueType
from cases.imaging.visits import Visit
from scoring.errors import InputError

FULL_RANGE = Window(level=127.5, width=255)


# What reading a set of files yields. Files are known by number, since their names can name the patient.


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
    proposal: Proposal = field(default_factory=Proposal)


@dataclass(frozen=True)
class Skipped:
    file: int
    reason: str


class Extent(NamedTuple):
    start: int
    size: int


class Spool:
    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def put(self, data: bytes) -> Extent:
        try:
            start = self._file.seek(0, io.SEEK_END)
            self._file.write(data)
            self._file.flush()
        except OSError:
            raise InputError("The images could not be written. Check that the disk has room.") from None
        return Extent(start, len(data))

    def get(self, extent: Extent) -> bytes:
        self._file.seek(extent.start)
        return self._file.read(extent.size)

    def close(self) -> None:
        self._file.close()


class Series(NamedTuple):
    """Sorts as the stacks are listed: DICOM by examination and series number, and then other files."""

    lone_file: int = 0
    examination: tuple[str, ...] = ()
    number: float = 0
    uid: str = ""


@dataclass(frozen=True, slots=True)
class Facts:
    """What a file says of a frame. Dates and UIDs in here serve to sort, and never reach a manifest."""

    series: Series
    # Frames of a series that differ in this never share a stack.
    variant: tuple[float | str, ...] = ()
    # Nor do those that differ in this, unless they carry on one run of slices.
    reconstruction: str = ""
    # Labels that may tell time points apart where positions repeat, the most trusted first.
    moments: tuple[float, ...] = ()
    order: tuple[float, ...] = ()
    instance: str = ""
    placement: Placement = field(default_factory=Placement)
    may_turn: bool = True
    # For a projection, which does not hang as a slice in its plane would.
    hanging: Hanging | None = None
    is_tile: bool = False
    frame_of_reference: str = ""
    slope: float = 1
    intercept: float = 0
    unit: str = ""
    inverted: bool = False
    window: Window | None = None
    curve: Curve = None
    # The lowest and highest stored values that only fill the space around the image.
    padding: tuple[float, float] | None = None
    proposal: Proposal = field(default_factory=Proposal)
    must_confirm: str = ""
    doubt: str = ""
    visit: Visit | None = None


class Decoded(NamedTuple):
    values: np.ndarray
    facts: Facts
    header: bytes = b""


@dataclass(frozen=True, slots=True)
class Slice:
    file: int
    facts: Facts
    turn: Turn
    shape: tuple[int, ...]
    values: ValueType
    stored_range: tuple[float, float]
    digest: bytes
    packed: Extent
    header: Extent


def spooled(values: np.ndarray, facts: Facts, *, file: int, header: Extent, spool: Spool) -> Slice:
    turn, placement = (
        hang(facts.placement, values.shape[0], values.shape[1], facts.hanging)
        if facts.may_turn
        else (Turn(), facts.placement)
    )
    values = np.ascontiguousarray(turn.apply(_storable(values)))
    low, high = float(values.min()), float(values.max())
    # Equal values hash alike, whether they came in 8 or 16 bits, and signed or not.
    comparable = values if values.dtype.kind == "f" else values.astype("<u2")
    digest = hashlib.sha256(repr((values.shape, low, float(facts.slope), float(facts.intercept))).encode())
    digest.update(comparable.data)
    return Slice(
        file=file,
        facts=replace(facts, placement=placement),
        turn=turn,
        shape=values.shape,
        values="rgb" if values.ndim == 3 else cast(ValueType, values.dtype.name),
        stored_range=(low, high),
        digest=digest.digest(),
        packed=spool.put(pack(values)),
        header=header,
    )


def _storable(values: np.ndarray) -> np.ndarray:
    """The type depends on the file's type alone, so that the frames of a series agree."""
    if values.dtype.name in ("uint8", "uint16", "int16"):
        return values.astype(values.dtype.name, copy=False)
    if values.dtype.name == "int8":
        return values.astype("int16")
    return finite(np.abs(values) if values.dtype.kind == "c" else values)
