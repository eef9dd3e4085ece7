"""The records of a case's evidence: its series, results and pictures."""

import re
from typing import Any, Literal

from pydantic import ConfigDict, Field

from cases.record_base import Record
from scoring.text import normalise

Need = Literal["essential", "optional", "unnecessary"]
# DICOM's patient axes, in millimetres: towards the left, the back and the head.
Vector = tuple[float, float, float]

# The `time_past` of a series that no date orders among its case's other studies. It is stored, and exported.
UNPLACED = "Not yet placed"

_NOT_IMAGING = re.compile("patholog(y|ic)|microscop|photo(?!n)|clinical|illustration|drawing|diagram")


class Window(Record):
    """Values from half the width below the level to half above it span black to white."""

    level: float = Field(allow_inf_nan=False)
    width: float = Field(gt=0, allow_inf_nan=False)


class KeyImage(Record):
    """How a picture was rendered from its unit's stack."""

    frame: int = Field(ge=0)
    window: Window
    # The middle frame, taken so that the unit can be requested before anyone has picked one.
    automatic: bool = False


class Reformat(Record):
    """How a picture was resampled from its unit's stack. Lengths are millimetres, on the patient's axes."""

    model_config = ConfigDict(allow_inf_nan=False)

    # The stack's hash.
    stack: str
    plane: Literal["axial", "coronal", "sagittal", "acquired"]
    # A thick slab has a thickness, and shows its highest or its lowest values.
    slab: float = Field(default=0, ge=0, le=10_000)
    projection: Literal["", "maximum", "minimum"] = ""
    window: Window
    # The centre of the top left pixel, and unit vectors towards the picture's right and its bottom.
    origin: Vector
    across: Vector
    down: Vector
    # Its pixels are square.
    pixel_size: float = Field(gt=0, le=10_000)
    columns: int = Field(gt=0)
    rows: int = Field(gt=0)
    frame_of_reference: str = ""

    @property
    def title(self) -> str:
        plane = "" if self.plane == "acquired" else f"{self.plane} reformat"
        slab = f"{self.slab:g} mm {self.projection} intensity" if self.slab else ""
        return ", ".join(filter(None, (plane, slab))).capitalize()


class StackRef(Record):
    """The full series behind a unit's key images. Readers can open it, and models never get it."""

    sha256: str
    pixels: str
    frames: int


class Picture(Record):
    """An image of a case. Its hashes are empty when the file was not supplied."""

    name: str
    sha256: str = ""
    # A hash of the decoded pixels, which survives saving the file again.
    pixels: str = ""
    key: KeyImage | None = None
    # Left out where there is none, so that earlier records are written as they were.
    reformat: Reformat | None = Field(default=None, exclude_if=lambda reformat: not reformat)

    @property
    def is_from_stack(self) -> bool:
        return bool(self.key or self.reformat)


class Figure(Record):
    """A captioned picture from the source's own list of figures."""

    name: str = ""
    caption: str = ""
    picture: Picture | None = None
    extra: dict[str, Any] = {}


class Evidence(Record):
    id: str
    key: str
    modality: str = ""
    acquisition: str = ""
    view: str = ""
    region: str = ""
    contrast: str = ""
    # Wordings of a request that get this unit. No question rests on them, and no agent sees them.
    aliases: tuple[str, ...] = ()
    # Series with the same name here were taken together. No question rests on it, and no agent sees it.
    examination: str = Field(default="", exclude_if=lambda name: not name)
    # Positive for a prior examination, negative for a later follow-up; text when it is neither.
    time_past: float | str | None = None
    # Evidence that is text, such as a laboratory table with tabs or bars between its columns.
    text: str = ""
    caption: str = ""
    findings: tuple[str, ...] = ()
    pictures: tuple[Picture, ...] = ()
    stack: StackRef | None = None
    # Why the stack may show an identifier. Nobody but a curator sees it until one has cleared this.
    unconfirmed: str = ""
    # Its description and key image came from the files, and no curator has looked at them.
    proposed: bool = False
    # A keyed hash of the series or picture as it was imported, by which it is known even after a blackout.
    origin: str = ""
    cost: float | None = None
    need: Need = "optional"
    rank: float | None = None
    extra: dict[str, Any] = {}
    step_extra: dict[str, Any] = {}

    @property
    def images(self) -> list[Picture]:
        return [picture for picture in self.pictures if picture.sha256]

    @property
    def shown_stack(self) -> StackRef | None:
        return None if self.unconfirmed else self.stack

    @property
    def awaits_key_image(self) -> bool:
        has_a_choice = self.stack is not None and self.stack.frames > 1
        return has_a_choice and any(picture.key and picture.key.automatic for picture in self.pictures)

    @property
    def all_pixels(self) -> list[str]:
        return sorted(each.pixels for each in (*self.images, self.shown_stack) if each)

    @property
    def is_prior(self) -> bool:
        return isinstance(self.time_past, float) and self.time_past > 0

    @property
    def is_follow_up(self) -> bool:
        return isinstance(self.time_past, float) and self.time_past < 0

    @property
    def is_unplaced(self) -> bool:
        return self.time_past == UNPLACED

    @property
    def can_be_requested(self) -> bool:
        return bool(self.images or self.text) and not (self.is_follow_up or self.is_unplaced)

    @property
    def is_imaging(self) -> bool:
        return _NOT_IMAGING.search(normalise(f"{self.modality} {self.acquisition}")) is None

    @property
    def title(self) -> str:
        return " · ".join(filter(None, (self.modality, self.acquisition))) or self.key

    def description(self) -> list[object]:
        """What the unit is, without what it shows."""
        words = (self.modality, self.acquisition, self.view, self.region, self.contrast)
        return [*map(normalise, words), self.time_past, *filter(None, [normalise(self.text)])]
